#include "time/output_watermark.hpp"

#include <algorithm>

#include "tidemark/detail/assert.hpp"
#include "time/order.hpp"

namespace tidemark::detail {

void OutputWatermark::hold(std::size_t shard, std::span<const HoldChange> changes,
                           std::span<Timestamp> line) {
  TIDEMARK_ASSERT(std::ranges::is_sorted(changes, {}, &HoldChange::step));
  Timestamp& held = holds_[shard];
  if (changes.empty() && held >= line.back()) return;
  auto change = changes.begin();
  for (std::size_t step = 0; step + 1 < line.size(); ++step) {
    for (; change != changes.end() && change->step == step; ++change) held = change->time;
    line[step + 1] = earlier(line[step + 1], held);
  }
  // A round with no step can still bring news of holds that were restored.
  if (!changes.empty()) held = changes.back().time;
}

void OutputWatermark::finish(std::span<Timestamp> line) {
  line.front() = reached_;
  // A copy, since to the compiler any store of a time might change the member.
  Timestamp reached = reached_;
  for (Timestamp& watermark : line) watermark = reached = later(reached, watermark);
  reached_ = reached;
}

void OutputWatermark::finish_all_but_last(std::span<Timestamp> line) {
  finish(line.first(line.size() - 1));
  line.back() = later(line.back(), reached_);
}

}  // namespace tidemark::detail
