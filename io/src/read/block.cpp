#include "read/block.hpp"

#include <cstdint>
#include <utility>
#include <vector>

namespace tidemark::io::detail {
namespace {

class LayoutBlock final : public Block {
 public:
  LayoutBlock(std::shared_ptr<const Origin> origin, std::shared_ptr<const char> bytes, Cut cut,
              Position start)
      : origin_(std::move(origin)), bytes_(std::move(bytes)), cut_(cut), start_(start) {}

  bool next() override {
    if (used_ == 0) {
      decoder_ = origin_->layout->decoder();
      items_.reserve(cut_.records);
    }
    while (const auto extent = origin_->layout->find({bytes_.get() + used_, cut_.size - used_}, true)) {
      const auto line = static_cast<std::uint32_t>(lines_ + extent.lines_before);
      used_ += static_cast<std::uint32_t>(extent.size);
      lines_ += static_cast<std::uint32_t>(extent.lines);
      if (extent.blank) continue;
      items_.push_back({static_cast<std::uint32_t>(extent.record.data() - bytes_.get()),
                        static_cast<std::uint32_t>(extent.record.size()), line, used_, lines_});
      return true;
    }
    decoder_.reset();
    return false;
  }

  void decode(Row& row) override {
    const Projection& projection = *origin_->projection;
    row.resize(projection.size);
    decoder_->decode(record(items_.back()), row);
    if (projection.file) row[*projection.file] = Value::text(origin_->name);
    if (projection.line_number) row[*projection.line_number] = Value::integer(line_number(items_.back()));
    projection.fill_repeats(row);
  }

  Place place(std::size_t item) const override {
    return {origin_->name, "line", line_number(items_.at(item))};
  }
  std::string bytes(std::size_t item) const override { return std::string(record(items_.at(item))); }

  Position position_after(std::size_t item) const override {
    return {start_.offset + items_.at(item).used_after, start_.count + items_.at(item).lines_after};
  }

 private:
  /// Counted from the block's start.
  struct Item {
    std::uint32_t begin;
    std::uint32_t size;
    std::uint32_t lines_before;
    std::uint32_t used_after;
    std::uint32_t lines_after;
  };

  std::string_view record(const Item& item) const { return {bytes_.get() + item.begin, item.size}; }
  std::int64_t line_number(const Item& item) const { return start_.count + item.lines_before + 1; }

  std::shared_ptr<const Origin> origin_;
  std::shared_ptr<const char> bytes_;
  Cut cut_;
  Position start_;
  std::unique_ptr<RecordDecoder> decoder_;
  std::vector<Item> items_;
  std::uint32_t used_ = 0;
  std::uint32_t lines_ = 0;
};

}  // namespace

std::unique_ptr<Block> make_block(std::shared_ptr<const Origin> origin, std::shared_ptr<const char> bytes,
                                  Cut cut, Position start) {
  return std::make_unique<LayoutBlock>(std::move(origin), std::move(bytes), cut, start);
}

}  // namespace tidemark::io::detail
