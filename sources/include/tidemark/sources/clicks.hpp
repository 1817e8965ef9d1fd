#pragma once

#include <boost/describe/class.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <variant>

#include "tidemark/io/value.hpp"
#include "tidemark/source.hpp"
#include "tidemark/time.hpp"

namespace tidemark::clicks {

/// One made-up action of a visitor to a shop. Times are milliseconds since 1970.
struct Click {
  std::string userId;
  std::int64_t timestamp = 0;
  std::int64_t click = 1;  ///< Always 1, so that a sum counts.
  std::string type;        ///< `view`, `click`, `search`, `cart` or `purchase`.
  std::string page;
  std::string country;
  std::int64_t arrival = 0;  ///< The same as `timestamp`, unless the click is late.

  friend bool operator==(const Click&, const Click&) = default;
};
BOOST_DESCRIBE_STRUCT(Click, (), (userId, timestamp, click, type, page, country, arrival))

/// Delays that are mostly short and sometimes several times their mean.
struct ExponentialDelay {
  Duration mean;
};

/// Delays spread evenly from `least` to `most`, both included.
struct UniformDelay {
  Duration least;
  Duration most;
};

using Delay = std::variant<ExponentialDelay, UniformDelay>;

inline constexpr std::int64_t max_users = 1'000'000'000;

struct Options {
  std::int64_t count = 10'000;
  std::int64_t users = 1'000;  ///< All have come after about 20 clicks for each.
  double rate = 100;           ///< Clicks in a second of event time, on average.
  std::uint64_t seed = 1;
  Timestamp start = std::chrono::sys_days{std::chrono::year{2025} / 1 / 1};
  double late_share = 0;  ///< From 0 to 1. With `late_by`, it changes only arrivals, never the clicks.
  Delay late_by = ExponentialDelay{std::chrono::minutes{1}};
};

/// A click stream in order of arrival, with its event and arrival times. Users come in bursts of about ten
/// clicks, and a few come far more often than the rest. Equal options give equal clicks on every platform.
/// Throws `InvalidPipeline` for options that make no sense.
[[nodiscard]] std::unique_ptr<Source<Click>> generate(const Options& options);

/// The same clicks as a web tracker sends them: nested objects of about 600 bytes in JSON, whose members
/// vary. Each is the only value of its row. `with_arrival` adds the member `receivedAt`.
[[nodiscard]] std::unique_ptr<Source<Row>> generate_tracked(const Options& options,
                                                            bool with_arrival = false);

}  // namespace tidemark::clicks
