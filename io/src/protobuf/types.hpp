#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protobuf/schema.hpp"
#include "protobuf/well_known.hpp"
#include "protobuf/wire.hpp"
#include "tidemark/io/value.hpp"

// What decoding needs to know of libprotobuf's descriptors, as plain data.

namespace tidemark::io::detail::protobuf {

struct MessageType;

/// An enum's names by their numbers. Of aliases, the first.
using Symbols = std::map<std::int32_t, std::string>;

struct FieldType {
  /// What its bits mean. The wire type says how they are written, so `int32` is also `sfixed32`.
  enum class Kind : std::uint8_t {
    int32,
    int64,
    uint32,
    uint64,
    sint32,
    sint64,
    float32,
    float64,
    boolean,
    enumeration,
    text,  ///< A string, or bytes.
    message,
  };

  enum class Label : std::uint8_t { singular, required, repeated, map };

  [[nodiscard]] bool is_list_or_map() const { return label == Label::repeated || label == Label::map; }

  /// A list of numbers may be written with one tag or with many, whatever the schema prefers.
  [[nodiscard]] bool is_packed_as(WireType type) const {
    return type == WireType::counted && label == Label::repeated && kind < Kind::text;
  }

  std::string name;
  Kind kind = Kind::int32;
  WireType wire_type = WireType::varint;
  Label label = Label::singular;
  std::optional<std::size_t> oneof;
  Value absent;  ///< What it is in a message that lacks it.
  const Symbols* symbols = nullptr;
  const MessageType* message =
      nullptr;                      ///< Of a map, that of its entries, whose fields are a key and a value.
  std::vector<std::size_t> spares;  ///< The fields that may have its value. See spare_fields.hpp.
  bool is_spare = false;
};

[[nodiscard]] WireType wire_type_of(const pb::FieldDescriptor& field);

struct MessageType {
  /// A field, and what is left of a path inside it.
  struct Step {
    std::size_t field = 0;
    std::string_view rest;
  };

  /// The index of a field by its number.
  [[nodiscard]] std::optional<std::size_t> find(std::uint64_t number) const;

  /// Where a dotted path begins.
  [[nodiscard]] std::optional<Step> first_step(std::string_view path) const;

  /// Whether its value has members that no schema lists, as a `Struct` has.
  [[nodiscard]] bool is_free_form() const {
    return well_known == WellKnown::structure || well_known == WellKnown::value;
  }

  [[nodiscard]] bool has(std::string_view path) const;

  /// Some of its paths, the shallow ones first.
  [[nodiscard]] std::vector<std::string> names() const;

  std::string name;
  WellKnown well_known = WellKnown::none;
  std::vector<FieldType> fields;                               ///< As they are declared.
  std::vector<std::pair<std::uint64_t, std::size_t>> numbers;  ///< Rising, each with the index of its field.
  std::size_t oneofs = 0;
};

/// A message type and all that it leads to. Messages may hold themselves, so they form a graph.
class TypeGraph {
 public:
  explicit TypeGraph(const pb::Descriptor& root);
  TypeGraph(const TypeGraph&) = delete;
  TypeGraph& operator=(const TypeGraph&) = delete;

  [[nodiscard]] const MessageType& root() const { return messages_.front(); }

 private:
  std::deque<MessageType> messages_;
  std::map<std::string, Symbols> enums_;
};

}  // namespace tidemark::io::detail::protobuf
