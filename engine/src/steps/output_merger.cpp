#include "steps/output_merger.hpp"

#include "tidemark/detail/prefetch.hpp"
#include "time/arithmetic.hpp"

namespace tidemark::detail {
namespace {

struct EmissionOrder {
  static constexpr std::size_t levels = 5;

  [[nodiscard]] std::uint64_t word(std::uint32_t item, std::size_t level) const {
    const Emission& emission = *list[item].emission;
    if (level == 0) return emission.when.ordinal();
    if (level <= 2) return ordinal(level == 1 ? emission.fired.end : emission.fired.start);
    return emission.key_prefix[level - 3];
  }

  [[nodiscard]] bool breaks_tie(std::uint32_t a, std::uint32_t b) const {
    return list[a].key() < list[b].key();
  }

  std::span<const Emitted> list;
};

}  // namespace

void OutputMerger::collect(std::span<ShardOutput* const> outputs) {
  list_.clear();
  for (ShardOutput* output : outputs) {
    for (const Emission& emission : output->emissions) {
      // Most emissions are in another core's cache.
      prefetch_object(&emission, sizeof emission);
      list_.emplace_back(output, &emission);
    }
  }
}

void OutputMerger::sort() {
  unsorted_.swap(list_);
  list_.clear();
  for (const WordSorter::Entry& entry : sorter_.sort(unsorted_.size(), EmissionOrder{unsorted_}))
    list_.push_back(unsorted_[entry.item]);
}

[[gnu::flatten]] void OutputMerger::move_to(Batch& batch, StageProgress& progress) {
  picks_.clear();
  for (const Emitted& emitted : list_) {
    const Emission& emission = *emitted.emission;
    if (emission.fired.last() < progress.closed_before) continue;
    batch.push_back(emission.stamp, emission.when.moment, emission.item, !emission.starts_bundle);
    picks_.emplace_back(emitted.output->values.get(), emitted.row());
    progress.given_before = later(progress.given_before, emission.fired.end);
  }
  if (!picks_.empty()) batch.own->move_picked(picks_);
}

}  // namespace tidemark::detail
