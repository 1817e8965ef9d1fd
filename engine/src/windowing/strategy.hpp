#pragma once

#include <optional>

#include "tidemark/windows.hpp"
#include "time/order.hpp"

namespace tidemark::detail {

/// How a stream is windowed, with all that it inherited filled in: Beam's `WindowingStrategy`.
struct Strategy {
  Windows windows = global_window();
  bool already_merged = false;  ///< Sessions that come from a grouping keep their bounds.
  Trigger trigger;

  /// None was given, and the trigger is that of a table: it depends on whether this run's input ends.
  bool trigger_follows_input = false;

  Duration lateness{};
  std::optional<Mode> mode;
  PaneTime timestamp = PaneTime::end;
  EmptyPane empty_on_time = EmptyPane::emit;
  EmptyPane empty_closing = EmptyPane::skip;

  [[nodiscard]] bool is_global() const;
  [[nodiscard]] bool merges() const { return windows->merges() && !already_merged; }

  /// The window has expired once the watermark is past this.
  [[nodiscard]] Timestamp expiry(const Window& window) const {
    return earlier(window.last() + lateness, end_of_global_window);
  }

  /// A batch's watermark moves once, so nothing in it is late.
  [[nodiscard]] bool can_fire_twice(bool batch) const;

  /// Whether a window's later pane may have again what an earlier one had, and not retract that.
  [[nodiscard]] bool repeats_data(bool batch) const;

  /// What a windowing step makes of it. With no `new_windows` they stay.
  [[nodiscard]] Strategy changed_by(Windows new_windows, const Firing& firing) const;

  /// What a grouping's panes carry on.
  [[nodiscard]] Strategy after_grouping() const;

  /// Throws `InvalidPipeline` if a grouping would lose data, never fire, or be ambiguous.
  void check_for_grouping(bool batch, bool endless) const;

  /// Throws `InvalidPipeline` if the two streams cannot become one.
  void check_compatible(const Strategy& other) const;

  /// Once the watermark is past this, the window has fired if it had any element.
  [[nodiscard]] Timestamp fired_by(const Window& window) const;
};

}  // namespace tidemark::detail
