#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/feed.hpp"
#include "time/split_merge.hpp"

namespace tidemark::detail {

/// Writes the merge's steps into a round. This is the only work on each record that no two threads can share.
class RoundBuilder {
 public:
  /// `sources` are in the merge's order.
  RoundBuilder(SplitMerge& merge, std::vector<const SourceNode*> sources, std::size_t max_steps)
      : merge_(merge), sources_(std::move(sources)), max_steps_(max_steps) {}

  void begin(Round& round);
  [[nodiscard]] bool is_open() const { return round_ != nullptr; }
  [[nodiscard]] bool is_empty() const { return round_->steps() == 0; }
  [[nodiscard]] bool is_full() const { return round_->steps() >= max_steps_; }

  /// Takes a split's items for as long as it is the one to read. At a bad record that stops the run it throws
  /// `BadInput`, and the round has all that came before.
  void take(std::size_t split, const std::shared_ptr<DecodedChunk>& chunk);

  /// A step without a record, after which a source's watermark is as the merge now has it.
  void add_step(std::size_t source);

  /// Makes an empty round one of a stage's flush.
  void add_flush(const Node& stage);

  void finish();

 private:
  std::vector<Timestamp>& line_up_to_date(std::size_t source);
  void take_bad(const SourceNode& source, DecodedChunk& chunk, Envelope envelope);

  SplitMerge& merge_;
  std::vector<const SourceNode*> sources_;
  std::size_t max_steps_;
  Round* round_ = nullptr;
  std::uint64_t steps_so_far_ = 0;
  Duration largest_leap_{};
};

}  // namespace tidemark::detail
