#include "graph/batch_assembler.hpp"

#include <boost/iterator/counting_iterator.hpp>

#include <algorithm>

namespace tidemark::detail {
namespace {

using CountingIterator = boost::counting_iterator<std::uint32_t, std::random_access_iterator_tag>;

bool has_only_kept_records(const Entries& entries) {
  return entries.kinds.empty() && entries.bundled.empty();
}

void assemble_plain(const ItemTracker::Range& range, Batch& batch) {
  const auto times = std::span{range.chunk->entries.times}.subspan(range.first_in_chunk, range.count);
  batch.times.assign(times.begin(), times.end());
  batch.moments.resize(range.count);
  for (std::uint32_t step = range.first_step; Moment & moment : batch.moments)
    moment = {step++, Phase::record};
  batch.items.assign(CountingIterator{range.first_item}, CountingIterator{range.first_item + range.count});
  batch.selected = range.chunk->values.get();
  if (range.first_in_chunk > 0)
    batch.rows.assign(CountingIterator{range.first_in_chunk},
                      CountingIterator{range.first_in_chunk + range.count});
}

/// A filter keeps records in no pattern, so to save a branch each is written, and only those that are kept
/// are counted.
void assemble_filtered(const ItemTracker::Range range, Batch& batch) {
  const Entries& entries = range.chunk->entries;
  std::vector<std::uint32_t>& rows = batch.rows;
  rows.resize(range.count);
  std::size_t count = 0;
  for (std::uint32_t i = 0; i < range.count; ++i) {
    rows[count] = i;
    count += entries.kinds[range.first_in_chunk + i] == Entry::Kind::record ? 1 : 0;
  }
  rows.resize(count);
  if (count == 0) return;
  batch.selected = range.chunk->values.get();
  batch.times.resize(count);
  batch.moments.resize(count);
  const std::span<std::uint32_t> items = batch.items.dense(count);
  for (std::size_t element = 0; element < count; ++element) {
    const std::uint32_t i = rows[element];
    batch.times[element] = entries.times[range.first_in_chunk + i];
    batch.moments[element] = {range.first_step + i, Phase::record};
    items[element] = range.first_item + i;
    rows[element] = static_cast<std::uint32_t>(entries.row(range.first_in_chunk + i));
  }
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
