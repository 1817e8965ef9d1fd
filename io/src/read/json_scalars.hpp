#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "read/strides.hpp"
#include "text/words.hpp"
#include "tidemark/io/value.hpp"

// JSON's strings and numbers: where one ends, and what it means. The text must be UTF-8. Scanning declines
// whatever is wrong, and also a few rare spellings that are right, so only the parser calls a record bad.

namespace tidemark::io::detail {

/// The kinds of scalar. Each is a bit, so that a set of them is a byte too.
enum class Scalar : std::uint8_t {
  none = 1,
  null = 2,
  boolean = 4,
  plain_text = 8,
  escaped_text = 16,
  short_integer = 32,  ///< Up to 16 digits, perhaps after a minus sign.
  other_number = 64,
};

/// Where a scalar ends, or the closing quote of a string. `Scalar::none` if scanning declined.
struct ScalarEnd {
  const char* at = nullptr;
  Scalar kind = Scalar::none;
};

/// How many of the next sixteen bytes come before a quote, a backslash or a control character.
[[nodiscard]] inline std::size_t count_plain_text(const char* at) {
  return lowest_bit(string_stops_in(load_lanes(at)) | 1U << lane_count);
}

/// To the next such byte, or else to `end` or beyond.
[[nodiscard]] inline const char* skip_plain_text(const char* at, const char* end) {
  for (std::size_t count = lane_count; count == lane_count && at < end; at += count)
    count = count_plain_text(at);
  return at;
}

// The two searches stop soon after `end`, but may give a place in the padding.

/// `at` is inside a string.
[[nodiscard]] ScalarEnd find_closing_quote(const char* at, const char* end);
[[nodiscard]] ScalarEnd find_number_end(const char* at, const char* end);

/// The size of the number at `at` if it is the usual kind of `Scalar::short_integer`, and else zero.
[[nodiscard]] inline std::size_t size_of_usual_integer(const char* at) {
  const std::size_t count = count_digits(at);
  return (at[count] == ',' || at[count] == '}') && (*at != '0' || count == 1) ? count : 0;
}

// The functions below take a token that has been scanned, with its padding.

[[nodiscard]] inline std::int64_t value_of_short_integer(std::string_view token) {
  return token.front() == '-' ? -value_of_digits(&token[1], token.size() - 1)
                              : value_of_digits(&token.front(), token.size());
}

/// Whether each escape in a string is spelled rightly, though it may be half of a surrogate pair.
[[nodiscard]] bool has_sound_escapes(std::string_view token);

/// The value of a finite number with a point or an exponent.
[[nodiscard]] Value value_of_fraction(std::string_view token);

/// Replaces `plain` with a string's text, and returns it.
std::string_view unescape(std::string_view token, std::string& plain);

}  // namespace tidemark::io::detail
