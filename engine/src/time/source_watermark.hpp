#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "base/min_tree.hpp"
#include "tidemark/time.hpp"

namespace tidemark::detail {

/// A source's watermark: the least of those of its splits that are neither idle nor ended, never falling.
/// With no such split it stays where it is.
class SourceWatermark {
 public:
  [[nodiscard]] Timestamp get() const { return reached_; }

  [[nodiscard]] Timestamp of(std::size_t split) const { return splits_[split].watermark; }
  [[nodiscard]] Timestamp least() const { return active_.least().first; }
  [[nodiscard]] Timestamp least_but(std::size_t split) const { return active_.least_without(split).first; }
  [[nodiscard]] std::optional<std::size_t> holder() const;
  [[nodiscard]] Timestamp furthest() const;

  [[nodiscard]] std::size_t all_splits() const { return splits_.size(); }
  [[nodiscard]] std::size_t open_splits() const { return open_; }
  [[nodiscard]] std::size_t idle_splits() const { return idle_; }
  [[nodiscard]] bool is_active(std::size_t split) const { return splits_[split].state == State::active; }
  [[nodiscard]] bool is_idle(std::size_t split) const { return splits_[split].state == State::idle; }

  /// Adds a split, which holds the watermark until it has been heard from.
  void add_split();

  /// Sets an active split's watermark. The source's follows at the next `advance`.
  void set(std::size_t split, Timestamp watermark) {
    splits_[split].watermark = watermark;
    active_.set(split, {watermark, split});
  }

  /// Leaves a split out of `least` until it is next set.
  void leave_out(std::size_t split) { active_.remove(split); }

  void advance() {
    if (open_ > idle_) reached_ = std::max(reached_, least());
  }

  void set_idle(std::size_t split, bool idle);
  void end_split(std::size_t split);

  /// Moves the watermark on from the furthest that any split has come, as if all had kept pace with real
  /// time.
  void gain(Duration time_idle);

  void resume(Timestamp reached) { reached_ = reached; }
  void end() { reached_ = max_time; }

 private:
  enum class State : std::uint8_t { active, idle, ended };

  struct Split {
    Timestamp watermark = min_time;
    State state = State::active;
  };

  std::vector<Split> splits_;
  MinTree<std::pair<Timestamp, std::size_t>> active_{{Timestamp::max(), 0}};
  Timestamp reached_ = min_time;
  std::size_t open_ = 0;
  std::size_t idle_ = 0;
};

}  // namespace tidemark::detail
