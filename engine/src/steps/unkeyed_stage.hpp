#pragma once

#include <atomic>
#include <optional>
#include <string_view>
#include <vector>

#include "base/serialization.hpp"
#include "graph/node.hpp"
#include "time/output_watermark.hpp"
#include "time/skew.hpp"

namespace tidemark::detail {

/// A stage without keys or shards. It is one ordered task, and all its state is one record of a checkpoint.
class UnkeyedStage : public Stage {
 public:
  std::optional<std::size_t> plan(TaskPlan& plan, const std::vector<std::size_t>& after) final {
    return plan.add({Task::Kind::ordered, after, [this](Round& round) { run(round); }});
  }

  [[nodiscard]] bool flushed() const final { return flushed_; }

  void resume(const StageProgress& progress) final { progress_ = progress; }

  void restore(std::string_view record) final {
    Decoder in{record};
    watermark_.restore(get_time(in));
    load(in);
  }

  void restore_flushed() final {
    flushed_ = true;
    watermark_.restore(max_time);
  }

 protected:
  /// Takes a round's input, notes in `hold_changes_` how the stage's hold moves, and calls `finish_round`.
  virtual void run(Round& round) = 0;

  /// These store and restore the stage's own part of its record.
  virtual void save(Encoder& out) const = 0;
  virtual void load(Decoder& in) = 0;

  /// Works out the output watermark, and adds the stage's record to the round's snapshot if it has one.
  void finish_round(Round& round, const Skew& skew, Duration lateness) {
    if (watermark_is_read) advance_watermark(round, skew);
    if (!round.snapshot) return;

    NodeSnapshot& part = round.snapshot->nodes[index];
    part.flushed = flushed_;
    if (flushed_) return;
    part.progress = progress_.advanced_to(round.watermarks[inputs.front().watermark].back(), lateness);
    Encoder out;
    encode(watermark_.reached(), out);
    save(out);
    part.record = out.bytes();
  }

  StageProgress progress_;
  std::vector<HoldChange> hold_changes_;
  std::atomic<bool> flushed_ = false;

 private:
  void advance_watermark(Round& round, const Skew& skew) {
    std::vector<Timestamp>& watermarks = round.watermarks[outputs.front().watermark];
    watermarks = round.watermarks[inputs.front().watermark];
    if (flushed_ && round.flushing == nullptr) watermark_.release_holds();
    watermark_.hold(0, hold_changes_, watermarks);
    if (round.flushing != nullptr) return watermark_.stand_still(watermarks);
    hold_back(watermarks, skew);
    round.defers_timers ? watermark_.finish_all_but_last(watermarks) : watermark_.finish(watermarks);
  }

  OutputWatermark watermark_;
};

}  // namespace tidemark::detail
