#pragma once

#include <memory>
#include <utility>

#include "tidemark/detail/assert.hpp"
#include "tidemark/io/message.hpp"
#include "tidemark/sources/detail/block_source.hpp"

namespace tidemark::sources::detail {

/// Consecutive entries of a recording. Its items are events as well as records.
class ReplayBlock : public io::detail::Block, public MessageChunk {};

template <class T, class Fill>
class ReplayChunk final : public BlockChunk<T, Fill>, public MessageChunk {
 public:
  using BlockChunk<T, Fill>::BlockChunk;

  Message message(std::size_t item) const override {
    return tidemark::detail::downcast<ReplayBlock>(*this->block_).message(this->items_.record_of(item));
  }
  std::string headers(std::size_t item) const override { return std::string(message(item).headers.bytes()); }
};

/// As `typed_source`, for a source of `ReplayBlock`s.
template <class T, class Fill>
[[nodiscard]] std::unique_ptr<Source<T>> replay_source(std::unique_ptr<BlockSource> source, Fill fill) {
  return std::make_unique<TypedSource<T, Fill, ReplayChunk<T, Fill>>>(std::move(source), std::move(fill));
}

}  // namespace tidemark::sources::detail
