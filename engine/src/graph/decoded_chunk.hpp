#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>

#include "tidemark/source.hpp"
#include "time/bulk_merge.hpp"
#include "time/clock_history.hpp"

namespace tidemark::detail {

/// A chunk, its records, and how far the merge has taken them. Rounds read the first three members, which do
/// not change once the merge has it.
struct DecodedChunk {
  std::unique_ptr<ChunkBase> chunk;
  std::unique_ptr<Column> values;
  Entries entries;
  std::exception_ptr error;           ///< If reading failed, the chunk has only this.
  ClockHistory history_before;        ///< The split's history before the chunk's first item.
  ClockHistory history_after;         ///< The split's history after the chunk's last item.
  std::optional<std::size_t> worker;  ///< The worker that decoded the chunk.

  std::size_t next_item = 0;
  std::size_t next_event = 0;
  /// All items from `next_item` up to this one are known to be good records.
  std::size_t records_end = 0;
  /// The chunk's index among those of the round that last took from it.
  std::size_t index_in_round = 0;

  /// Empties the chunk, but keeps its buffers.
  void clear();

  [[nodiscard]] bool is_taken() const { return next_item == entries.size(); }
  [[nodiscard]] std::optional<Entry> next() const {
    return is_taken() ? std::nullopt : std::optional{entries[next_item]};
  }

  /// The next items, for as long as a `BulkMerge` can take them.
  [[nodiscard]] BulkMerge::Records plain_records();

  /// The first item that is a good record, and no stray.
  [[nodiscard]] std::optional<std::size_t> first_record() const;

  /// The split's history up to `next_item`.
  [[nodiscard]] ClockHistory history() const;
};

}  // namespace tidemark::detail
