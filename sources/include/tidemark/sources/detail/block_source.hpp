#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/detail/capabilities.hpp"
#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/io/detail/saved.hpp"
#include "tidemark/source.hpp"
#include "tidemark/sources/detail/fill.hpp"
#include "tidemark/sources/detail/split_wrapper.hpp"

namespace tidemark::sources::detail {

/// A `Split` before the record type is known.
class BlockSplit : public SplitBase {
 public:
  virtual io::detail::PolledBlock poll(const PollRequest& request) = 0;
};

using BlockSplits = std::vector<std::unique_ptr<BlockSplit>>;

/// A `Source` before the record type is known.
class BlockSource : public SourceBase, public tidemark::detail::Resettable {
 public:
  void start_over(std::string_view /*saved*/) override {}
  virtual BlockSplits open(const Notify& notify) = 0;
  virtual BlockSplits discover(const std::function<void()>& /*wake*/) { return {}; }
};

/// Applies `FormatOptions::unnest`, if it is set. `open` makes the source, given the fields that it is to
/// decode.
[[nodiscard]] std::unique_ptr<BlockSource> unnested(
    const std::vector<Field>& fields, const FormatOptions& options,
    const std::function<std::unique_ptr<BlockSource>(const std::vector<Field>&)>& open);

template <class T, class Fill>
class BlockChunk : public Chunk<T>, public io::detail::FileChunk, public io::detail::Itemized {
 public:
  BlockChunk(std::unique_ptr<io::detail::Block> block, const Fill& fill)
      : block_(std::move(block)), fill_(fill) {}

  void decode(Records<T>& records) override {
    fill_([this](Records<Row>& rows) { block_->decode_items(rows, items_); }, records);
  }

  Place place(std::size_t item) const override { return block_->place(items_.record_of(item)); }
  std::string bytes(std::size_t item) const override {
    return items_.part(item) ? items_.text_of(item) : block_->bytes(items_.record_of(item));
  }
  Position position_after(std::size_t item) const override {
    return block_->position_after(items_.record_of(item));
  }
  std::string bookmark(std::size_t item) const override { return block_->bookmark(items_.record_of(item)); }
  std::optional<io::detail::FileRecord> file_record(std::size_t item) const override {
    return block_->file_record(items_.record_of(item));
  }
  void processed(std::size_t count) override { block_->processed(items_.record_of(count - 1) + 1); }

 protected:
  std::unique_ptr<io::detail::Block> block_;
  const Fill& fill_;
};

/// Gives blocks their type.
template <class T, class Fill, class TypedChunk = BlockChunk<T, Fill>>
class TypedSource final : public Source<T>, public tidemark::detail::Resettable {
 public:
  TypedSource(std::unique_ptr<BlockSource> source, Fill fill)
      : source_(std::move(source)), fill_(std::move(fill)) {}

  SourceTraits traits() const override { return source_->traits(); }
  std::optional<ReadProgress> progress() const override { return source_->progress(); }

  std::vector<std::unique_ptr<Split<T>>> open(const Notify& notify) override {
    return typed(source_->open(notify));
  }

  std::vector<std::unique_ptr<Split<T>>> discover(const std::function<void()>& wake) override {
    return typed(source_->discover(wake));
  }

  std::string save() const override {
    return io::detail::to_saved(tag, Saved{source_->save(), fill_.save()});
  }

  void restore(std::string_view saved) override {
    const auto [of_source, of_fill] = io::detail::from_saved<Saved>(tag, saved).value_or(Saved{});
    source_->restore(of_source);
    fill_.restore(of_fill);
  }

  void start_over(std::string_view saved) override {
    source_->start_over(io::detail::from_saved<Saved>(tag, saved).value_or(Saved{}).first);
  }

  void expect_more() override { source_->expect_more(); }
  void finish() override { source_->finish(); }
  void close() noexcept override { source_->close(); }

 private:
  static constexpr io::detail::Tag tag{"block source"};
  using Saved = std::pair<std::string, std::string>;

  class TypedSplit final : public SplitWrapper<Split<T>, BlockSplit> {
   public:
    TypedSplit(std::unique_ptr<BlockSplit> split, const Fill& fill)
        : SplitWrapper<Split<T>, BlockSplit>(std::move(split)), fill_(fill) {}

    Polled<T> poll(const PollRequest& request) override {
      io::detail::PolledBlock polled = this->split_->poll(request);
      if (!polled.block) return {.chunk = nullptr, .ended = polled.ended, .backlog = polled.backlog};
      return {.chunk = std::make_unique<TypedChunk>(std::move(polled.block), fill_)};
    }

   private:
    const Fill& fill_;
  };

  std::vector<std::unique_ptr<Split<T>>> typed(BlockSplits untyped) const {
    std::vector<std::unique_ptr<Split<T>>> splits;
    for (auto& split : untyped) splits.push_back(std::make_unique<TypedSplit>(std::move(split), fill_));
    return splits;
  }

  std::unique_ptr<BlockSource> source_;
  Fill fill_;
};

template <class T, class Fill>
[[nodiscard]] std::unique_ptr<Source<T>> typed_source(std::unique_ptr<BlockSource> source, Fill fill) {
  return std::make_unique<TypedSource<T, Fill>>(std::move(source), std::move(fill));
}

}  // namespace tidemark::sources::detail
