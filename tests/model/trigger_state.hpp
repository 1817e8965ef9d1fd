#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "tidemark/trigger.hpp"

namespace tidemark::model {

/// What a trigger can see of its window, and do to it.
struct TriggerContext {
  bool past = false;     ///< The watermark has passed the window's last instant.
  bool merging = false;  ///< The windows are of a kind that merges.
  Timestamp clock;
  std::function<void()> wake_at_window_end;
  std::function<void(Timestamp)> wake_at_clock;
};

/// How far one window has come through a trigger: a tree of the trigger's shape. The trigger must outlive it.
class TriggerState {
 public:
  explicit TriggerState(const Trigger& trigger);

  void on_element(const TriggerContext& context);
  [[nodiscard]] bool ready(const TriggerContext& context) const;
  void on_fire(const TriggerContext& context);

  /// `sources` are copies of this node in each live window that merges, this one included if it was live.
  void on_merge(const std::vector<TriggerState>& sources, const TriggerContext& context);

  [[nodiscard]] bool finished() const { return finished_; }

 private:
  using Kind = Trigger::Kind;

  void feed_children(const TriggerContext& context);
  [[nodiscard]] bool early_late_ready(const TriggerContext& context) const;
  void fire_early_late(const TriggerContext& context);
  void fire_each(const TriggerContext& context);
  void merge_count(const std::vector<TriggerState>& sources);
  void merge_delay(const std::vector<TriggerState>& sources, const TriggerContext& context);
  void merge_early_late(const std::vector<TriggerState>& sources, const TriggerContext& context);
  void merge_each(const std::vector<TriggerState>& sources, const TriggerContext& context);
  void merge_child(std::size_t index, const std::vector<TriggerState>& sources,
                   const TriggerContext& context);

  /// Forgets counts and deadlines in the subtree.
  void clear();
  /// As `clear`, and no node of the subtree is finished any more.
  void reset();

  /// In `early_late`, the early trigger's being finished means that the on-time pane has fired.
  [[nodiscard]] bool in_late_phase() const { return children_.front().finished_; }
  [[nodiscard]] bool has_late_trigger() const { return children_.size() > 1; }
  [[nodiscard]] std::size_t first_unfinished_child() const;

  const Trigger* trigger_;
  std::vector<TriggerState> children_;
  bool finished_ = false;
  std::int64_t count_ = 0;
  std::optional<Timestamp> deadline_;
};

}  // namespace tidemark::model
