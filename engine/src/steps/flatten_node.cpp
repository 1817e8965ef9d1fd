#include <algorithm>

#include "steps/nodes.hpp"
#include "time/arithmetic.hpp"

namespace tidemark::detail {
namespace {

/// Merges its inputs by moment. Within a moment, the inputs that were named first go first.
class FlattenNode final : public Node {
 public:
  std::optional<std::size_t> plan(TaskPlan& plan, const std::vector<std::size_t>& after) override {
    return plan.add({Task::Kind::parallel, after, [this](Round& round) {
                       merge_elements(round);
                       if (watermark_is_read) merge_watermarks(round);
                     }});
  }

 private:
  struct Cursor {
    const Batch* batch;
    std::size_t at = 0;

    [[nodiscard]] Moment moment() const { return batch->moments[at]; }
  };

  void merge_elements(Round& round) const {
    std::vector<Cursor> cursors;
    for (const Wire& input : inputs) {
      if (round.batches[input.batch].size() > 0) cursors.push_back({&round.batches[input.batch]});
    }
    Batch& output = round.batches[outputs.front().batch];
    while (!cursors.empty()) {
      const auto next = std::ranges::min_element(cursors, {}, &Cursor::moment);
      auto& [batch, at] = *next;
      for (const Moment moment = next->moment(); at < batch->size() && batch->moments[at] == moment; ++at) {
        output.push_back(batch->stamp(at), moment, batch->items[at], batch->bundled[at] > 0);
        output.own->copy_from(batch->values(), batch->row(at));
      }
      if (at == batch->size()) cursors.erase(next);
    }
    round.counts[index] = {.in = output.size(), .accepted = output.size()};
  }

  void merge_watermarks(Round& round) const {
    std::vector<Timestamp>& watermarks = round.watermarks[outputs.front().watermark];
    watermarks.assign(round.clocks.size(), max_time);
    for (const Wire& input : inputs) {
      std::ranges::transform(watermarks, round.watermarks[input.watermark], watermarks.begin(), earlier);
    }
  }
};

}  // namespace

std::unique_ptr<Node> make_flatten_node() { return std::make_unique<FlattenNode>(); }

}  // namespace tidemark::detail
