#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "registry/framing.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/http.hpp"
#include "tidemark/io/detail/outage.hpp"
#include "tidemark/io/registry.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::io::detail::registry {

/// The registry has no such schema, or lacks one that it refers to. It may yet get it.
class UnknownSchema : public BadInput {
 public:
  using BadInput::BadInput;
};

/// The namespace, or the package, of the schemas that Tidemark derives from rows and registers.
inline constexpr std::string_view derived_namespace = "tidemark";

enum class SchemaType : std::uint8_t { avro, protobuf, json };

/// How one schema names another: by an Avro type's name or the path in an `import`, and where that is.
struct Reference {
  std::string name;
  std::string subject;
  std::int64_t version = 0;
};

/// A schema as a registry keeps it.
struct SchemaText {
  struct Referred {
    std::string name;
    std::string text;

    friend auto operator<=>(const Referred&, const Referred&) = default;
  };

  SchemaType type = SchemaType::avro;
  std::string text;
  std::vector<Referred> referred;  ///< Directly or not. Each comes after those that it refers to.

  friend auto operator<=>(const SchemaText&, const SchemaText&) = default;
};

/// Whether a topic's keys start with the id of a schema.
enum class KeyFraming : std::uint8_t { unknown, framed, plain };

/// A client of the REST interface of Confluent's schema registry. For one thread at a time. Each call waits
/// out an outage, and throws `Error` if the registry refuses it or stays down.
class Client {
 public:
  /// Throws `InvalidPipeline` if the URL is wrong.
  explicit Client(const RegistryOptions& options, const Clock& clock = real_clock());

  /// A schema and those it refers to. The `subject`, if there is one, tells the registry in which context a
  /// number is meant. Throws `UnknownSchema`, or `BadInput` if the schema is of no use.
  [[nodiscard]] SchemaText fetch(const SchemaId& id, std::string_view subject);

  /// Registers a schema under a subject, unless it is there already, and returns its number. A producer that
  /// may only read the registry can so use a schema that somebody else has registered.
  [[nodiscard]] std::int32_t register_schema(std::string_view subject, SchemaType type, std::string_view text,
                                             std::span<const Reference> references = {});

  /// The same for a schema that another is to refer to by `name`.
  [[nodiscard]] Reference register_reference(std::string name, std::string subject, SchemaType type,
                                             std::string_view text,
                                             std::span<const Reference> references = {});

  /// The number of a subject's latest schema, if it has any.
  [[nodiscard]] std::optional<std::int32_t> latest_id(std::string_view subject);

  /// By the subjects `TOPIC-key` and `TOPIC-value`, which producers register unless they are told otherwise.
  [[nodiscard]] KeyFraming key_framing(std::string_view topic);

 private:
  std::optional<Value> find_entry(const SchemaId& id, std::string_view subject);
  void fetch_references(const Value& entry, std::string_view context, std::set<std::string>& asked,
                        SchemaText& schema);
  Value add_version(std::string_view subject, const std::string& body);
  std::optional<Value> find_version(std::string_view subject, const std::string& body);
  std::optional<bool> has_subject(const std::string& subject);
  [[nodiscard]] std::optional<Value> entry_in(const HttpReply& reply, const std::string& path) const;
  [[noreturn]] void refuse(const HttpReply& reply, const std::string& path) const;

  /// A POST if there is a body.
  HttpReply ask(const std::string& path, std::string_view body = {});

  HttpRequest base_;  // Its URL is without the credentials, so it can be shown.
  const Clock& clock_;
  HttpClient client_;
  Outage outage_;
  RegistryOptions options_;
};

}  // namespace tidemark::io::detail::registry
