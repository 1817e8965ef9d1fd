#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/source.hpp"

namespace tidemark::io::detail {

/// A `Split` before the record type is known.
class BlockSplit : public SplitBase {
 public:
  virtual PolledBlock poll(const PollRequest& request) = 0;
};

/// A `Source` before the record type is known.
class BlockSource : public SourceBase {
 public:
  virtual std::vector<std::unique_ptr<BlockSplit>> open(const Notify& notify) = 0;
};

/// Gives blocks their type: `fill(Block&, T&)` decodes a block's current record.
template <class T, class Fill>
class TypedSource final : public Source<T> {
 public:
  TypedSource(std::unique_ptr<BlockSource> source, Fill fill)
      : source_(std::move(source)), fill_(std::move(fill)) {}

  std::vector<std::unique_ptr<Split<T>>> open(const Notify& notify) override {
    std::vector<std::unique_ptr<Split<T>>> splits;
    for (auto& split : source_->open(notify))
      splits.push_back(std::make_unique<TypedSplit>(std::move(split), fill_));
    return splits;
  }

  void finish() override { source_->finish(); }

 private:
  class TypedChunk final : public Chunk<T> {
   public:
    TypedChunk(std::unique_ptr<Block> block, const Fill& fill) : block_(std::move(block)), fill_(fill) {}

    void decode(Records<T>& records) override {
      while (block_->next()) records.build([&](T& value) { fill_(*block_, value); });
    }

    Place place(std::size_t item) const override { return block_->place(item); }
    std::string bytes(std::size_t item) const override { return block_->bytes(item); }
    Position position_after(std::size_t item) const override { return block_->position_after(item); }

   private:
    std::unique_ptr<Block> block_;
    const Fill& fill_;
  };

  class TypedSplit final : public Split<T> {
   public:
    TypedSplit(std::unique_ptr<BlockSplit> split, const Fill& fill) : split_(std::move(split)), fill_(fill) {}

    Polled<T> poll(const PollRequest& request) override {
      PolledBlock polled = split_->poll(request);
      if (!polled.block) return {.chunk = nullptr, .ended = polled.ended};
      return {.chunk = std::make_unique<TypedChunk>(std::move(polled.block), fill_)};
    }

    bool seek(Position position) override { return split_->seek(position); }

   private:
    std::unique_ptr<BlockSplit> split_;
    const Fill& fill_;
  };

  std::unique_ptr<BlockSource> source_;
  Fill fill_;
};

template <class T, class Fill>
[[nodiscard]] std::unique_ptr<Source<T>> typed_source(std::unique_ptr<BlockSource> source, Fill fill) {
  return std::make_unique<TypedSource<T, Fill>>(std::move(source), std::move(fill));
}

}  // namespace tidemark::io::detail
