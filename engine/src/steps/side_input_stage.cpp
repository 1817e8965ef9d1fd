#include <algorithm>
#include <map>

#include "base/serialization.hpp"
#include "steps/nodes.hpp"
#include "steps/unkeyed_stage.hpp"
#include "time/output_watermark.hpp"
#include "windowing/window_kinds.hpp"

namespace tidemark::detail {
namespace {

using SharedView = std::shared_ptr<const void>;

/// Pairs elements with views. In each moment the side's panes come first, then the elements that were waiting
/// for them, then new elements. Pairing is cheap, so it is one task; the user's function runs after it.
class SideInputStage final : public UnkeyedStage {
 public:
  explicit SideInputStage(SideInputParts parts) : parts_(std::move(parts)) {}

 private:
  /// Elements that wait for one window's view.
  struct Waiting {
    Batch elements;
    Timestamp earliest = max_time;
  };

  void run(Round& round) override try {
    round_ = &round;
    hold_changes_.clear();
    // The holds of restored elements have not been reported yet.
    note_holds(0);
    if (round.flushing == this) {
      moment_ = {0, Phase::watermark};
      release_due(max_time);
      flushed_ = true;
    } else {
      walk(round);
    }
    finish_round(round, {}, parts_.main.lateness);
  } catch (...) {
    throw_failed_at(round, moment_, no_item);
  }

  void note_holds(std::uint32_t step) {
    if (holds_.earliest() != noted_hold_) hold_changes_.push_back({step, noted_hold_ = holds_.earliest()});
  }

  void load(Decoder& in) override {
    while (!in.at_end()) {
      const bool is_view = in.get_byte() != 0;
      const Window window = get_window(in);
      if (is_view) {
        views_[window] = in.get_byte() != 0 ? parts_.codec.load_view(in) : parts_.empty_view;
      } else {
        const Stamp stamp = get_stamp(in);
        parts_.codec.load_element(in, wait_for(window, stamp));
      }
    }
  }

  void save(Encoder& out) const override {
    for (const auto& [window, view] : views_) {
      out.put_byte(1);
      put_window(window, out);
      out.put_byte(view == parts_.empty_view ? 0 : 1);
      if (view != parts_.empty_view) parts_.codec.save_view(view.get(), out);
    }
    for (const auto& [window, waiting] : waiting_) {
      for (std::size_t i = 0; i < waiting.elements.size(); ++i) {
        out.put_byte(0);
        put_window(window, out);
        put_stamp(waiting.elements.stamp(i), out);
        parts_.codec.save_element(*waiting.elements.own, i, out);
      }
    }
  }

  void walk(Round& round) {
    const Batch& main = round.batches[inputs[0].batch];
    const Batch& side = round.batches[inputs[1].batch];
    const Timeline main_time = round.timeline(inputs[0].watermark);
    const Timeline side_time = round.timeline(inputs[1].watermark);
    std::size_t next_main = 0;
    std::size_t next_side = 0;
    for (std::uint32_t step = 0; step < round.steps(); ++step) {
      for (const Phase phase : {Phase::clock, Phase::record, Phase::watermark}) {
        moment_ = {step, phase};
        for (; next_side < side.size() && side.moments[next_side] == moment_; ++next_side) {
          replace_view(side, next_side);
        }
        const Timestamp side_watermark = side_time.watermark_for_timers(moment_);
        if (has_all_views(round)) release_due(side_watermark);
        for (; next_main < main.size() && main.moments[next_main] == moment_; ++next_main) {
          take(main, next_main, main_time.watermark_for_inputs(moment_), side_watermark);
        }
      }
      note_holds(step);
    }

    if (round.closing == this) note_closed(round.storm);
    if (!round.defers_timers) forget_views(main_time.watermarks.back());
    StepSummary& counts = round.counts[index];
    counts.in = main.size();
    counts.accepted = counts.in - counts.late;
  }

  /// Whether all the side's panes of this moment have come. In a timer storm they come over many rounds, of
  /// which this stage's turn is the last.
  [[nodiscard]] bool has_all_views(const Round& round) const {
    return round.closing == this ? moment_ == round.timers_end()
                                 : moment_ >= round.timers_begin() && moment_ < round.timers_end();
  }

