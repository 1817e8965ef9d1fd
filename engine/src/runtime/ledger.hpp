#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/decoded_chunk.hpp"
#include "tidemark/detail/stamps.hpp"
#include "tidemark/summary.hpp"

namespace tidemark::detail {

/// An item of a chunk, or nothing for an element that a step made.
struct Origin {
  const ChunkBase* chunk = nullptr;
  std::size_t item = 0;

  [[nodiscard]] Place place() const { return chunk == nullptr ? Place{} : chunk->place(item); }
  [[nodiscard]] std::string bytes() const { return chunk == nullptr ? std::string{} : chunk->bytes(item); }
  [[nodiscard]] std::string headers() const {
    return chunk == nullptr ? std::string{} : chunk->headers(item);
  }
};

/// Where each of a round's items came from, and what became of it.
class Ledger {
 public:
  /// Items of the round that follow each other in a chunk too. The chunk outlives the round.
  struct Run {
    const DecodedChunk* chunk = nullptr;  ///< Null for records that were read on another machine.
    std::uint32_t source = 0;             ///< Its node.
    std::uint32_t first_in_chunk = 0;
    std::uint32_t first_step = 0;
    std::uint32_t first_item = 0;
    std::uint32_t count = 0;
  };

  void add(const DecodedChunk* chunk, std::size_t source, std::size_t first_in_chunk,
           std::uint32_t first_step, std::size_t count) {
    runs_.emplace_back(chunk, static_cast<std::uint32_t>(source), static_cast<std::uint32_t>(first_in_chunk),
                       first_step, size_, static_cast<std::uint32_t>(count));
    size_ += static_cast<std::uint32_t>(count);
  }

  /// Call it when all items have been added.
  void seal() {
    taken_.resize(size_);
    late_.resize(size_);
  }
  void clear();

  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] std::span<const Run> runs() const { return runs_; }
  [[nodiscard]] const Run& run_of(std::uint32_t item) const;

  /// Empty for `no_item`.
  [[nodiscard]] Origin origin(std::uint32_t item) const;
  [[nodiscard]] Place place(std::uint32_t item) const { return origin(item).place(); }

  /// Branches of the graph call these from several threads at once.
  void mark_taken(std::uint32_t item) { mark(taken_, item); }
  void mark_taken(const Stamps& elements, std::size_t first, std::size_t end);
  void mark_late(std::uint32_t item) {
    std::atomic_ref{item == no_item ? late_results_ : late_marks_}.fetch_add(1, std::memory_order_relaxed);
    mark(late_, item);
  }

  /// Ask only when no step is at work on the round.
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
  std::vector<Run> runs_;
  Marks taken_;
  Marks late_;
};

}  // namespace tidemark::detail
