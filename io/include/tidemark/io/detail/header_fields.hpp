#pragma once

#include <string_view>
#include <vector>

#include "tidemark/io/message_headers.hpp"
#include "tidemark/io/value.hpp"

// A message's headers as the fields of a record: see `Message::headers_field`.

namespace tidemark::io::detail {

/// Names an object with the `header_members`, as `Field::whole_record` names one with a payload's fields.
inline constexpr std::string_view header_members_field = "_headers*";

/// Whether the name is that, `_headers`, `_headers.NAME` or `_header_list`.
[[nodiscard]] bool is_header_field(std::string_view name);

/// The value of such a field.
[[nodiscard]] Value header_field(const MessageHeaders& headers, std::string_view name);

/// The fewest such fields that lose no header: none, `_headers`, or both that and `_header_list`.
[[nodiscard]] std::vector<Member> header_members(const MessageHeaders& headers);

}  // namespace tidemark::io::detail
