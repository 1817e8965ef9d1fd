#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "runtime/inputs.hpp"
#include "runtime/lookup_timing.hpp"
#include "runtime/quiet_feeds.hpp"

namespace tidemark::detail {

/// Keeps the feeds of a lookup's records out of the merge while its table must go first.
///
/// - At the start of a run, a table that is a batch or a topic is read to its end, or until it has no more
/// for
///   now. A table is often loaded in the order of its keys, and its watermark then says little of what is
///   left.
/// - While a quiet table is not yet idle and many records wait for it, the rest stay in their source.
class TableGate {
 public:
  TableGate(const Graph& graph, const Inputs& inputs, SplitMerge& merge, const QuietFeeds& quiet);

  /// Sets the feed aside if it has to wait, and returns whether it did.
  bool hold(std::size_t feed);

  /// Brings back the feeds that no longer have to, and returns whether there were any.
  bool review();

  [[nodiscard]] bool holds_any() const { return !held_.empty(); }
  [[nodiscard]] bool is_table(std::size_t source) const { return all_tables_.contains(source); }

 private:
  /// What a source of records may have to wait for.
  struct Table {
    std::size_t source;
    const LookupTiming* lookup;
  };

  [[nodiscard]] bool must_wait(std::size_t feed) const;
  [[nodiscard]] bool is_quiet_before(std::size_t source, std::size_t feed) const;
  [[nodiscard]] bool has_caught_up(std::size_t source) const;

  const Inputs& inputs_;
  SplitMerge& merge_;
  const QuietFeeds& quiet_;
  Timestamp started_ = system_time();
  std::vector<std::vector<Table>> tables_;  ///< By source.
  std::set<std::size_t> all_tables_;
  std::set<std::size_t> loading_;  ///< The sources that go first.
  std::set<std::size_t> drained_;  ///< The feeds that have once had nothing to read.
  std::vector<std::size_t> held_;
};

}  // namespace tidemark::detail
