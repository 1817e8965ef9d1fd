#include "runtime/table_gate.hpp"

#include <algorithm>

namespace tidemark::detail {
namespace {

/// Whether a table is read before its records. Files with a watermark delay have been said to be in order,
/// and a replay keeps the order of its recording.
bool is_read_first(const SourceNode& table) {
  const SourceTraits& traits = table.traits;
  return !traits.replays && (traits.endless || traits.watermark_delay || table.time_rules().is_batch());
}

}  // namespace

TableGate::TableGate(const Graph& graph, const InputSet& inputs, SplitMerge& merge,
                     const IdlenessDetector& idleness, Timestamp started)
    : inputs_(inputs),
      merge_(merge),
      idleness_(idleness),
      started_(started),
      tables_(inputs.sources().size()) {
  const std::vector<const SourceNode*>& sources = inputs.sources();
  const auto number_of = [&](std::size_t node) {
    return static_cast<std::size_t>(std::ranges::find(sources, node, &Node::index) - sources.begin());
  };
  for (const auto& node : graph.nodes()) {
    const auto* lookup = dynamic_cast<const LookupTiming*>(node.get());
    if (lookup == nullptr) continue;
    for (const std::size_t table : lookup->table_sources) {
      all_tables_.insert(number_of(table));
      for (const std::size_t records : lookup->record_sources)
        tables_[number_of(records)].push_back({number_of(table), lookup});
    }
  }
  for (const std::size_t table : all_tables_) {
    // No table waits, so that no two sources can wait for each other.
    tables_[table].clear();
    if (is_read_first(*sources[table])) loading_.insert(table);
  }
}

bool TableGate::hold(std::size_t fetcher) {
  if (!must_wait(fetcher)) return false;
  merge_.set_aside(fetcher);
  held_.push_back(fetcher);
  return true;
}

bool TableGate::review() {
  if (!loading_.empty()) {
    for (const IdlenessDetector::Quiet& quiet : idleness_.all()) {
      if (quiet.backlog == Backlog::none) drained_.insert(quiet.fetcher);
    }
    std::erase_if(loading_, [this](std::size_t source) { return has_caught_up(source); });
  }
  return std::erase_if(held_, [this](std::size_t fetcher) {
           if (must_wait(fetcher)) return false;
           merge_.bring_back(fetcher);
           return true;
         }) > 0;
}

bool TableGate::must_wait(std::size_t fetcher) const {
  return std::ranges::any_of(tables_[merge_.source_of(fetcher)], [&](const Table& table) {
    return loading_.contains(table.source) ||
           (table.lookup->is_congested() && is_quiet_before(table.source, fetcher));
  });
}

/// Whether a split of the source has nothing to read, and yet holds its watermark behind the fetcher's.
bool TableGate::is_quiet_before(std::size_t source, std::size_t fetcher) const {
  const SourceWatermark& table = merge_.watermark(source);
  const Timestamp own = merge_.watermark(merge_.source_of(fetcher)).furthest();
  return std::ranges::any_of(idleness_.all(), [&](const IdlenessDetector::Quiet& quiet) {
    const std::size_t split = merge_.split_of(quiet.fetcher);
    return merge_.source_of(quiet.fetcher) == source && table.is_active(split) && table.of(split) < own;
  });
}

bool TableGate::has_caught_up(std::size_t source) const {
  if (!inputs_.is_live(source)) return !inputs_.has_fetchers(source);
  // A busy table may never be without something to read.
  if (merge_.watermark(source).get() >= started_) return true;
  std::size_t drained = 0;
  for (const std::size_t fetcher : drained_) {
    if (merge_.source_of(fetcher) == source) ++drained;
  }
  return drained >= merge_.watermark(source).open_splits();
}

}  // namespace tidemark::detail
