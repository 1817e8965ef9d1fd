#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "time/output_watermark.hpp"

namespace tidemark::detail {

/// A shard's watermark holds. The shard's keys go through a round one by one, so their changes to the holds
/// are put in order afterwards.
class HoldLog {
 public:
  /// Holds are not `kept` if no later step reads the watermark.
  explicit HoldLog(bool kept) : kept_(kept) {}

  /// While a pause exists no hold is added or released. It is for state that only moves between memory and
  /// disk.
  class Pause {
   public:
    explicit Pause(HoldLog& log) : log_(log), was_kept_(std::exchange(log.kept_, false)) {}
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() { log_.kept_ = was_kept_; }

   private:
    HoldLog& log_;
    bool was_kept_;
  };

  void add(std::uint32_t step, Timestamp time) {
    if (kept_) events_.push_back({time, step, true});
  }

  void release(std::uint32_t step, Timestamp time) {
    if (kept_) events_.push_back({time, step, false});
  }

  /// Applies the changes that were made outside a round. The next round reports them at its first step.
  void apply() {
    for (const Event& event : events_) apply(event);
    events_.clear();
  }

  /// Ends a round, and appends how the earliest hold moved in it.
  void report(std::vector<HoldChange>& changes) {
    note(0, changes);
    std::ranges::sort(events_, {}, [](const Event& event) { return std::pair{event.step, !event.adds}; });
    for (auto event = events_.begin(); event != events_.end();) {
      const std::uint32_t step = event->step;
      for (; event != events_.end() && event->step == step; ++event) apply(*event);
      note(step, changes);
    }
    events_.clear();
  }

 private:
  struct Event {
    Timestamp time;
    std::uint32_t step;
    bool adds;
  };

  void apply(const Event& event) { event.adds ? holds_.add(event.time) : holds_.release(event.time); }

  void note(std::uint32_t step, std::vector<HoldChange>& changes) {
    if (holds_.earliest() != reported_) changes.push_back({step, reported_ = holds_.earliest()});
  }

  bool kept_;
  WatermarkHolds holds_;
  Timestamp reported_ = max_time;
  std::vector<Event> events_;
};

}  // namespace tidemark::detail
