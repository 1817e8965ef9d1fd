#include <algorithm>
#include <atomic>
#include <map>

#include "state/stamp_codec.hpp"
#include "steps/nodes.hpp"
#include "time/holds.hpp"
#include "time/output_watermark.hpp"
#include "windowing/window_kinds.hpp"

namespace tidemark::detail {
namespace {

using SharedView = std::shared_ptr<const void>;

/// Pairs elements with views. In each moment the side's panes come first, then the elements that were waiting
/// for them, then new elements. Pairing is cheap, so it is one task; the user's function runs after it.
class SideInputStage final : public Stage {
 public:
  explicit SideInputStage(SideInputParts parts) : parts_(std::move(parts)) {}

  std::optional<std::size_t> plan(Plan& plan, const std::vector<std::size_t>& after) override {
    return plan.add({Task::Kind::ordered, after, [this](Round& round) { run(round); }});
  }

  [[nodiscard]] bool flushed() const override { return flushed_; }

  void resume(const StageProgress& progress) override { progress_ = progress; }

  void restore(std::string_view record) override {
    Decoder in{record};
    watermark_.restore(decode<Timestamp>(in));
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

  void restore_flushed() override {
    flushed_ = true;
    watermark_.restore(max_time);
  }

 private:
  /// Elements that wait for one window's view.
  struct Waiting {
    Batch elements;
    Timestamp earliest = max_time;
  };

  void run(Round& round) try {
    round_ = &round;
    hold_changes_.clear();
    // Those of restored elements are news.
    note_holds(0);
    if (round.flushing == this) {
      moment_ = {0, Phase::watermark};
      release_due(max_time);
      flushed_ = true;
    } else {
      walk(round);
    }
    if (line_is_read) advance_watermark(round);
    if (round.snapshot) save(round.snapshot->nodes[index], round.lines[inputs.front().line].back());
  } catch (...) {
    throw_failed_at(round, moment_, no_item);
  }

  void advance_watermark(Round& round) {
    std::vector<Timestamp>& line = round.lines[outputs.front().line];
    line = round.lines[inputs.front().line];
    if (flushed_ && round.flushing == nullptr) watermark_.release_holds();
    watermark_.hold(0, hold_changes_, line);
    if (round.flushing != nullptr) return watermark_.stand_still(line);
    round.defers_timers ? watermark_.finish_all_but_last(line) : watermark_.finish(line);
  }

  void note_holds(std::uint32_t step) {
    if (holds_.earliest() != noted_hold_) hold_changes_.push_back({step, noted_hold_ = holds_.earliest()});
  }

  void save(NodeSnapshot& part, Timestamp main_watermark) const {
    part.flushed = flushed_;
    if (flushed_) return;
    part.progress = progress_.advanced_to(main_watermark, parts_.main.lateness);
    Encoder out;
    encode(watermark_.reached(), out);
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
    part.record = out.bytes();
  }

  void walk(Round& round) {
    const Batch& main = round.batches[inputs[0].batch];
    const Batch& side = round.batches[inputs[1].batch];
    const Timeline main_time = round.timeline(inputs[0].line);
    const Timeline side_time = round.timeline(inputs[1].line);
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

    if (round.closing == this) note_closed(round.crowd);
    if (!round.defers_timers) forget_views(main_time.watermarks.back());
    StepSummary& counts = round.counts[index];
    counts.in = main.size();
    counts.accepted = counts.in - counts.late;
  }

  /// In a crowd, the side's panes of one moment come over many rounds, of which this stage's turn is the
  /// last.
  [[nodiscard]] bool has_all_views(const Round& round) const {
    return round.closing == this ? moment_ == round.timers_end()
                                 : moment_ >= round.timers_begin() && moment_ < round.timers_end();
  }

  /// A main window ends no later than the side window that it sees.
  void forget_views(Timestamp main_watermark) {
    while (!views_.empty() && main_watermark > parts_.main.expiry(views_.begin()->first))
      views_.erase(views_.begin());
  }

  void replace_view(const Batch& side, std::size_t pane) {
    if (waiting_.contains(side.windows[pane])) renewed_.push_back(side.windows[pane]);
    round_->ledger.mark_taken(side.items[pane]);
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
    round_->ledger.mark_taken(main.items[element]);
  }

  /// The caller appends the element's value to the column.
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

  /// Those that have a view now, and then those that can get none.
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
  std::vector<Window> renewed_;  ///< Those of them whose views have come in this moment.
  Holds holds_;
  Timestamp noted_hold_ = max_time;
  StageProgress progress_;
  OutputWatermark watermark_;
  std::atomic<bool> flushed_ = false;

  Round* round_ = nullptr;
  Moment moment_;
  std::optional<std::uint32_t> last_input_bundle_;
  std::vector<HoldChange> hold_changes_;
  std::vector<Window> assigned_;
};

}  // namespace

std::unique_ptr<Stage> make_side_input_stage(SideInputParts parts) {
  return std::make_unique<SideInputStage>(std::move(parts));
}

}  // namespace tidemark::detail
