#include <algorithm>

#include "steps/nodes.hpp"

namespace tidemark::detail {
namespace {

/// A stateless step. A chain of them runs on one thread, one after another, while the batch is in its cache.
class TransformNode final : public Node {
 public:
  explicit TransformNode(Transform transform) : transform_(std::move(transform)) {}

  std::optional<std::size_t> plan(TaskPlan& plan, const std::vector<std::size_t>& after) override {
    results_.assign(plan.slots, std::vector<BatchCursor::Output>(outputs.size()));
    return plan.add({Task::Kind::parallel, after, [this](Round& round) { run(round); }});
  }

 private:
  void run(Round& round) {
    const Batch& input = round.batches[inputs.front().batch];
    if (input.size() == 0) return;
    std::vector<BatchCursor::Output>& results = results_[round.slot];
    for (std::size_t i = 0; i < results.size(); ++i) {
      results[i].batch = &round.batches[outputs[i].batch];
      results[i].origins.clear();
    }

    BatchCursor cursor{input, results};
    try {
      transform_(cursor);
    } catch (...) {
      throw_failed_at(round, cursor);
    }
    for (const BatchCursor::Output& result : results) complete(input, result);

    const std::size_t fruitful = count_fruitful(input, results);
    round.counts[index] = {.in = input.size(), .accepted = fruitful, .filtered = input.size() - fruitful};
    if (!rejects) return;
    const std::vector<std::uint32_t>& rejected = results[1].origins;
    round.counts[index].bad = rejected.size();
    round.counts[index].accepted -= rejected.size();
    round.reports[index].dropped_at.assign(rejected.begin(), rejected.end());
    std::vector<BadRecord>& bad = values_of<BadRecord>(*results[1].batch->own).values;
    for (std::size_t i = 0; i < bad.size(); ++i) {
      if (!bad[i].bytes.empty()) continue;
      const ItemOrigin origin = round.tracker.origin(input.items[rejected[i]]);
      bad[i].place = origin.place();
      bad[i].bytes = origin.bytes();
      bad[i].headers = origin.headers();
    }
  }

  static void complete(const Batch& input, const BatchCursor::Output& result) {
    Batch& batch = *result.batch;
    batch.gather(input, result.origins, result.has_own_windows);
    if (batch.own->size() == batch.size()) return;
    batch.selected = &input.values();
    batch.rows.assign(result.origins.begin(), result.origins.end());
    if (input.rows.empty()) return;
    for (std::uint32_t& row : batch.rows) row = input.rows[row];
  }

  /// How many elements gave any output.
  static std::size_t count_fruitful(const Batch& input, std::span<const BatchCursor::Output> results) {
    if (results.size() == 1 && results.front().batch->bundled.empty()) return results.front().origins.size();
    std::vector<std::uint8_t> is_fruitful(input.size());
    for (const BatchCursor::Output& result : results) {
      for (const std::uint32_t origin : result.origins) is_fruitful[origin] = 1;
    }
    return std::ranges::count(is_fruitful, 1);
  }

  /// The scratch space of each slot, and within that of each output.
  std::vector<std::vector<BatchCursor::Output>> results_;
  Transform transform_;
};

}  // namespace

std::unique_ptr<Node> make_transform_node(Transform transform) {
  return std::make_unique<TransformNode>(std::move(transform));
}

}  // namespace tidemark::detail
