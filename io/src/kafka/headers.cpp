#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "tidemark/io/detail/header_fields.hpp"
#include "tidemark/io/detail/varint.hpp"
#include "tidemark/io/message.hpp"

namespace tidemark {
namespace {

constexpr std::string_view header_prefix = "_headers.";

/// A name or a value is its size, or -1 for null, and then its bytes.
void append_sized(std::string& out, std::optional<std::string_view> bytes) {
  io::detail::put_varint(out, io::detail::zigzag(bytes ? std::ssize(*bytes) : -1));
  if (bytes) out += *bytes;
}

/// Returns false if `rest` does not begin with what `append_sized` gives.
bool take_sized(std::string_view& rest, std::optional<std::string_view>& bytes) {
  std::size_t used = 0;
  const std::optional<std::int64_t> size = io::detail::read_varint([&] {
    const std::size_t at = used++;
    return static_cast<std::uint8_t>(at < rest.size() ? rest[at] : '\0');
  });
  if (!size || used > rest.size()) return false;
  rest.remove_prefix(used);
  bytes.reset();
  if (*size < 0 || *size > std::ssize(rest)) return *size == -1;
  bytes = rest.substr(0, static_cast<std::size_t>(*size));
  rest.remove_prefix(static_cast<std::size_t>(*size));
  return true;
}

Value text_or_null(std::optional<std::string_view> bytes) { return bytes ? Value::text(*bytes) : Value{}; }

Value headers_by_name(const MessageHeaders& headers) {
  std::vector<Member> members;
  std::map<std::string_view, std::size_t> places;
  for (const auto& [name, value] : headers) {
    const auto [place, is_new] = places.emplace(name, members.size());
    if (is_new) members.push_back({std::string(name)});
    members[place->second].value = text_or_null(value);
  }
  return Value::object(std::move(members));
}

Value headers_in_order(const MessageHeaders& headers) {
  std::vector<Value> items;
  for (const auto& [name, value] : headers)
    items.push_back(Value::object({{"name", Value::text(name)}, {"value", text_or_null(value)}}));
  return Value::list(std::move(items));
}

}  // namespace

MessageHeaders::Iterator& MessageHeaders::Iterator::operator++() {
  std::optional<std::string_view> name;
  at_end_ = !take_sized(rest_, name) || !take_sized(rest_, header_.value);
  header_.name = name.value_or("");
  return *this;
}

void MessageHeaders::append(std::string& bytes, const MessageHeader& header) {
  append_sized(bytes, header.name);
  append_sized(bytes, header.value);
}

std::optional<std::string_view> MessageHeaders::last(std::string_view name) const {
  std::optional<std::string_view> value;
  for (const MessageHeader& header : *this) {
    if (header.name == name) value = header.value;
  }
  return value;
}

bool io::detail::is_header_field(std::string_view name) {
  return name == Message::headers_field || name == Message::header_list_field ||
         name == header_members_field || name.starts_with(header_prefix);
}

Value io::detail::header_field(const MessageHeaders& headers, std::string_view name) {
  if (name == header_members_field) return Value::object(header_members(headers));
  if (headers.empty()) return {};
  if (name.starts_with(header_prefix)) return text_or_null(headers.last(name.substr(header_prefix.size())));
  return name == Message::headers_field ? headers_by_name(headers) : headers_in_order(headers);
}

std::vector<Member> io::detail::header_members(const MessageHeaders& headers) {
  if (headers.empty()) return {};
  std::vector<Member> members{{std::string(Message::headers_field), headers_by_name(headers)}};
  if (Value all = headers_in_order(headers); all.as_list().size() > members.front().value.as_object().size())
    members.push_back({std::string(Message::header_list_field), std::move(all)});
  return members;
}

}  // namespace tidemark
