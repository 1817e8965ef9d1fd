#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/detail/logical.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::io::detail::avro {

inline constexpr std::size_t max_schema_size = std::size_t{8} << 20U;

/// A node of a schema. Records may refer to themselves, so nodes form a graph.
struct Type {
  enum class Kind : std::uint8_t {
    null,
    boolean,
    int32,
    int64,
    float32,
    float64,
    bytes,
    string,
    fixed,
    enumeration,
    record,
    array,
    map,
    choice,  ///< A choice is a union.
  };

  struct Field {
    std::string name;
    std::vector<std::string> aliases;
    const Type* type = nullptr;
    std::optional<Value> default_json;
  };

  Kind kind = Kind::null;
  Logical logical;
  std::string name;  ///< Of a fixed, an enum or a record, with its namespace.
  std::vector<std::string> aliases;
  std::size_t size = 0;  ///< Of a fixed.
  std::vector<std::string> symbols;
  Value default_symbol;
  std::vector<Field> fields;
  const Type* items = nullptr;  ///< Of an array or a map.
  std::vector<const Type*> branches;
};

/// For a message: `long`, `record "shop.Click"`.
[[nodiscard]] std::string describe(const Type& type);

/// A parsed schema, which owns its types.
class Schema {
 public:
  /// `json` may use the names that `references` define, each of which may use those before it. Throws
  /// `BadInput` with a cause that can follow "is not an Avro schema:".
  explicit Schema(std::string_view json, const std::vector<std::string>& references = {},
                  bool connect_types = false);
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;

  [[nodiscard]] const Type& root() const { return *root_; }

 private:
  const Type* parse_document(std::string_view text);
  const Type* parse(const Value& json, std::string_view space);
  const Type* parse_union(const Value& json, std::string_view space);
  void define(Type& type, const Value& json, std::string_view space);
  void parse_fields(Type& record, const Value& json);
  const Type* find(std::string_view name, std::string_view space) const;

  bool connect_types_;  // As in `SchemaOptions`.
  std::deque<Type> types_;
  std::map<std::string, const Type*, std::less<>> named_;
  const Type* root_ = nullptr;
};

using SharedSchema = std::shared_ptr<const Schema>;

/// A schema from the user's options, or null if there is none. Throws `InvalidPipeline`, naming it as `what`.
[[nodiscard]] SharedSchema given_schema(std::string_view json, std::string_view what,
                                        bool connect_types = false);

}  // namespace tidemark::io::detail::avro
