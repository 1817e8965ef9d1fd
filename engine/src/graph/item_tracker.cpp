#include "graph/item_tracker.hpp"

#include <algorithm>
#include <cstring>

namespace tidemark::detail {

void ItemTracker::clear() {
  size_ = late_marks_ = late_results_ = 0;
  ranges_.clear();
  taken_.clear();
  late_.clear();
}

const ItemTracker::Range& ItemTracker::range_of(std::uint32_t item) const {
  TIDEMARK_ASSERT(item < size_);
  return *--std::ranges::upper_bound(ranges_, item, {}, &Range::first_item);
}

ItemOrigin ItemTracker::origin(std::uint32_t item) const {
  if (item == no_item) return {};
  const Range& range = range_of(item);
  if (range.chunk == nullptr) return {};
  return {range.chunk->chunk.get(), range.first_in_chunk + (item - range.first_item)};
}

void ItemTracker::mark_taken(const Stamps& elements, std::size_t first, std::size_t end) {
  const std::span<const std::uint32_t> items = elements.items.stored();
  const std::span<std::uint8_t> marks = taken_;
  for (end = std::min(end, items.size()); first < end; ++first) mark(marks, items[first]);
}

void ItemTracker::count_fates(RunSummary& summary) const {
  const bool are_all_taken = taken_.empty() || std::memchr(taken_.data(), 0, taken_.size()) == nullptr;
  summary.accepted += are_all_taken ? size_ : std::ranges::count(taken_, 1);
  summary.late_in_branches += late_results_;
  for (std::uint32_t item = 0; late_marks_ > 0 && item < size_; ++item) {
    if (late_[item] != 0) ++(taken_[item] != 0 ? summary.late_in_branches : summary.late);
  }
}

}  // namespace tidemark::detail
