#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/decoded_chunk.hpp"
#include "tidemark/detail/stamps.hpp"
#include "tidemark/summary.hpp"

namespace tidemark::detail {

/// The item of a chunk that an element came from, or nothing for an element that a step made.
struct ItemOrigin {
  const ChunkBase* chunk = nullptr;
  std::size_t item = 0;

  [[nodiscard]] Place place() const { return chunk == nullptr ? Place{} : chunk->place(item); }
  [[nodiscard]] std::string bytes() const { return chunk == nullptr ? std::string{} : chunk->bytes(item); }
  [[nodiscard]] std::string headers() const {
    return chunk == nullptr ? std::string{} : chunk->headers(item);
  }
};

/// Knows where each of a round's items came from, and what became of it: accepted, late, or else filtered.
class ItemTracker {
 public:
  /// Items of the round that follow each other in a chunk too. The chunk outlives the round.
  struct Range {
    /// The chunk is null for records that were read on another machine.
    const DecodedChunk* chunk = nullptr;
    std::uint32_t source = 0;  ///< The index of the source's node.
    std::uint32_t first_in_chunk = 0;
    std::uint32_t first_step = 0;
    std::uint32_t first_item = 0;
    std::uint32_t count = 0;
  };

  void add(const DecodedChunk* chunk, std::size_t source, std::size_t first_in_chunk,
           std::uint32_t first_step, std::size_t count) {
    ranges_.emplace_back(chunk, static_cast<std::uint32_t>(source),
                         static_cast<std::uint32_t>(first_in_chunk), first_step, size_,
                         static_cast<std::uint32_t>(count));
    size_ += static_cast<std::uint32_t>(count);
  }

  /// Makes room for the fates, once all items have been added.
  void finish_adding() {
    taken_.resize(size_);
    late_.resize(size_);
  }
  void clear();

  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] std::span<const Range> ranges() const { return ranges_; }
  [[nodiscard]] const Range& range_of(std::uint32_t item) const;

  /// Where an item came from. The result is empty for `no_item`.
  [[nodiscard]] ItemOrigin origin(std::uint32_t item) const;
  [[nodiscard]] Place place(std::uint32_t item) const { return origin(item).place(); }

  /// These record an item's fate. Branches of the graph call them from several threads at once.
  void mark_taken(std::uint32_t item) { mark(taken_, item); }
  void mark_taken(const Stamps& elements, std::size_t first, std::size_t end);
  void mark_late(std::uint32_t item) {
    std::atomic_ref{item == no_item ? late_results_ : late_marks_}.fetch_add(1, std::memory_order_relaxed);
    mark(late_, item);
  }

  /// Whether a step has taken the item or found it late. Ask only when no step is at work on the round.
  [[nodiscard]] bool has_fate(std::uint32_t item) const { return taken_[item] != 0 || late_[item] != 0; }

  /// Adds to `accepted`, `late` and `late_in_branches`.
  void count_fates(RunSummary& summary) const;

 private:
  using Marks = std::vector<std::uint8_t>;

  static void mark(std::span<std::uint8_t> marks, std::uint32_t item) {
    if (item != no_item) std::atomic_ref{marks[item]}.store(1, std::memory_order_relaxed);
  }

  std::uint32_t size_ = 0;
  std::uint32_t late_marks_ = 0;
  std::uint32_t late_results_ = 0;
  std::vector<Range> ranges_;
  Marks taken_;
  Marks late_;
};

}  // namespace tidemark::detail
