#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "spill/external_sorter.hpp"
#include "state/spill.hpp"

namespace tidemark::detail {

/// Fires a shard's due timers a window at a time, in the order of output, so that their panes need never be
/// in memory together. It serves the end of input, and any step at which a timer storm is due.
///
/// If some keys are on disk, the due windows are taken out of their keys, sorted on disk, and put back to
/// fire.
class Closer {
 public:
  /// Lists the windows that are due at the context's moment. `spill` may be null.
  Closer(ShardContext& shard, KeyedOperator& keys, Spill* spill);

  /// The window that closes next, or null when none is left.
  [[nodiscard]] const Closing* next() const { return queue_.front(); }
  void close_next();

  /// Completes the closings that an operator which works in batches has put off.
  void finish();

 private:
  [[nodiscard]] bool is_end_of_input() const { return shard_.watermark == max_time; }
  [[nodiscard]] std::vector<Timer> due_keys();
  void sort_on_disk();
  void take_apart(StoredKey& key);
  void load_next();

  ShardContext& shard_;
  KeyedOperator& operator_;
  Spill* spill_;
  bool puts_off_ = operator_.works_in_batches();
  ClosingQueue queue_;
  std::optional<ExternalSorter> sorter_;
  std::size_t untrimmed_ = 0;
  Encoder order_;
  Encoder payload_;
};

}  // namespace tidemark::detail
