#include "avro/defaults.hpp"

#include <limits>
#include <utility>

#include "tidemark/io/detail/json.hpp"

namespace tidemark::io::detail::avro {
namespace {

using Kind = Type::Kind;

std::optional<Value> value_of(const Type& type, const Value& json, std::size_t depth);

/// JSON spells each byte as the character with that number.
std::optional<Value> bytes_of(const Type& type, std::string_view utf8) {
  std::string bytes;
  for (std::size_t i = 0; i < utf8.size(); ++i) {
    const unsigned lead = static_cast<std::uint8_t>(utf8[i]);
    if (lead > 0xC3) return std::nullopt;
    bytes += static_cast<char>(lead < 0x80 ? lead : lead << 6U | (utf8[++i] & 0x3FU));
  }
  if (type.kind == Kind::fixed && bytes.size() != type.size) return std::nullopt;
  return interpret(type.logical, bytes);
}

std::optional<Value> list_of(const Type& type, const Value& json, std::size_t depth) {
  std::vector<Value> items;
  for (const Value& item : json.as_list()) {
    std::optional<Value> value = value_of(*type.items, item, depth);
    if (!value) return std::nullopt;
    items.push_back(std::move(*value));
  }
  return Value::list(std::move(items));
}

std::optional<Value> object_of(const Type& type, const Value& json, std::size_t depth) {
  std::vector<Member> members;
  const auto add = [&](const std::string& name, const Type& of, const Value* given) {
    std::optional<Value> value = given ? value_of(of, *given, depth) : std::nullopt;
    if (value) members.push_back({name, std::move(*value)});
    return value.has_value();
  };
  for (const Type::Field& field : type.fields) {
    const Value* given = find_member(json, field.name);
    if (!given && field.default_json) given = &*field.default_json;
    if (!add(field.name, *field.type, given)) return std::nullopt;
  }
  for (const Member& member : json.as_object()) {
    if (type.kind == Kind::map && !add(member.name, *type.items, &member.value)) return std::nullopt;
  }
  return Value::object(std::move(members));
}

std::optional<double> real_in(const Value& json) {
  if (json.is_number()) return json.as_real();
  const std::string_view word = text_of(json);
  if (word == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (word != "Infinity" && word != "-Infinity") return std::nullopt;
  return (word == "Infinity" ? 1 : -1) * std::numeric_limits<double>::infinity();
}

bool suits(const Value& json, Kind kind) {
  switch (kind) {
    case Kind::null: return json.is_null();
    case Kind::boolean: return json.kind() == Value::Kind::boolean;
    case Kind::int32:
      return json.kind() == Value::Kind::integer && std::in_range<std::int32_t>(json.as_integer());
    case Kind::int64: return json.kind() == Value::Kind::integer;
    case Kind::float32:
    case Kind::float64: return real_in(json).has_value();
    case Kind::array: return json.kind() == Value::Kind::list;
    case Kind::map:
    case Kind::record: return json.kind() == Value::Kind::object;
    case Kind::choice: return true;
    default: return json.is_text();
  }
}

std::optional<Value> value_of(const Type& type, const Value& json, std::size_t depth) {
  if (depth == max_nesting || !suits(json, type.kind)) return std::nullopt;
  switch (type.kind) {
    case Kind::int32:
    case Kind::int64: return interpret(type.logical, json.as_integer());
    case Kind::float32: return Value::real(static_cast<float>(real_in(json).value_or(0)));
    case Kind::float64: return Value::real(real_in(json).value_or(0));
    case Kind::bytes:
    case Kind::fixed: return bytes_of(type, json.as_text());
    case Kind::array: return list_of(type, json, depth + 1);
    case Kind::map:
    case Kind::record: return object_of(type, json, depth + 1);
    case Kind::choice:
      for (const Type* branch : type.branches) {
        if (suits(json, branch->kind)) return value_of(*branch, json, depth);
      }
      return std::nullopt;
    default: return json;
  }
}

}  // namespace

std::optional<Value> default_of(const Type::Field& field) {
  return field.default_json ? value_of(*field.type, *field.default_json, 0) : std::nullopt;
}

}  // namespace tidemark::io::detail::avro
