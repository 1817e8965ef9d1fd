#pragma once

#include <boost/container/small_vector.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "protobuf/types.hpp"
#include "tidemark/io/detail/varint.hpp"
#include "tidemark/io/format.hpp"

namespace tidemark::io::detail::protobuf {

/// An empty message takes two bytes and has a value for each field, so size alone does not bound the work.
inline constexpr std::size_t max_values = 4'000'000;

/// An integer, or a big one.
[[nodiscard]] Value unsigned_value(std::uint64_t number);

/// The number that some bits stand for: an integer, which for `uint64` may have wrapped, or a double's bits.
[[nodiscard]] inline std::int64_t word_of(FieldType::Kind kind, std::uint64_t bits) {
  using Kind = FieldType::Kind;
  const auto low = static_cast<std::uint32_t>(bits);
  switch (kind) {
    case Kind::enumeration:
    case Kind::int32: return static_cast<std::int32_t>(low);
    case Kind::uint32: return low;
    case Kind::sint32: return from_zigzag(low);
    case Kind::sint64: return from_zigzag(bits);
    case Kind::float32: return std::bit_cast<std::int64_t>(static_cast<double>(std::bit_cast<float>(low)));
    case Kind::boolean: return bits != 0 ? 1 : 0;
    default: return static_cast<std::int64_t>(bits);
  }
}

/// One message, taken apart into its fields, whose values are read when they are asked for. It follows all
/// of the format's rules: a later value replaces an earlier one, the parts of a message are merged, and a
/// member of a oneof clears the others. Throws `Malformed`, or `BadInput` for a value that is out of range.
class MessageFields {
 public:
  /// `depth` counts the messages, lists and maps round it. `values` counts those made of the outermost.
  MessageFields(const MessageType& type, std::span<const std::string_view> parts, std::size_t depth,
                std::size_t& values);

  /// An object with all its fields.
  [[nodiscard]] Value object() const;

  /// The `object`, or what it stands for if the message's type is well known.
  [[nodiscard]] Value value() const { return plain_value(type_.well_known, object()); }

  /// Null if the dotted path leads nowhere.
  [[nodiscard]] Value at(std::string_view path) const;

 private:
  struct Occurrence {
    std::size_t field = 0;
    std::size_t order = 0;
    bool is_packed = false;
    std::uint64_t bits = 0;
    std::string_view bytes;
  };
  using Occurrences = std::span<const Occurrence>;

  void note_fields(std::string_view bytes);
  void drop_cleared_members();
  void spend(std::size_t count) const;

  [[nodiscard]] Occurrences occurrences_of(std::size_t field) const;
  [[nodiscard]] Value field_value(std::size_t index) const;
  [[nodiscard]] Value single(const FieldType& field, Occurrences found, std::size_t depth) const;
  [[nodiscard]] Value list(const FieldType& field, Occurrences found) const;
  [[nodiscard]] Value map(const FieldType& field, Occurrences found) const;
  [[nodiscard]] MessageFields merged(const FieldType& field, Occurrences found, std::size_t depth) const;

  const MessageType& type_;
  std::size_t depth_;
  std::size_t& values_;
  boost::container::small_vector<Occurrence, 16> found_;  // By field, and then in the order of the bytes.
};

}  // namespace tidemark::io::detail::protobuf
