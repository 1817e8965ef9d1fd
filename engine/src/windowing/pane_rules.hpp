#pragma once

#include <cstdint>
#include <optional>

#include "windowing/strategy.hpp"

namespace tidemark::detail {

/// The panes that a window has emitted with its present bounds.
struct PaneHistory {
  std::int64_t all = 0;
  std::int64_t non_speculative = 0;

  void record(const Pane& pane) {
    ++all;
    if (pane.timing != Timing::early) ++non_speculative;
  }
};

/// The circumstances of one firing.
struct FiringContext {
  Timestamp watermark;
  Timestamp key_watermark;  ///< The watermark as held back by the key's own holds and due timers.
  bool has_new_data = false;
  bool last = false;
};

/// The pane that a firing emits, if any.
inline std::optional<Pane> next_pane(const WindowingStrategy& strategy, const Window& window,
                                     const PaneHistory& history, const FiringContext& firing) {
  Timing timing = firing.watermark > window.last() ? Timing::on_time : Timing::early;
  if (firing.key_watermark > window.last() || history.non_speculative > 0) timing = Timing::late;

  const bool emitted = firing.has_new_data ||
                       (timing == Timing::on_time && strategy.empty_on_time == EmptyPane::emit) ||
                       (firing.last && strategy.empty_closing == EmptyPane::emit);
  if (!emitted) return std::nullopt;
  return Pane{.index = history.all,
              .non_speculative_index = timing == Timing::early ? -1 : history.non_speculative,
              .timing = timing,
              .first = history.all == 0,
              .last = firing.last};
}

/// The hold of a window that has none.
inline constexpr Timestamp no_hold = Timestamp::max();

/// Combines two holds, of which either may be `no_hold`. A window's hold is the time of its next pane.
inline Timestamp combine_holds(PaneTime rule, Timestamp a, Timestamp b) {
  return rule == PaneTime::latest && a != no_hold && b != no_hold ? std::max(a, b) : std::min(a, b);
}

/// Whether each window fires as soon as the watermark passes it, stamped with its end. No hold then outlasts
/// the watermark, so holds need not be kept.
inline bool needs_no_holds(const WindowingStrategy& strategy) {
  using Kind = Trigger::Kind;
  const Kind root = strategy.trigger.kind();
  return strategy.timestamp == PaneTime::end &&
         (root == Kind::default_trigger || root == Kind::watermark || root == Kind::early_late);
}

}  // namespace tidemark::detail
