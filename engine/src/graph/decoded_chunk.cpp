#include "graph/decoded_chunk.hpp"

#include <algorithm>

namespace tidemark::detail {

void DecodedChunk::clear() {
  values->clear();
  entries.clear();
  *this = {.values = std::move(values), .entries = std::move(entries), .worker = worker};
}

BulkMerge::Records DecodedChunk::plain_records() {
  if (!entries.bundled.empty() || !entries.strays.empty()) return {};
  if (records_end <= next_item) {
    const std::span<const Entry::Kind> kinds = entries.kinds.stored();
    records_end = next_item;
    while (records_end < kinds.size() && kinds[records_end] <= Entry::Kind::filtered) ++records_end;
    if (records_end >= kinds.size()) records_end = entries.size();
  }
  const std::span<const Timestamp> arrivals = entries.arrivals.stored();
  TIDEMARK_ASSERT(arrivals.empty() || arrivals.size() == entries.size());
  return {std::span{entries.times}.subspan(next_item, records_end - next_item),
          arrivals.empty() ? nullptr : arrivals.data() + next_item};
}

std::optional<std::size_t> DecodedChunk::first_record() const {
  for (std::size_t item = 0; item < entries.size(); ++item) {
    if (const Entry entry = entries[item]; entry.is_record() && !entry.stray) return item;
  }
  return std::nullopt;
}

ClockHistory DecodedChunk::history() const {
  if (is_taken()) return history_after;
  ClockHistory so_far = history_before;
  for (std::size_t item = 0; item < next_item; ++item) so_far.add(entries[item]);
  return so_far;
}

}  // namespace tidemark::detail
