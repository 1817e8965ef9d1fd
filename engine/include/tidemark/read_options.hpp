#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "tidemark/detail/column.hpp"
#include "tidemark/detail/entries.hpp"
#include "tidemark/element.hpp"
#include "tidemark/time.hpp"

namespace tidemark {

/// What a record that cannot be used does to the run.
enum class OnBad : std::uint8_t { stop, skip };

/// The part of `ReadOptions` that does not depend on the record type. The setters there explain each field.
struct ReadPolicy {
  std::optional<Duration> watermark_delay;
  std::optional<Duration> max_future = std::chrono::hours{1};
  Window time_range;
  std::optional<OnBad> on_bad;
  std::optional<Duration> idle_timeout = std::chrono::minutes{1};
  bool idle_advance = false;
  bool incremental = false;
};

/// A function or member that gives a record's time as a `std::chrono::sys_time` of any precision.
template <class F, class T>
concept TimeOf = requires(const F& time_of, const T& record) {
  { std::chrono::floor<Duration>(std::invoke(time_of, record)) } -> std::same_as<Timestamp>;
};

namespace detail {

/// Gives each of a chunk's records that is kept its time, by item, or rejects it.
template <class T>
using TimesOf = std::function<void(const ColumnOf<T>&, Entries&, std::span<Timestamp> times)>;

/// Does for a whole chunk what `ReadOptions::screen` says of a record.
template <class T>
using ScreenOf = std::function<void(ColumnOf<T>&, Entries&)>;

/// Rejects the records whose times `policy` does not allow.
void check_times(Entries& entries, const ReadPolicy& policy);

}  // namespace detail

/// How a source's records get their times, and what becomes of the bad ones. Functions given here run on
/// several threads at once, and may throw `BadInput`.
template <class T>
class ReadOptions {
 public:
  /// When the event happened. Windows and watermarks need it, unless the source supplies times itself.
  template <TimeOf<T> F>
  ReadOptions& event_time(F time_of) {
    event_time_ = for_each_record(in_milliseconds(std::move(time_of)));
    return *this;
  }

  /// When the record arrived. It drives the processing clock and orders the splits, and a record can lift the
  /// watermark no further than its arrival less the delay.
  template <TimeOf<T> F>
  ReadOptions& arrival_time(F time_of) {
    arrival_time_ = for_each_record(in_milliseconds(std::move(time_of)));
    return *this;
  }

  /// How far a split's watermark trails its highest event time. Live sources default to 5 s. For others,
  /// without a delay the input is a batch: the watermark waits for its end, and nothing is late. A record
  /// whose time is far ahead of those around it is read, but moves neither the watermark nor the clock.
  ReadOptions& watermark_delay(Duration delay) {
    policy_.watermark_delay = delay;
    return *this;
  }

  /// A split of a live source stops holding the watermark once it has had nothing to read for this long. One
  /// minute by default.
  ReadOptions& idle_timeout(std::optional<Duration> timeout) {
    policy_.idle_timeout = timeout;
    return *this;
  }

  /// While all splits are idle the watermark stays, unless this lets it gain the time that they have been
  /// quiet, so that the last windows close.
  ReadOptions& idle_advance(bool advance = true) {
    policy_.idle_advance = advance;
    return *this;
  }

  /// For scheduled runs with state, of a source that ends: each reads what is new and leaves the windows
  /// open. If there are event times, it needs a `watermark_delay`.
  ReadOptions& incremental(bool goes_on = true) {
    policy_.incremental = goes_on;
    return *this;
  }

  /// A record whose event time is further than this ahead of its arrival time is bad. One hour by default.
  ReadOptions& max_future(std::optional<Duration> limit) {
    policy_.max_future = limit;
    return *this;
  }

  /// A record whose event time is before `from`, or not before `to`, is bad.
  ReadOptions& time_range(Timestamp from, Timestamp to) {
    policy_.time_range = {from, to};
    return *this;
  }

  /// By default a file's first bad record stops the run, unless the pipeline uses the stream of bad records.
  ReadOptions& on_bad(OnBad action) {
    policy_.on_bad = action;
    return *this;
  }

  /// Checks and completes each record as it is decoded, after its times are taken. Returning false filters
  /// the record, which still moves the watermark. Throwing `BadInput` makes it bad, and then it does not.
  ReadOptions& screen(std::function<bool(T&)> keep) {
    screen_ = nullptr;
    if (!keep) return *this;
    screen_ = [keep = std::move(keep)](detail::ColumnOf<T>& values, detail::Entries& entries) {
      std::size_t item = 0;
      values.change_each(
          [&](T& value, std::size_t row) { entries.screen_row(row, item, [&] { return keep(value); }); });
    };
    return *this;
  }

  [[nodiscard]] const ReadPolicy& policy() const { return policy_; }
  [[nodiscard]] bool has_event_time() const { return event_time_ != nullptr; }
  [[nodiscard]] bool has_arrival_time() const { return arrival_time_ != nullptr; }

  // These three are for the library itself, which works a chunk at a time.

  void event_times(detail::TimesOf<T> times_of) { event_time_ = std::move(times_of); }
  void arrival_times(detail::TimesOf<T> times_of) { arrival_time_ = std::move(times_of); }
  void screen_all(detail::ScreenOf<T> screen_chunk) { screen_ = std::move(screen_chunk); }

  /// Applies all the options to a decoded chunk.
  void admit(detail::ColumnOf<T>& values, detail::Entries& entries) const {
    if (event_time_) event_time_(values, entries, entries.times);
    if (arrival_time_ || !entries.arrivals.empty()) {
      const std::span<Timestamp> arrivals = entries.arrivals.dense(entries.size());
      if (arrival_time_) arrival_time_(values, entries, arrivals);
    }
    detail::check_times(entries, policy_);
    if (screen_) screen_(values, entries);
  }

 private:
  template <class F>
  static detail::TimesOf<T> for_each_record(F time_of) {
    return [time_of = std::move(time_of)](const detail::ColumnOf<T>& values, detail::Entries& entries,
                                          std::span<Timestamp> times) {
      entries.check_records([&](std::size_t item) { times[item] = values.with(entries.row(item), time_of); });
    };
  }

  template <class F>
  static auto in_milliseconds(F time_of) {
    return [time_of = std::move(time_of)](const T& record) {
      const auto time = std::invoke(time_of, record);
      using Unit = typename decltype(time)::duration;
      if constexpr (std::ratio_greater_v<typename Unit::period, std::milli>) {
        // Scaling up could overflow. The ends of time are outside every range, so the record is refused.
        const auto limit =
            std::chrono::duration_cast<std::chrono::duration<std::int64_t, typename Unit::period>>(
                max_duration);
        if (time.time_since_epoch() > limit || time.time_since_epoch() < -limit) return max_time;
      }
      return Timestamp{std::chrono::floor<Duration>(time)};
    };
  }

  ReadPolicy policy_;
  detail::TimesOf<T> event_time_;
  detail::TimesOf<T> arrival_time_;
  detail::ScreenOf<T> screen_;
};

/// Starts the options of a source whose records keep their event time in a member.
template <class T, class Member>
  requires TimeOf<Member T::*, T>
[[nodiscard]] ReadOptions<T> event_time(Member T::* member) {
  return ReadOptions<T>{}.event_time(member);
}

}  // namespace tidemark
