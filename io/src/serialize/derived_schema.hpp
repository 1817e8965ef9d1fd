#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/value.hpp"

// A derived schema, before it is worded in Avro or Protobuf.
//
// Rows have no schema of their own, and a topic's consumers must read old messages with the newest one. So a
// derived type only ever gains: a field that may be null, one more branch of a union in Avro, or a spare
// field in Protobuf. No type changes and no field moves, which is what a registry's check of backward
// compatibility asks. Parquet's `ValueShape` also widens to hold rows, but is free to change a type from one
// file to the next.

namespace google::protobuf {
class Descriptor;
}

namespace tidemark::io::detail::avro {
struct Type;
}

namespace tidemark::io::detail::serialize {

/// What one place in the rows may hold, besides null.
struct DerivedType {
  enum class Kind : std::uint8_t { boolean, integer, real, time, text, bytes, list, object };

  [[nodiscard]] bool has(Kind kind) const { return std::ranges::count(kinds, kind) > 0; }

  std::string name;  ///< Of a field. That of the whole is its type's, without the namespace.
  int number = 0;    ///< Of a Protobuf field, once it has a type.
  std::vector<Kind> kinds;
  std::vector<DerivedType> item;  ///< One, if it may be a list.
  std::vector<DerivedType> fields;

  friend bool operator==(const DerivedType&, const DerivedType&) = default;
};

/// A name that both formats allow: ASCII's other signs become `_`, and other bytes `x` and their two digits.
[[nodiscard]] std::string field_name_for(std::string_view name);

/// Adds the members of `example` that the derived type of a record lacks.
void suggest(DerivedType& record, const Value& example, bool has_unions);

/// Adds what it takes to hold the record, as far as that can be added.
void widen(DerivedType& record, const Value& members, bool has_unions);

[[nodiscard]] std::string avro_schema_of(const DerivedType& record);
[[nodiscard]] std::string proto_file_of(const DerivedType& record);

// The inverses of those. They give nothing for a schema that has anything else in it.

[[nodiscard]] std::optional<DerivedType> derived_type_of(const avro::Type& record);
[[nodiscard]] std::optional<DerivedType> derived_type_of(const google::protobuf::Descriptor& message);

}  // namespace tidemark::io::detail::serialize
