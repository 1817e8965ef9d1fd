#pragma once

#include <chrono>
#include <string>

namespace tidemark {

/// Event time, watermarks and the processing clock all count milliseconds since 1970 in UTC, as in Beam.
using Duration = std::chrono::milliseconds;
using Timestamp = std::chrono::sys_time<Duration>;

/// The longest duration. It leaves three decimal digits free, so sums of times and durations never overflow.
inline constexpr Duration max_duration{9'223'372'036'854'775};

/// Where every watermark starts, and the time of an element whose source has no event time.
inline constexpr Timestamp min_time{-max_duration};

/// The watermark of an input that has ended.
inline constexpr Timestamp max_time{max_duration};

/// The last instant of the global window, and so the latest event time.
inline constexpr Timestamp end_of_global_window = max_time - std::chrono::days{1};

/// The smallest step of time.
inline constexpr Duration tick{1};

/// Appends ISO 8601 in UTC with milliseconds: `2020-10-19T13:02:00.000Z`. A year outside 0 to 9999 has a
/// sign.
void append_timestamp(std::string& text, Timestamp time);

/// As `append_timestamp`, with `-inf` and `+inf` for the two ends of time.
[[nodiscard]] std::string to_string(Timestamp time);

/// In the largest unit that is exact: `250ms`, `5s`, `30m`, `2h`, `1d`.
[[nodiscard]] std::string to_string(Duration duration);

}  // namespace tidemark
