#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "graph/lookup_timing.hpp"
#include "runtime/idleness_detector.hpp"
#include "runtime/input_set.hpp"

namespace tidemark::detail {

/// Keeps the fetchers of a lookup's records out of the merge while its table must go first.
///
/// - At the start of a run, a table that is a batch or a topic is read to its end, or until it has no more
///   for now. A table is often loaded in the order of its keys, and its watermark then says little of what
///   is left.
/// - While a quiet table is not yet idle and many records wait for it, the rest stay in their source.
class TableGate {
 public:
  TableGate(const Graph& graph, const InputSet& inputs, SplitMerge& merge, const IdlenessDetector& idleness,
            Timestamp started);

  /// Sets the fetcher aside if it has to wait, and returns whether it did.
  bool hold(std::size_t fetcher);

  /// Brings back the fetchers that no longer have to wait, and returns whether there were any.
  bool review();

  [[nodiscard]] bool holds_any() const { return !held_.empty(); }
  [[nodiscard]] bool is_table(std::size_t source) const { return all_tables_.contains(source); }

 private:
  /// What a source of records may have to wait for.
  struct Table {
    std::size_t source;
    const LookupTiming* lookup;
  };

  [[nodiscard]] bool must_wait(std::size_t fetcher) const;
  [[nodiscard]] bool is_quiet_before(std::size_t source, std::size_t fetcher) const;
  [[nodiscard]] bool has_caught_up(std::size_t source) const;

  const InputSet& inputs_;
  SplitMerge& merge_;
  const IdlenessDetector& idleness_;
  Timestamp started_;                       ///< The system's time when the run began.
  std::vector<std::vector<Table>> tables_;  ///< The tables that each source may have to wait for.
  std::set<std::size_t> all_tables_;
  std::set<std::size_t> loading_;  ///< The sources that go first.
  std::set<std::size_t> drained_;  ///< The fetchers that have once had nothing to read.
  std::vector<std::size_t> held_;
};

}  // namespace tidemark::detail
