#include "graph/batch_assembler.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "tidemark/detail/prefetch.hpp"

namespace tidemark::detail {
namespace {

bool has_only_kept_records(const Entries& entries) {
  return entries.kinds.empty() && entries.bundled.empty();
}

/// Stamps `count` elements. `record_of(element)` is the element's place in the range.
template <class RecordOf>
void stamp_all(const ItemTracker::Range range, std::size_t count, const RecordOf record_of, Batch& batch) {
  batch.selected = range.chunk->values.get();
  batch.times.resize(count);
  batch.moments.resize(count);
  const Timestamp* const read = &range.chunk->entries.times[range.first_in_chunk];
  Timestamp* const times = batch.times.data();
  Moment* const moments = batch.moments.data();
  std::uint32_t* const items = batch.items.fill(count).data();
  for (std::uint32_t element = 0; element < count; ++element) {
    const std::uint32_t record = record_of(element);
    prefetch_to_write_after(&times[element]);
    prefetch_to_write_after(&moments[element]);
    times[element] = read[record];
    moments[element] = {range.first_step + record, Phase::record};
    items[element] = range.first_item + record;
  }
}

void assemble_plain(const ItemTracker::Range& range, Batch& batch) {
  stamp_all(range, range.count, std::identity{}, batch);
  if (range.first_in_chunk == 0) return;
  batch.rows.resize(range.count);
  std::iota(batch.rows.begin(), batch.rows.end(), range.first_in_chunk);
}

/// A filter keeps records in no pattern, so to save a branch each is written, and only those that are kept
/// are counted.
void assemble_filtered(const ItemTracker::Range range, Batch& batch) {
  const Entries& entries = range.chunk->entries;
  batch.rows.resize(range.count);
  std::uint32_t* const rows = batch.rows.data();
  std::size_t count = 0;
  for (std::uint32_t record = 0; record < range.count; ++record) {
    prefetch_to_write_after(&rows[count]);
    rows[count] = record;
    count += entries.kinds[range.first_in_chunk + record] == Entry::Kind::record ? 1 : 0;
  }
  batch.rows.resize(count);
  if (count == 0) return;
  stamp_all(range, count, [rows](std::uint32_t element) { return rows[element]; }, batch);
  if (range.first_in_chunk == 0 && entries.rows.empty()) return;
  for (std::uint32_t& row : batch.rows)
    row = static_cast<std::uint32_t>(entries.row(range.first_in_chunk + row));
}

}  // namespace

void BatchAssembler::assemble(const ItemTracker& tracker, std::size_t source, Batch& batch) {
  const std::span<const ItemTracker::Range> ranges = tracker.ranges();
  if (ranges.size() == 1 && ranges.front().source == source) {
    const Entries& entries = ranges.front().chunk->entries;
    if (has_only_kept_records(entries)) return assemble_plain(ranges.front(), batch);
    if (entries.bundled.empty()) return assemble_filtered(ranges.front(), batch);
  }

  picks_.clear();
  for (const ItemTracker::Range& range : ranges) {
    if (range.source != source) continue;
    const Entries& entries = range.chunk->entries;
    std::uint32_t steps = range.first_step;
    for (std::uint32_t i = 0; i < range.count; ++i) {
      const std::size_t item = range.first_in_chunk + i;
      steps += entries.bundled[item] == 0 ? 1 : 0;
      if (entries.kinds[item] != Entry::Kind::record) continue;
      const Moment moment{steps - 1, Phase::record};
      const std::size_t element = batch.size();
      if (element > 0 && batch.moments.back() == moment)
        batch.bundled.set(element, batch.bundled[element - 1] + 1);
      batch.times.push_back(entries.times[item]);
      batch.moments.push_back(moment);
      batch.items.set(element, range.first_item + i);
      picks_.emplace_back(range.chunk->values.get(), entries.row(item));
    }
  }
  if (picks_.empty()) return;
  const Column* const first = picks_.front().column;
  if (std::ranges::any_of(picks_, [first](const Column::Pick& pick) { return pick.column != first; }))
    return batch.own->move_picked(picks_);
  batch.selected = first;
  for (const Column::Pick& pick : picks_) batch.rows.push_back(static_cast<std::uint32_t>(pick.row));
}

}  // namespace tidemark::detail
