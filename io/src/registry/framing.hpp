#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Confluent's framing. A frame is a zero byte and a schema's number in four bytes, or a one and its GUID in
// sixteen. For Protobuf, the indexes of a message type in that schema follow. The frame is either the start
// of a key or a value, or all of a header.

namespace tidemark::io::detail::registry {

inline constexpr std::string_view key_schema_header = "__key_schema_id";
inline constexpr std::string_view value_schema_header = "__value_schema_id";

/// A number is unique within one context of a registry, and a GUID in all of them.
struct SchemaId {
  std::int32_t number = 0;
  std::string guid;  ///< As a registry writes it. If there is one, the number means nothing.

  [[nodiscard]] std::string text() const { return guid.empty() ? std::to_string(number) : guid; }

  friend auto operator<=>(const SchemaId&, const SchemaId&) = default;
};

/// No Protobuf message begins so, as it would be the tag of a field with the number 0.
[[nodiscard]] inline bool begins_as_frame(std::string_view bytes) {
  return bytes.starts_with('\0') || bytes.starts_with('\1');
}

/// Takes an id off the front of some bytes, if they start with one.
[[nodiscard]] std::optional<SchemaId> take_schema_id(std::string_view& bytes);

/// The same for the place of a message type in a `.proto` file: its index among the file's types, then among
/// those nested in that one, and so on.
[[nodiscard]] std::optional<std::vector<int>> take_message_indexes(std::string_view& bytes);

/// The frame for a schema's number. Only Protobuf has `message_indexes`.
[[nodiscard]] std::string frame_for(std::int32_t number, std::span<const int> message_indexes = {});

}  // namespace tidemark::io::detail::registry
