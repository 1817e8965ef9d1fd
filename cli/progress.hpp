#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "tidemark/time.hpp"

namespace tidemark::cli {

/// Tells on standard error how far a run has come.
class Progress {
 public:
  using Describe = std::function<std::string()>;

  /// A new line each `period`, if there is one, unless it would repeat the last.
  [[nodiscard]] static Progress logged(Describe describe, std::optional<Duration> period);

  /// One line that is redrawn. It needs a terminal that the run's own output is not going to; without one,
  /// progress is `logged` with the period `otherwise`.
  [[nodiscard]] static Progress redrawn(Describe describe, bool writes_standard_output,
                                        std::optional<Duration> otherwise = std::nullopt);

  /// How often to call `show`.
  [[nodiscard]] std::optional<Duration> period() const { return period_; }

  void show();

 private:
  Progress(Describe describe, std::optional<Duration> period, bool redraws)
      : describe_(std::move(describe)), period_(period), redraws_(redraws) {}

  Describe describe_;
  std::optional<Duration> period_;
  bool redraws_;
  std::string last_;
};

}  // namespace tidemark::cli
