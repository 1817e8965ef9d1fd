#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace tidemark::latency {

/// What a timer's thread sees when it wakes. The totals only grow.
struct Waking {
  std::chrono::nanoseconds time{};    ///< Since the ticks began.
  std::chrono::nanoseconds queued{};  ///< How long the thread has been ready to run but without a core.
  std::chrono::nanoseconds used{};    ///< The processor time of the whole process.
};

/// How late the machine made each tick of a steady timer. Pure.
///
/// A job that fills the cores delays the timer too, but only by keeping it queued while the process runs.
/// That time is taken off, and the ticks that fell due in it are left out. What remains is a wake-up that
/// came late, or a wait for a core that another process had.
class Ticks {
 public:
  /// All memory is touched here, since a page fault in a run could wait for the job.
  explicit Ticks(std::chrono::nanoseconds length)
      : period_(std::max<std::chrono::nanoseconds>(std::chrono::milliseconds{1}, length / most_ticks)),
        lateness_(static_cast<std::size_t>(std::max(length, decltype(length){}) / period_)) {}

  /// When the next tick is due, or nothing after the last. Ticks fall between the whole milliseconds at which
  /// records come at speed 1.
  [[nodiscard]] std::optional<std::chrono::nanoseconds> next_due() const {
    if (next_ == lateness_.size()) return std::nullopt;
    return period_ * static_cast<std::chrono::nanoseconds::rep>(next_) + period_ / 2;
  }

  /// Every tick that a pause covers counts, as every record would. The first waking only sets the totals.
  void note(const Waking& now) {
    const auto own = last_ ? std::min(now.queued - last_->queued, now.used - last_->used) : now.time;
    const auto woken = now.time - own;
    for (auto due = next_due(); due && *due <= now.time; due = next_due()) {
      if (*due <= woken) lateness_[count_++] = std::chrono::duration<float>{woken - *due}.count();
      ++next_;
    }
    last_ = now;
  }

  /// How late each tick was, in seconds.
  [[nodiscard]] std::span<const float> lateness() const { return std::span(lateness_).first(count_); }

  /// Whether more than one tick in a thousand was over a millisecond late.
  [[nodiscard]] bool disturbed() const {
    const auto late = std::ranges::count_if(lateness(), [](float seconds) { return seconds > 1e-3F; });
    return static_cast<std::size_t>(late) * 1000 > count_;
  }

 private:
  static constexpr int most_ticks = 1'000'000;

  std::chrono::nanoseconds period_;
  std::vector<float> lateness_;
  std::size_t count_ = 0;
  std::size_t next_ = 0;
  std::optional<Waking> last_;
};

}  // namespace tidemark::latency
