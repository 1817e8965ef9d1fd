#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "tidemark/live_status.hpp"
#include "tidemark/time.hpp"

namespace tidemark {
class Pipeline;
}

namespace tidemark::driver {

/// Tells on standard error how far a run has come.
class Progress {
 public:
  using Describe = std::function<std::string()>;

  /// A new line each `period`, if there is one, unless it would repeat the last.
  [[nodiscard]] static Progress logged(Describe describe, std::optional<Duration> period);

  /// One line that is redrawn. It needs a terminal that the run's own output is not going to; without one,
  /// nothing is shown.
  [[nodiscard]] static Progress redrawn(Describe describe, bool writes_standard_output);

  [[nodiscard]] static bool can_redraw(bool writes_standard_output);

  /// Has `show` call this too, at least each second.
  void check_often(std::function<void()> check) { check_ = std::move(check); }

  /// How long to wait before the next `show`.
  [[nodiscard]] Duration pause() const;

  /// `elapsed` is the time since the run began.
  void show(Seconds elapsed);

 private:
  Progress(Describe describe, std::optional<Duration> period, bool redraws)
      : describe_(std::move(describe)), period_(period), redraws_(redraws) {}

  Describe describe_;
  std::optional<Duration> period_;
  bool redraws_;
  std::string last_;
  Seconds shown_{};
  std::function<void()> check_;
};

/// The line that a terminal redraws: a bar with the time left for bounded input, and else rate and watermark.
class StatusLine {
 public:
  explicit StatusLine(const Pipeline& pipeline) : pipeline_(pipeline) {}

  [[nodiscard]] std::string operator()();

 private:
  struct Sample {
    Seconds at;
    std::uint64_t records;
    std::optional<double> share;
  };

  [[nodiscard]] std::string bar(double share) const;

  const Pipeline& pipeline_;
  std::deque<Sample> recent_;
};

}  // namespace tidemark::driver
