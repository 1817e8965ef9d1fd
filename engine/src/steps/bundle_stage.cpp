#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/serialization.hpp"
#include "steps/nodes.hpp"
#include "steps/unkeyed_stage.hpp"
#include "time/output_watermark.hpp"
#include "time/skew.hpp"

// A step that takes bundles. Rounds are cut by batch size and timing, so bundles cannot follow them: the
// stage keeps the open one from round to round, and holds its watermark meanwhile. Its results leave at the
// moment when it ends.
//
// Live input cannot wait for that, so there each round ends a bundle. A result then leaves at the moment of
// its own element, and later steps cannot tell where the bundles ended.

namespace tidemark::detail {
namespace {

/// This stands in for the element of a result that belongs to the whole bundle.
constexpr std::size_t at_finish = std::numeric_limits<std::size_t>::max();

class BundleStage final : public UnkeyedStage, private BundleResults {
 public:
  explicit BundleStage(BundleParts parts) : parts_(std::move(parts)) {
    open_.own = parts_.input_column();
    for (const ColumnMaker column : parts_.step.outputs) pending_.emplace_back().values = column();
  }

 private:
  struct Result {
    std::size_t element;
    std::size_t row;
    Stamp stamp;
  };

  /// What the bundle in hand has given to one output.
  struct Pending {
    std::unique_ptr<Column> values;
    std::vector<Result> results;
  };

  void run(Round& round) override {
    hold_changes_.assign(1, {0, hold_});
    take_input(round);
    if (round.flushing == this) {
      end_bundle(round, {0, Phase::watermark});
      flushed_ = true;
    }
    if (round.closing == this) {
      if (!parts_.step.bundling.spans_steps) end_bundle(round, round.timers_end());
      note_closed(round.storm);
    }
    finish_round(round, parts_.step.skew, {});
  }

  void take_input(Round& round) {
    const Batch& batch = round.batches[inputs.front().batch];
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Moment moment = batch.moments[i];
      if (open_.size() == 0)
        set_hold(moment, round.timeline(inputs.front().watermark).watermark_for_inputs(moment));
      open_.push_back(batch.stamp(i), moment, parts_.is_live ? batch.items[i] : no_item,
                      batch.bundled[i] > 0);
      open_.own->copy_from(batch.values(), batch.row(i));
      if (ends_after(round, batch, i)) end_bundle(round, moment);
    }
    if (!parts_.is_live) round.tracker.mark_taken(batch, 0, batch.size());
    round.counts[index] = {.in = batch.size(), .accepted = batch.size()};
  }

  [[nodiscard]] bool ends_after(const Round& round, const Batch& batch, std::size_t element) const {
    const Bundling& bundling = parts_.step.bundling;
    const bool is_last = element + 1 == batch.size();
    if (!is_last && batch.bundled[element + 1] > 0) return false;
    if (open_.size() >= bundling.size || (is_last && parts_.is_live)) return true;
    if (bundling.spans_steps) return false;
    // The moment of a timer storm goes on until this stage has its turn.
    return is_last ? batch.moments[element] < round.timers_end()
                   : batch.moments[element] != batch.moments[element + 1];
  }

  void set_hold(Moment from, Timestamp time) { hold_changes_.push_back({from.step(), hold_ = time}); }

  void end_bundle(Round& round, Moment moment) {
    if (open_.size() == 0) return;
    earliest_ = std::ranges::min(open_.times);
    has_finish_results_ = false;
    try {
      parts_.step.process(*this);
    } catch (...) {
      throw_failed_at(round, moment, no_item);
    }
    for (std::size_t i = 0; i < pending_.size(); ++i)
      send(pending_[i], round.batches[outputs[i].batch], moment);
    if (has_finish_results_) round.tracker.mark_taken(open_, 0, open_.size());
    // Results that leave with their elements need no hold.
    if (parts_.is_live && !has_finish_results_) hold_changes_.back().time = max_time;
    set_hold(moment, max_time);
    open_.clear();
  }

  /// The results of elements that came together stay together, and so do those of the whole bundle.
  void send(Pending& pending, Batch& output, Moment moment) {
    std::ranges::sort(pending.results, {},
                      [](const Result& result) { return std::pair{result.element, result.row}; });
    picks_.clear();
    std::optional<std::size_t> last_group;
    for (const auto& [element, row, stamp] : pending.results) {
      const bool has_element = element != at_finish;
      const std::size_t group = has_element ? open_.bundle(element) : at_finish;
      output.push_back(stamp, has_element && parts_.is_live ? open_.moments[element] : moment,
                       has_element ? open_.items[element] : no_item, last_group == group);
      last_group = group;
      picks_.push_back({pending.values.get(), row});
    }
    if (!picks_.empty()) output.own->move_picked(picks_);
    pending.values->clear();
    pending.results.clear();
  }

  void load(Decoder& in) override {
    hold_ = get_time(in);
    for (std::uint64_t left = in.get_count(); left > 0; --left) {
      const Stamp stamp = get_stamp(in);
      open_.push_back(stamp, {}, no_item, in.get_byte() != 0);
    }
    if (const auto& codec = parts_.step.codec) codec->load(open_.size(), in, *open_.own);
  }

  void save(Encoder& out) const override {
    encode(hold_, out);
    out.put_count(open_.size());
    for (std::size_t i = 0; i < open_.size(); ++i) {
      put_stamp(open_.stamp(i), out);
      out.put_byte(open_.bundled[i] > 0 ? 1 : 0);
    }
    if (const auto& codec = parts_.step.codec) codec->save(*open_.own, out);
  }

  // These members are the `BundleResults` that the user's function sees.
  [[nodiscard]] const Batch& input() const override { return open_; }

  [[nodiscard]] Stamp stamp_of(std::size_t element) const override {
    if (element < open_.size()) return open_.stamp(element);
    throw Error(
        fmt::format("a bundle of {} has no element {}; count its elements from 0", open_.size(), element));
  }

  Column& add(std::size_t output, std::size_t element, const Stamp& stamp) override {
    // A time that is kept needs no check, and a pane's may be after the global window.
    const Timestamp from = stamp_of(element).time;
    if (stamp.time != from) check_new_time(from, stamp.time, parts_.step.skew);
    return add_result(output, element, stamp);
  }

  Column& add_at_finish(std::size_t output, const Stamp& stamp) override {
    check_new_time(earliest_, stamp.time, parts_.step.skew);
    has_finish_results_ = true;
    return add_result(output, at_finish, stamp);
  }

  Column& add_result(std::size_t output, std::size_t element, Stamp stamp) {
    if (stamp.window.start >= stamp.window.end || stamp.window.is_global() != parts_.is_global) {
      throw Error(fmt::format("the window {} is not one of this stream's; use that of an element",
                              to_string(stamp.window)));
    }
    stamp.retraction = element != at_finish && open_.retractions[element] != 0;
    Pending& pending = pending_[output];
    pending.results.push_back({element, pending.values->size(), stamp});
    return *pending.values;
  }

  BundleParts parts_;
  Batch open_;
  Timestamp hold_ = max_time;  ///< The input watermark that the open bundle's first element met.

  // These members describe the bundle in hand.
  std::vector<Pending> pending_;  ///< There is one for each output.
  Timestamp earliest_;
  bool has_finish_results_ = false;

  std::vector<Column::Pick> picks_;
};

}  // namespace

std::unique_ptr<Stage> make_bundle_stage(BundleParts parts) {
  return std::make_unique<BundleStage>(std::move(parts));
}

}  // namespace tidemark::detail
