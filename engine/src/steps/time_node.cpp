#include "steps/nodes.hpp"
#include "time/skew.hpp"

namespace tidemark::detail {
namespace {

/// Gives elements new event times. It copies no value.
class TimeNode final : public Node {
 public:
  TimeNode(NewTimes times_of, const Skew& skew) : times_of_(std::move(times_of)), skew_(skew) {}

  std::optional<std::size_t> plan(TaskPlan& plan, const std::vector<std::size_t>& after) override {
    return plan.add({Task::Kind::parallel, after, [this](Round& round) { run(round); }});
  }

 private:
  void run(Round& round) const {
    if (watermark_is_read) {
      std::vector<Timestamp>& watermarks = round.watermarks[outputs.front().watermark];
      watermarks = round.watermarks[inputs.front().watermark];
      hold_back(watermarks, skew_);
    }
    const Batch& input = round.batches[inputs.front().batch];
    if (input.size() == 0) return;
    Batch& output = round.batches[outputs.front().batch];
    static_cast<Stamps&>(output) = static_cast<const Stamps&>(input);
    output.selected = &input.values();
    output.rows = input.rows;
    output.times.clear();

    BatchCursor cursor{input};
    try {
      times_of_(cursor, output.times);
    } catch (...) {
      // An earlier element's failure comes first, whatever the size of the batch.
      check_times(round, input, output.times);
      throw_failed_at(round, cursor);
    }
    check_times(round, input, output.times);
    round.counts[index] = {.in = input.size(), .accepted = input.size()};
  }

  void check_times(const Round& round, const Batch& input, std::span<const Timestamp> times) const {
    BatchCursor cursor{input};
    try {
      for (; cursor.element() < times.size(); cursor.next())
        check_new_time(input.times[cursor.element()], times[cursor.element()], skew_);
    } catch (...) {
      throw_failed_at(round, cursor);
    }
  }

  NewTimes times_of_;
  Skew skew_;
};

}  // namespace

std::unique_ptr<Node> make_time_node(NewTimes times_of, const Skew& skew) {
  return std::make_unique<TimeNode>(std::move(times_of), skew);
}

}  // namespace tidemark::detail
