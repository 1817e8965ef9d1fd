#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "text/text.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark {
namespace {

using Digits = std::array<char, 32>;

void append_integer(std::string& out, std::int64_t number) {
  Digits digits;
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  out.append(digits.data(), end - digits.data());
}

// A whole real keeps its `.0`, so that readers which infer types see one type down a column.
void append_real(std::string& out, double number) {
  const double size = std::abs(number);
  const bool plain = size == 0 || (size >= 1e-4 && size < 1e16);
  Digits digits;
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number,
                                  plain ? std::chars_format::fixed : std::chars_format::scientific)
                        .ptr;
  out.append(digits.data(), end - digits.data());
  if (plain && number == std::trunc(number)) out += ".0";
}

void append_list(std::string& out, std::span<const Value> items) {
  out += '[';
  for (const Value& item : items) {
    if (&item != items.data()) out += ',';
    append_json(out, item);
  }
  out += ']';
}

void append_object(std::string& out, std::span<const Member> members) {
  out += '{';
  for (const Member& member : members) {
    if (&member != members.data()) out += ',';
    io::detail::append_json_name(out, member.name);
    append_json(out, member.value);
  }
  out += '}';
}

bool is_not_finite(const Value& value) {
  return value.kind() == Value::Kind::real && !std::isfinite(value.as_real());
}

}  // namespace

void append_json(std::string& out, const Value& value) {
  using enum Value::Kind;
  switch (is_not_finite(value) ? null : value.kind()) {
    case null: out += "null"; break;
    case boolean: out += value.as_boolean() ? "true" : "false"; break;
    case integer: append_integer(out, value.as_integer()); break;
    case real: append_real(out, value.as_real()); break;
    case big_integer:
    case decimal: out += value.as_text(); break;
    case text:
    case cell: io::detail::append_json_text(out, value.as_text()); break;
    case list: append_list(out, value.as_list()); break;
    case object: append_object(out, value.as_object()); break;
    case time:
      out += '"';
      append_timestamp(out, value.as_time());
      out += '"';
  }
}

void append_text(std::string& out, const Value& value) {
  if (value.is_text()) {
    out += value.as_text();
  } else if (value.kind() == Value::Kind::time) {
    append_timestamp(out, value.as_time());
  } else if (!value.is_null() && !is_not_finite(value)) {
    append_json(out, value);
  }
}

std::string to_string(const Value& value) {
  std::string text;
  append_text(text, value);
  return text;
}

std::string excerpt(const Value& value) {
  if (value.is_text()) return io::detail::in_quotes(value.as_text());
  std::string json;
  append_json(json, value);
  return io::detail::abridged(json);
}

}  // namespace tidemark
