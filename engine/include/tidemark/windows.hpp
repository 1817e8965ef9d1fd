#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tidemark/element.hpp"
#include "tidemark/trigger.hpp"

namespace tidemark {

/// The most windows that one element can be in.
inline constexpr std::size_t max_windows_per_element = 1'000'000;

/// Puts event times in windows. Derive from it for a kind of your own; several threads call it at once.
class WindowFunction {
 public:
  virtual ~WindowFunction() = default;

  /// Appends the windows of an element. There may be none, and each must end after `time`.
  virtual void assign(Timestamp time, std::vector<Window>& windows) const = 0;

  /// Whether a key's overlapping windows join into one, as sessions do. Windows that only touch stay apart.
  [[nodiscard]] virtual bool merges() const { return false; }

  /// The time zone whose calendar they follow, in which a table then takes their dates.
  [[nodiscard]] virtual std::string_view zone() const { return "UTC"; }

  /// A time after which no window ends that has an element of `time` or earlier. It must not fall as `time`
  /// rises. Give one for every time or for none; with one, `deduplicate` knows how long to remember.
  [[nodiscard]] virtual std::optional<Timestamp> latest_end(Timestamp /*time*/) const { return std::nullopt; }

  /// Its name with all its parameters, such as `fixed:1h`. Equal descriptions mean equal windows.
  [[nodiscard]] virtual std::string describe() const = 0;
};

/// A kind of window. The functions that make one throw `InvalidPipeline` for a length that is not positive,
/// an offset outside the period, or an unknown time zone.
using Windows = std::shared_ptr<const WindowFunction>;

/// One window for all time.
[[nodiscard]] Windows global_window();

/// Windows of `size`, back to back, of which one starts at `offset` past 1970.
[[nodiscard]] Windows fixed(Duration size, Duration offset = {});

/// Windows of `size` that start every `period`.
[[nodiscard]] Windows sliding(Duration size, Duration period, Duration offset = {});

/// A key's bursts of elements. A burst ends `gap` after its last element.
[[nodiscard]] Windows sessions(Duration gap);

/// Where the windows of a calendar begin.
struct Calendar {
  std::string zone = "UTC";  ///< A name from the tz database, such as `Europe/Vienna`.
  Duration offset{};  ///< On the wall clock, after midnight on a day, a Monday or the first of a month.
};

/// Windows of whole days, weeks, months or years on a zone's wall clock, so a day may have 23 or 25 hours.
/// They count from 1 January 1970, and weeks from the Monday before it.
[[nodiscard]] Windows calendar_days(int count, const Calendar& calendar = {});
[[nodiscard]] Windows calendar_weeks(int count, const Calendar& calendar = {});
[[nodiscard]] Windows calendar_months(int count, const Calendar& calendar = {});
[[nodiscard]] Windows calendar_years(int count, const Calendar& calendar = {});

/// How a window's later panes relate to its earlier ones.
enum class Mode : std::uint8_t {
  discarding,    ///< A pane has only what came since the last.
  accumulating,  ///< A pane has all that the window has.
  retracting     ///< As accumulating, and retractions of the panes that it replaces go just before it.
};

/// The event time of a pane: its window's last instant, or that of its earliest or latest new element.
enum class PaneTime : std::uint8_t { end, earliest, latest };

/// Whether a pane with no new elements is emitted.
enum class EmptyPane : std::uint8_t { emit, skip };

/// When and how windows fire. What is left out is inherited from upstream, or else has the default named
/// here.
struct Firing {
  std::optional<Trigger> trigger;  ///< The default is the default trigger.
  /// The default is zero. A later step may raise or lower it.
  std::optional<Duration> allowed_lateness;
  std::optional<Mode> mode;                ///< The mode must be stated where a window can fire twice.
  std::optional<PaneTime> timestamp;       ///< The default is `end`.
  std::optional<EmptyPane> empty_on_time;  ///< The default is `emit`.
  /// The default is `skip`. The closing pane is the one at the window's expiry.
  std::optional<EmptyPane> empty_closing;
};

}  // namespace tidemark