  /// Frees the views that no element can see any more. A main window ends no later than the side window that
  /// it sees.
  void forget_views(Timestamp main_watermark) {
    while (!views_.empty() && main_watermark > parts_.main.expiry(views_.begin()->first))
      views_.erase(views_.begin());
  }

  void replace_view(const Batch& side, std::size_t pane) {
    if (waiting_.contains(side.windows[pane])) renewed_.push_back(side.windows[pane]);
    round_->tracker.mark_taken(side.items[pane]);
    views_[side.windows[pane]] =
        side.retractions[pane] != 0 ? parts_.empty_view : copy_of<SharedView>(side.values(), side.row(pane));
  }

  void take(const Batch& main, std::size_t element, Timestamp watermark, Timestamp side_watermark) {
    const Stamp stamp = main.stamp(element);
    if (watermark > parts_.main.expiry(stamp.window) || stamp.window.last() < progress_.expired_before)
      return drop_late(*round_, element, watermark);

    assign_checked(*parts_.side.windows, std::min(stamp.window.last(), end_of_global_window), assigned_);
    if (assigned_.empty()) return emit(main, element, parts_.empty_view);
    const Window seen = std::ranges::min(assigned_);
    if (const auto view = views_.find(seen); view != views_.end()) return emit(main, element, view->second);
    if (side_watermark > parts_.side.fired_by(seen)) return emit(main, element, parts_.empty_view);

    wait_for(seen, stamp).copy_from(main.values(), main.row(element));
    round_->tracker.mark_taken(main.items[element]);
  }

  /// Makes an element wait for a view. The caller appends the element's value to the returned column.
  Column& wait_for(const Window& view, const Stamp& stamp) {
    Waiting& waiting = waiting_[view];
    if (!waiting.elements.own) waiting.elements.own = parts_.main_column();
    waiting.elements.push_back(stamp, {});
    if (stamp.time < waiting.earliest) {
      if (waiting.earliest != max_time) holds_.release(waiting.earliest);
      holds_.add(waiting.earliest = stamp.time);
    }
    return *waiting.elements.own;
  }

  /// Releases the elements that have a view now, and then those that can get none.
  void release_due(Timestamp side_watermark) {
    for (const Window& window : renewed_) release(window);
    renewed_.clear();
    while (!waiting_.empty() && side_watermark > parts_.side.fired_by(waiting_.begin()->first)) {
      release(waiting_.begin()->first);
    }
  }

  void release(Window window) {
    const auto waiting = waiting_.extract(window);
    if (!waiting) return;
    const auto view = views_.find(window);
    for (std::size_t i = 0; i < waiting.mapped().elements.size(); ++i) {
      emit(waiting.mapped().elements, i, view != views_.end() ? view->second : parts_.empty_view, true);
    }
    holds_.release(waiting.mapped().earliest);
  }

  /// An element that waited is a bundle of its own. One that did not stays with its bundle.
  void emit(const Batch& from, std::size_t element, const SharedView& view, bool waited = false) {
    Batch& output = round_->batches[outputs.front().batch];
    const std::optional<std::uint32_t> bundle = waited ? std::nullopt : std::optional{from.bundle(element)};
    const bool joins = output.size() > 0 && bundle && bundle == last_input_bundle_;
    last_input_bundle_ = bundle;

    parts_.attach(from.values(), from.row(element), view, *output.own);
    output.push_back(from.stamp(element), moment_, from.items[element], joins);
  }

  SideInputParts parts_;
  std::map<Window, SharedView> views_;
  std::map<Window, Waiting> waiting_;
  /// The windows with waiting elements whose views have come in this moment.
  std::vector<Window> renewed_;
  WatermarkHolds holds_;
  Timestamp noted_hold_ = max_time;

  Round* round_ = nullptr;
  Moment moment_;
  std::optional<std::uint32_t> last_input_bundle_;
  std::vector<Window> assigned_;
};

}  // namespace

std::unique_ptr<Stage> make_side_input_stage(SideInputParts parts) {
  return std::make_unique<SideInputStage>(std::move(parts));
}

}  // namespace tidemark::detail
