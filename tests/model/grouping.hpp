#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/trigger_state.hpp"
#include "tidemark/summary.hpp"
#include "tidemark/windows.hpp"

namespace tidemark::model {

/// An element, which has one value; or a pane, which has its window's values in the order they were added.
struct Element {
  std::string key;
  std::vector<std::int64_t> values;
  Stamp stamp;

  friend bool operator==(const Element&, const Element&) = default;
};

/// Elements that a trigger sees all at once: one record, one `add` of a script, or a pane with its
/// retractions.
using Bundle = std::vector<Element>;

struct Dropped {
  std::int64_t value = 0;
  Timestamp watermark;

  friend bool operator==(const Dropped&, const Dropped&) = default;
};

/// All the settings of a grouping.
struct Strategy {
  Windows windows = global_window();
  Trigger trigger;
  Duration lateness{};
  Mode mode = Mode::discarding;
  PaneTime timestamp = PaneTime::end;
  EmptyPane empty_on_time = EmptyPane::emit;
  EmptyPane empty_closing = EmptyPane::skip;
  bool assigns = true;  ///< If not, elements stay in the windows of the grouping before, and none merge.

  /// After a step that names `kind`, unless that is null, and the settings in `firing`.
  [[nodiscard]] Strategy with(const Windows& kind, const Firing& firing) const;

  /// What the panes of a grouping with this strategy pass on.
  [[nodiscard]] Strategy downstream() const;
};

/// Groups elements by key and window. Each call returns the panes that it fired, in order.
class Grouping {
 public:
  explicit Grouping(Strategy strategy) : strategy_(std::move(strategy)) {}

  // Trigger states point into the strategy.
  Grouping(const Grouping&) = delete;
  Grouping& operator=(const Grouping&) = delete;

  void set_clock(Timestamp now) { clock_ = now; }
  void set_watermark(Timestamp to) { watermark_ = std::max(watermark_, to); }
  std::vector<Bundle> add(const Bundle& bundle);
  std::vector<Bundle> fire_timers();

  /// No later pane is stamped before this, unless its data was late.
  [[nodiscard]] Timestamp output_watermark() const;

  [[nodiscard]] const StepSummary& summary() const { return summary_; }

  /// The elements that found all their windows expired.
  [[nodiscard]] const std::vector<Dropped>& dropped() const { return dropped_; }

 private:
  /// A key's window. Its order is that of panes which fire together.
  struct Slot {
    Window window;
    std::string key;

    friend auto operator<=>(const Slot&, const Slot&) = default;
  };

  struct Timer {
    Timestamp time;
    Slot slot;

    friend auto operator<=>(const Timer&, const Timer&) = default;
  };

  struct State {
    TriggerState trigger;
    std::vector<std::pair<std::int64_t, Timestamp>> contents;
    bool has_new_data = false;
    std::optional<Timestamp> hold;  ///< The next pane's timestamp, if any of its data came in time.
    std::optional<Pane> previous;   ///< The last pane emitted with exactly these bounds.
    std::vector<Element> replaced;  ///< What the next pane retracts.
  };

  /// One key's share of a bundle: each element with the windows that still accept it.
  using Assigned = std::vector<std::pair<const Element*, std::vector<Window>>>;

  /// Each key's own output watermark, as it stood before the bundle or the timers at hand.
  using KeyWatermarks = std::map<std::string, Timestamp>;

  std::vector<Window> assign(const Element& element);
  void merge_windows(const std::string& key, Assigned& assigned);
  void merge(const Slot& result, const std::vector<Window>& parts);
  void add_to(const Slot& slot, const Element& element, Timestamp key_watermark);
  void hold(State& state, Timestamp time) const;

  std::vector<Bundle> visit(const std::set<Slot>& slots, const KeyWatermarks& key_watermarks);
  Bundle fire(const Slot& slot, Timestamp key_watermark);
  [[nodiscard]] Pane next_pane(const Window& window, const State& state, Timestamp key_watermark) const;
  void erase(const Slot& slot);

  [[nodiscard]] Timestamp key_watermark(const std::string& key) const;
  [[nodiscard]] Timestamp expiry(const Window& window) const;
  [[nodiscard]] bool past(const Window& window) const { return watermark_ > window.last(); }
  [[nodiscard]] bool expired(const Window& window) const { return watermark_ > expiry(window); }
  State& state_of(const Slot& slot);
  TriggerContext context(const Slot& slot);

  Strategy strategy_;
  Timestamp watermark_ = min_time;
  Timestamp clock_ = min_time;
  std::map<std::string, std::map<Window, State>> keys_;
  std::set<Timer> event_timers_;
  std::set<Timer> clock_timers_;
  StepSummary summary_;
  std::vector<Dropped> dropped_;
};

}  // namespace tidemark::model
