#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "avro/schema.hpp"
#include "protobuf/schema.hpp"
#include "read/malformed.hpp"
#include "registry/client.hpp"
#include "registry/lag_waiter.hpp"
#include "tidemark/io/schemas.hpp"

namespace tidemark::io::detail::registry {

/// JSON describes itself, so its schema serves only to tell of a field that may be misspelt.
struct JsonSchema {
  std::vector<std::string> properties;  ///< Of the outermost object. None if it does not plainly list them.
};

using ParsedSchema = std::variant<avro::SharedSchema, protobuf::Schema, JsonSchema>;

/// The subject under which producers register the schemas of a topic's `key` or `value`, by default.
[[nodiscard]] inline std::string subject_for(std::string_view topic, std::string_view part) {
  return topic.empty() ? "" : std::string(topic).append("-").append(part);
}

/// Takes the rest of a frame, whose id was of this schema, and gives the Protobuf type that it names. Null,
/// having taken nothing, for another kind of schema. Throws `Malformed`.
[[nodiscard]] inline const protobuf::pb::Descriptor* take_message_type(const ParsedSchema& schema,
                                                                       std::string_view& frame) {
  const auto* const files = std::get_if<protobuf::Schema>(&schema);
  if (files == nullptr) return nullptr;
  const auto indexes = take_message_indexes(frame);
  const protobuf::pb::Descriptor* const type = indexes ? files->message_at(*indexes) : nullptr;
  if (type == nullptr) throw Malformed("it names none of that Protobuf schema's messages");
  return type;
}

/// The schemas that the user gave. Any may be null.
struct GivenSchemas {
  /// Throws `InvalidPipeline`.
  explicit GivenSchemas(const SchemaOptions& options);

  avro::SharedSchema avro_values;
  avro::SharedSchema avro_keys;
  std::optional<protobuf::Schema> proto;
  const protobuf::pb::Descriptor* proto_values = nullptr;
  const protobuf::pb::Descriptor* proto_keys = nullptr;
};

/// What the decoders of one format share, so that the registry is asked once for each id. Safe on several
/// threads.
class SchemaCache {
 public:
  explicit SchemaCache(const SchemaOptions& options);

  [[nodiscard]] bool has_registry() const { return registry_ != nullptr; }

  /// Ids of the same schema give the same one, which lasts as long as this. Throws as `Client::fetch` does.
  [[nodiscard]] const ParsedSchema& schema(const SchemaId& id, const std::string& subject);

  /// The same for bytes that may only look like an id, and so deserve a shorter wait.
  [[nodiscard]] const ParsedSchema& schema_if_any(const SchemaId& id, const std::string& subject);

  [[nodiscard]] KeyFraming key_framing(std::string_view topic);

  void notify_once(const std::string& note);

  const GivenSchemas given;

 private:
  using Name = std::pair<SchemaId, std::string>;  // An id, and the subject that says in which context.

  [[nodiscard]] const ParsedSchema& find(Name name, LagWaiter& waiter);

  bool connect_types_;
  Notify notify_;
  std::mutex mutex_;
  std::unique_ptr<Client> registry_;
  LagWaiter for_ids_;
  LagWaiter for_doubtful_ids_;
  std::map<SchemaText, ParsedSchema> parsed_;
  std::map<Name, const ParsedSchema*> schemas_;
  std::map<Name, std::string> unreadable_;  // Why each of these is of no use.
  std::map<std::string, KeyFraming, std::less<>> key_framings_;
  std::set<std::string> notes_;
};

}  // namespace tidemark::io::detail::registry
