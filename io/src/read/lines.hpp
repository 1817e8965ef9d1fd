#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "read/layout.hpp"

namespace tidemark::io::detail {

[[nodiscard]] std::size_t count_byte(std::string_view text, char byte);

/// A line feed, unless the input starts with carriage returns alone, as files from old Macs do. Nothing if it
/// must see more.
[[nodiscard]] std::optional<char> newline_of(std::string_view head, bool ended);

/// The first line, without its `newline` or a carriage return before that.
[[nodiscard]] inline Extent find_line(std::string_view text, bool ended, char newline) {
  const std::size_t end = std::min(text.find(newline), text.size());
  const bool closed = end < text.size();
  if (!closed && !ended) return {};
  const std::size_t length = end > 0 && text[end - 1] == '\r' ? end - 1 : end;
  return {.record = text.substr(0, length), .size = closed ? end + 1 : end, .lines = closed ? 1 : 0};
}

/// Lists the places of one byte in a padded text, a hundred or so at a time. A call of `memchr` for each
/// would have to wait for the one before.
class ByteFinder {
 public:
  ByteFinder(std::string_view text, char byte) : text_(text), byte_(byte) {}

  /// Empty at the end. They last until the next call.
  [[nodiscard]] std::span<const std::uint32_t> next();

 private:
  static constexpr std::size_t enough = 128;

  template <class Strides>
  std::size_t find_some(Strides strides);

  std::string_view text_;
  char byte_;
  std::size_t at_ = 0;
  std::array<std::uint32_t, 2 * enough> places_{};
};

/// `RecordLayout::cut` for a record a line: what many calls of `find_line` would find, and `is_blank` of
/// each.
template <class IsBlank>
[[nodiscard, gnu::flatten]] Cut cut_lines(std::string_view text, std::size_t max_lines, bool ended,
                                          char newline, std::vector<Located>& records, IsBlank is_blank) {
  std::uint32_t begin = 0;
  std::uint32_t lines = 0;
  const auto take_line = [&](std::uint32_t end, std::uint32_t closings) {
    std::string_view line(&text[begin], end - begin);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!is_blank(line))
      records.emplace_back(begin, static_cast<std::uint32_t>(line.size()), lines, end + closings,
                           lines + closings);
    begin = end + closings;
    lines += closings;
  };
  ByteFinder finder(text, newline);
  for (auto ends = finder.next(); !ends.empty(); ends = finder.next()) {
    for (const std::uint32_t end : ends.first(std::min(ends.size(), max_lines - lines))) take_line(end, 1);
    if (lines == max_lines) return {begin, lines, lines};
  }
  if (!ended || begin == text.size()) return {begin, lines, lines};
  take_line(static_cast<std::uint32_t>(text.size()), 0);
  return {begin, lines + 1, lines};
}

}  // namespace tidemark::io::detail
