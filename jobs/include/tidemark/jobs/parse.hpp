#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "tidemark/io/time_reader.hpp"
#include "tidemark/time.hpp"
#include "tidemark/trigger.hpp"
#include "tidemark/windows.hpp"

// The spellings of values in flags and job files. Every function here is pure, and throws `InvalidPipeline`
// with the cause and the remedy for text that it cannot read. The caller adds the option's name.

namespace tidemark::jobs {

/// How deep triggers and expressions may nest.
inline constexpr std::size_t max_depth = 100;

/// `250ms`, `5s`, `30m`, `2h`, `1d`, `1w`; also `1h30m`, `1.5h` and `0`. Never negative.
[[nodiscard]] Duration parse_duration(std::string_view text);

/// A time in the given `spelling`, or else in ISO 8601 or as a number since 1970.
[[nodiscard]] Timestamp parse_time(std::string_view text, const TimeOptions& spelling = {});

/// Decimal digits, for a number from `least` to `most`.
[[nodiscard]] std::int64_t parse_integer(std::string_view text, std::int64_t least,
                                         std::int64_t most = std::numeric_limits<std::int64_t>::max());

/// A duration, or nothing for `never`.
[[nodiscard]] std::optional<Duration> parse_limit(std::string_view text);

/// A finite number above zero, such as `1000` or `0.5`.
[[nodiscard]] double parse_positive(std::string_view text);

/// `5%` or `0.05`, as a fraction from 0 to 1.
[[nodiscard]] double parse_share(std::string_view text);

/// Bytes above zero: `512MB` or `1.5GB` in powers of 1,000, `64KiB` in powers of 1,024, or `100B`.
[[nodiscard]] std::size_t parse_size(std::string_view text);

/// `global`, `fixed:1m`, `sliding:1h/1m`, `session:30m`, `days:1`, `weeks:1`, `months:1` or `years:1`. The
/// offset of `calendar` shifts all but global and session windows, and its zone applies to the last four.
[[nodiscard]] Windows parse_windows(std::string_view text, const Calendar& calendar = {});

/// The inverse of `to_string(const Trigger&)`.
[[nodiscard]] Trigger parse_trigger(std::string_view text);

/// `discarding`, `accumulating` or `retracting`.
[[nodiscard]] Mode parse_mode(std::string_view text);

/// `end`, `earliest` or `latest`.
[[nodiscard]] PaneTime parse_pane_time(std::string_view text);

/// `always` or `non-empty`.
[[nodiscard]] EmptyPane parse_empty_pane(std::string_view text);

namespace detail {
[[noreturn]] void refuse_choice(std::string_view text, const std::vector<std::string_view>& names);
}

/// The value that `text` names among `choices`.
template <class T>
[[nodiscard]] T parse_choice(std::string_view text,
                             std::initializer_list<std::pair<std::string_view, T>> choices) {
  std::vector<std::string_view> names;
  for (const auto& [name, value] : choices) {
    if (name == text) return value;
    names.push_back(name);
  }
  detail::refuse_choice(text, names);
}

}  // namespace tidemark::jobs
