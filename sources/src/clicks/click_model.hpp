#pragma once

#include <chrono>
#include <cstdint>
#include <queue>
#include <random>
#include <tuple>
#include <vector>

#include "tidemark/sources/clicks.hpp"

namespace tidemark::clicks {

/// Random numbers that are the same everywhere. The standard fixes what its engines return, but not its
/// distributions or `std::log`.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint32_t bits() { return static_cast<std::uint32_t>(engine_()); }

  /// From 0 up to, but not including, 1.
  double uniform() { return static_cast<double>(engine_() >> 11U) * 0x1p-53; }

  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(uniform() * static_cast<double>(limit));
  }

  /// Exponentially distributed, and rounded down.
  std::int64_t around(double mean);

 private:
  std::mt19937_64 engine_;
};

/// A click as numbers. Spelling it out needs no order, so that is left to any thread.
struct Event {
  Timestamp time;
  Timestamp arrival;
  std::int64_t serial = 0;
  std::uint32_t user = 0;
  std::uint32_t action = 0;  ///< Random bits that choose the type and the page.
};

[[nodiscard]] Click spell_out(const Event& event);

/// The visitors of a site and the network between them and it.
class ClickModel {
 public:
  explicit ClickModel(const Options& options);

  /// The next event to arrive. There are `Options::count` in all.
  Event next();

 private:
  struct Burst {
    std::uint32_t user = 0;
    std::int64_t clicks_left = 0;
  };

  struct ArrivesLater {
    bool operator()(const Event& a, const Event& b) const {
      return std::tie(a.arrival, a.serial) > std::tie(b.arrival, b.serial);
    }
  };

  Event happen();
  void advance_clock();
  std::uint32_t choose_user();
  Duration choose_delay();

  Options options_;
  Dice visitors_;
  Dice network_;
  std::vector<Burst> bursts_;  ///< Those in progress.
  std::priority_queue<Event, std::vector<Event>, ArrivesLater> delayed_;
  Timestamp now_;                        ///< When the next event happens.
  std::chrono::nanoseconds fraction_{};  ///< The clock's part below a millisecond.
  std::int64_t happened_ = 0;
  std::int64_t turns_ = 0;
};

}  // namespace tidemark::clicks
