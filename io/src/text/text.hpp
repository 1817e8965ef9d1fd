#pragma once

#include <string>
#include <string_view>

namespace tidemark::io::detail {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_space(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

constexpr std::string_view trim_front(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  return text;
}

constexpr std::string_view trim(std::string_view text) {
  text = trim_front(text);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Changes ASCII letters only, whatever the locale.
inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

/// Appends text with its control characters, and its bytes that are not UTF-8, as `\n`, `\t`, `\r` or `\xHH`.
void append_printable(std::string& out, std::string_view text, bool escape_backslash);

/// The start of a text, printable, for a message.
[[nodiscard]] std::string abridged(std::string_view text);

[[nodiscard]] inline std::string in_quotes(std::string_view text) { return '"' + abridged(text) + '"'; }

/// Throws `InvalidPipeline` if the character cannot separate CSV cells.
void check_separator(char separator);

/// Appends a JSON string, or `{"base64":"…"}` for text that is not UTF-8.
void append_json_text(std::string& out, std::string_view text);

/// Appends `"name":`. A name must be a string, so one that is not UTF-8 is made printable.
void append_json_name(std::string& out, std::string_view name);

}  // namespace tidemark::io::detail
