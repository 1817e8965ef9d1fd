#include <utility>

#include "tidemark/io/detail/unnester.hpp"
#include "tidemark/sources/detail/block_source.hpp"

namespace tidemark::sources {

using detail::BlockSource;
using detail::BlockSplit;
using detail::BlockSplits;
using detail::SplitWrapper;
using io::detail::Block;
using io::detail::BlockWrapper;
using io::detail::from_saved;
using io::detail::Items;
using io::detail::PolledBlock;
using io::detail::Tag;
using io::detail::to_saved;
using io::detail::Unnester;

namespace {

class UnnestedBlock final : public BlockWrapper {
 public:
  UnnestedBlock(std::unique_ptr<Block> block, const Unnester& unnester)
      : BlockWrapper(std::move(block)), unnester_(unnester) {}

  void decode(Records<Row>& records) override {
    Items items;
    decode_items(records, items);
  }

  void decode_items(Records<Row>& records, Items& items) override {
    unnester_.expand(
        [this](Records<Row>& envelopes, Items& within) { block_->decode_items(envelopes, within); }, records,
        items);
  }

  std::string bookmark(std::size_t item) const override { return block_->bookmark(item); }
  void processed(std::size_t count) override { block_->processed(count); }

 private:
  const Unnester& unnester_;
};

class UnnestedSplit final : public SplitWrapper<BlockSplit, BlockSplit> {
 public:
  UnnestedSplit(std::unique_ptr<BlockSplit> split, const Unnester& unnester)
      : SplitWrapper(std::move(split)), unnester_(unnester) {}

  PolledBlock poll(const PollRequest& request) override {
    PolledBlock polled = split_->poll(request);
    if (polled.block) polled.block = std::make_unique<UnnestedBlock>(std::move(polled.block), unnester_);
    return polled;
  }

 private:
  const Unnester& unnester_;
};

class UnnestedSource final : public BlockSource {
 public:
  UnnestedSource(const std::vector<Field>& fields, const std::string& path, const auto& open)
      : unnester_(fields, path, Unnester::file_fields), source_(open(unnester_.envelope_fields())) {}

  BlockSplits open(const Notify& notify) override { return unnest(source_->open(notify)); }
  BlockSplits discover(const std::function<void()>& wake) override { return unnest(source_->discover(wake)); }

  SourceTraits traits() const override { return source_->traits(); }
  std::optional<ReadProgress> progress() const override { return source_->progress(); }
  std::string save() const override { return to_saved(tag, Saved{source_->save(), unnester_.save()}); }

  void restore(std::string_view saved) override {
    const auto [of_source, of_unnester] = from_saved<Saved>(tag, saved).value_or(Saved{});
    source_->restore(of_source);
    unnester_.restore(of_unnester);
  }

  void start_over(std::string_view saved) override {
    source_->start_over(from_saved<Saved>(tag, saved).value_or(Saved{}).first);
  }
  void expect_more() override { source_->expect_more(); }
  void close() noexcept override { source_->close(); }

  void finish() override {
    source_->finish();
    unnester_.finish();
  }

 private:
  static constexpr Tag tag{"unnested source"};
  using Saved = std::pair<std::string, std::string>;

  [[nodiscard]] BlockSplits unnest(BlockSplits splits) const {
    for (auto& split : splits) split = std::make_unique<UnnestedSplit>(std::move(split), unnester_);
    return splits;
  }

  Unnester unnester_;
  std::unique_ptr<BlockSource> source_;
};

}  // namespace

std::unique_ptr<BlockSource> detail::unnested(
    const std::vector<Field>& fields, const FormatOptions& options,
    const std::function<std::unique_ptr<BlockSource>(const std::vector<Field>&)>& open) {
  return options.unnest.empty() ? open(fields)
                                : std::make_unique<UnnestedSource>(fields, options.unnest, open);
}

}  // namespace tidemark::sources
