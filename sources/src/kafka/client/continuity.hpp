#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "tidemark/io/detail/deadline.hpp"
#include "tidemark/time.hpp"

// librdkafka goes on at the same offset after any trouble, and does not say that there was any. These tell
// when what it gives may no longer be of the log that it gave before.

namespace tidemark::sources {

using io::detail::SteadyTime;

/// Counts the breaks in one client's fetching. Safe on several threads at once.
class FetchBreaks {
 public:
  /// A longer time than this between two fetches from a broker is a break.
  void expect_fetches_within(Duration interval);

  /// A client that only fetches sends other requests when it has a new connection or has lost a leader.
  void note_request(std::int32_t broker, std::int16_t api_key, SteadyTime now);

  void add() { ++count_; }
  [[nodiscard]] std::uint64_t count() const { return count_; }

 private:
  std::atomic<std::uint64_t> count_ = 0;
  std::mutex mutex_;
  Duration interval_{};
  std::map<std::int32_t, SteadyTime> last_fetches_;
};

/// Whether a partition's messages have come without a break since its fetching began.
class Continuity {
 public:
  explicit Continuity(const FetchBreaks& breaks) : breaks_(breaks) {}

  /// Fetching begins, at an anchor if there is one.
  void begin();

  /// The queue is no longer empty. Unlike the others, this may be called on any thread.
  void note_arrival() { breaks_at_arrival_ = breaks_.count(); }

  void before_drain();

  /// Whether there has been no break. Call it for each message or log's end in the queue, with the broker
  /// that it came from.
  [[nodiscard]] bool holds_for(std::int32_t broker);

  /// The first fetches, which followed the anchor's at once, have been taken. Breaks count only from here
  /// on, or frequent ones would keep a slow job from ever advancing. It does nothing before any has come.
  void settle() { settled_ = broker_.has_value(); }

 private:
  const FetchBreaks& breaks_;
  std::atomic<std::uint64_t> breaks_at_arrival_ = 0;
  std::uint64_t initial_breaks_ = 0;  // Those before the first fetch.
  std::optional<std::int32_t> broker_;
  bool settled_ = false;
};

}  // namespace tidemark::sources
