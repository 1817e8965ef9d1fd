#include "time/output_watermark.hpp"

#include <algorithm>

#include "tidemark/detail/assert.hpp"
#include "time/arithmetic.hpp"

namespace tidemark::detail {

void OutputWatermark::hold(std::size_t shard, std::span<const HoldChange> changes,
                           std::span<Timestamp> watermarks) {
  TIDEMARK_ASSERT(std::ranges::is_sorted(changes, {}, &HoldChange::step));
  Timestamp& held = holds_[shard];
  if (changes.empty() && held >= watermarks.back()) return;
  auto change = changes.begin();
  for (std::size_t step = 0; step + 1 < watermarks.size(); ++step) {
    for (; change != changes.end() && change->step == step; ++change) held = change->time;
    watermarks[step + 1] = earlier(watermarks[step + 1], held);
  }
  // A round with no step can still report holds that were restored.
  if (!changes.empty()) held = changes.back().time;
}

void OutputWatermark::finish(std::span<Timestamp> watermarks) {
  watermarks.front() = reached_;
  // The loop works on a copy, because the compiler must assume that any store of a time changes the member.
  Timestamp reached = reached_;
  for (Timestamp& watermark : watermarks) watermark = reached = later(reached, watermark);
  reached_ = reached;
}

void OutputWatermark::finish_all_but_last(std::span<Timestamp> watermarks) {
  finish(watermarks.first(watermarks.size() - 1));
  watermarks.back() = later(watermarks.back(), reached_);
}

}  // namespace tidemark::detail
