#pragma once

#include <optional>

#include "tidemark/windows.hpp"
#include "time/arithmetic.hpp"

namespace tidemark::detail {

/// How a stream is windowed, with all that it inherited filled in: Beam's `WindowingStrategy`.
struct WindowingStrategy {
  Windows windows = global_window();
  bool already_merged = false;  ///< Sessions that come from a grouping keep their bounds.
  Trigger trigger;

  /// No trigger was given, and this one is a table's: it depends on whether this run's input ends.
  bool trigger_follows_input = false;

  Duration lateness{};
  std::optional<Mode> mode;
  PaneTime timestamp = PaneTime::end;
  EmptyPane empty_on_time = EmptyPane::emit;
  EmptyPane empty_closing = EmptyPane::skip;

  [[nodiscard]] bool is_global() const;
  [[nodiscard]] bool merges() const { return windows->merges() && !already_merged; }

  /// The window has expired once the watermark is past this time.
  [[nodiscard]] Timestamp expiry(const Window& window) const {
    return earlier(window.last() + lateness, end_of_global_window);
  }

  /// Whether a window can fire twice. A batch's watermark moves once, so nothing in a batch is late.
  [[nodiscard]] bool can_fire_twice(bool batch) const;

  /// Whether a window's later pane may have again what an earlier one had, and not retract that.
  [[nodiscard]] bool repeats_data(bool batch) const;

  /// The strategy after a windowing step. With no `new_windows` the windows stay.
  [[nodiscard]] WindowingStrategy changed_by(Windows new_windows, const Firing& firing) const;

  /// The strategy that a grouping's panes carry on.
  [[nodiscard]] WindowingStrategy after_grouping() const;

  /// Throws `InvalidPipeline` if a grouping would lose data, never fire, or be ambiguous.
  void check_for_grouping(bool batch, bool endless) const;

  /// Throws `InvalidPipeline` if the two streams cannot become one.
  void check_compatible(const WindowingStrategy& other) const;

  /// Once the watermark is past this time, the window has fired if it had any element.
  [[nodiscard]] Timestamp fired_by(const Window& window) const;
};

}  // namespace tidemark::detail
