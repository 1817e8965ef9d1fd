#include "runtime/intake.hpp"

#include <boost/iterator/counting_iterator.hpp>

#include <algorithm>

namespace tidemark::detail {
namespace {

using Counter = boost::counting_iterator<std::uint32_t, std::random_access_iterator_tag>;

bool has_only_kept_records(const Entries& entries) {
  return entries.kinds.empty() && entries.bundled.empty();
}

void unpack_plain(const Ledger::Run& run, Batch& batch) {
  const auto times = std::span{run.chunk->entries.times}.subspan(run.first_in_chunk, run.count);
  batch.times.assign(times.begin(), times.end());
  batch.moments.resize(run.count);
  for (std::uint32_t step = run.first_step; Moment & moment : batch.moments) moment = {step++, Phase::record};
  batch.items.assign(Counter{run.first_item}, Counter{run.first_item + run.count});
  batch.selected = run.chunk->values.get();
  if (run.first_in_chunk > 0)
    batch.rows.assign(Counter{run.first_in_chunk}, Counter{run.first_in_chunk + run.count});
}

/// A filter keeps records in no pattern, so each is written, and only those that are kept are counted.
void unpack_filtered(const Ledger::Run& run, Batch& batch) {
  const Entries& entries = run.chunk->entries;
  std::vector<std::uint32_t>& rows = batch.rows;
  rows.resize(run.count);
  std::size_t count = 0;
  for (std::uint32_t i = 0; i < run.count; ++i) {
    rows[count] = i;
    count += entries.kinds[run.first_in_chunk + i] == Entry::Kind::record ? 1 : 0;
  }
  rows.resize(count);
  if (count == 0) return;
  batch.selected = run.chunk->values.get();
  batch.times.resize(count);
  batch.moments.resize(count);
  const std::span<std::uint32_t> items = batch.items.dense(count);
  for (std::size_t element = 0; element < count; ++element) {
    const std::uint32_t i = rows[element];
    batch.times[element] = entries.times[run.first_in_chunk + i];
    batch.moments[element] = {run.first_step + i, Phase::record};
    items[element] = run.first_item + i;
    rows[element] = static_cast<std::uint32_t>(entries.row(run.first_in_chunk + i));
  }
}

}  // namespace

void Intake::unpack(const Ledger& ledger, std::size_t source, Batch& batch) {
  const std::span<const Ledger::Run> runs = ledger.runs();
  if (runs.size() == 1 && runs.front().source == source) {
    const Entries& entries = runs.front().chunk->entries;
    if (has_only_kept_records(entries)) return unpack_plain(runs.front(), batch);
    if (entries.bundled.empty()) return unpack_filtered(runs.front(), batch);
  }

  picks_.clear();
  for (const Ledger::Run& run : runs) {
    if (run.source != source) continue;
    const Entries& entries = run.chunk->entries;
    std::uint32_t steps = run.first_step;
    for (std::uint32_t i = 0; i < run.count; ++i) {
      const std::size_t item = run.first_in_chunk + i;
      steps += entries.bundled[item] == 0 ? 1 : 0;
      if (entries.kinds[item] != Entry::Kind::record) continue;
      const Moment moment{steps - 1, Phase::record};
      const std::size_t element = batch.size();
      if (element > 0 && batch.moments.back() == moment)
        batch.bundled.set(element, batch.bundled[element - 1] + 1);
      batch.times.push_back(entries.times[item]);
      batch.moments.push_back(moment);
      batch.items.set(element, run.first_item + i);
      picks_.emplace_back(run.chunk->values.get(), entries.row(item));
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
