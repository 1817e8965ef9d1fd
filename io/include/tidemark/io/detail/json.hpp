#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tidemark/error.hpp"
#include "tidemark/io/message_decoder.hpp"

// Looking into JSON of any shape: what is absent, or of another kind, is null or empty.

namespace tidemark::io::detail {

/// Nothing unless the text is one JSON value.
[[nodiscard]] inline std::optional<Value> parse_json(std::string_view text) {
  // The decoder takes only objects.
  std::string object = R"({"":)";
  object.append(text).append("}");
  try {
    static thread_local MessageDecoder decoder({{std::string(Field::whole_record)}});
    const Row row = decoder.decode(object);
    const std::span<const Member> members = row.front().as_object();
    return members.size() == 1 ? std::optional{members.front().value} : std::nullopt;
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

[[nodiscard]] inline const Value* find_member(const Value& json, std::string_view name) {
  if (json.kind() != Value::Kind::object) return nullptr;
  for (const Member& member : json.as_object()) {
    if (member.name == name) return &member.value;
  }
  return nullptr;
}

[[nodiscard]] inline const Value& member_of(const Value& json, const char* name) {
  static const Value null;
  const Value* found = find_member(json, name);
  return found ? *found : null;
}

[[nodiscard]] inline std::string_view text_of(const Value& json) {
  return json.is_text() ? json.as_text() : std::string_view{};
}

[[nodiscard]] inline std::span<const Value> items_of(const Value& json) {
  return json.kind() == Value::Kind::list ? json.as_list() : std::span<const Value>{};
}

[[nodiscard]] inline std::int64_t integer_of(const Value& json, std::int64_t otherwise) {
  return json.kind() == Value::Kind::integer ? json.as_integer() : otherwise;
}

[[nodiscard]] inline std::string to_json(const Value& value) {
  std::string text;
  append_json(text, value);
  return text;
}

}  // namespace tidemark::io::detail
