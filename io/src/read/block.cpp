#include "read/block.hpp"

#include <cstdint>
#include <utility>
#include <vector>

namespace tidemark::io::detail {
namespace {

static_assert(file_record_padding >= record_padding);

inline void decode_record(const Origin& origin, RecordDecoder& decoder, std::string_view bytes,
                          std::int64_t line, Row& row) {
  const Projection& projection = *origin.projection;
  row.resize(projection.size);
  decoder.decode(bytes, row);
  if (projection.file) row[*projection.file] = Value::text(origin.name);
  if (projection.line_number) row[*projection.line_number] = Value::integer(line);
  projection.fill_repeats(row);
}

class LayoutDecoder final : public FileDecoder {
 public:
  explicit LayoutDecoder(std::shared_ptr<const Origin> origin) : origin_(std::move(origin)) {}

  void decode(const FileRecord& record, Row& row) override {
    decode_record(*origin_, *decoder_, record.bytes, record.line, row);
  }

 private:
  std::shared_ptr<const Origin> origin_;
  std::unique_ptr<RecordDecoder> decoder_ = origin_->layout->decoder();
};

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

  [[gnu::flatten]] void decode(Row& row) override {
    decode_record(*origin_, *decoder_, record(items_.back()), line_number(items_.back()), row);
  }

  Place place(std::size_t item) const override {
    return {origin_->name, "line", line_number(items_.at(item))};
  }
  std::string bytes(std::size_t item) const override { return std::string(record(items_.at(item))); }

  Position position_after(std::size_t item) const override {
    return {start_.offset + items_.at(item).used_after, start_.count + items_.at(item).lines_after};
  }

  std::string_view verbatim_up_to(std::size_t item) const override {
    return {bytes_.get(), origin_->is_verbatim ? items_.at(item).used_after : 0};
  }

  std::optional<FileRecord> file_record(std::size_t item) const override {
    return FileRecord{origin_->name, origin_->preamble, line_number(items_.at(item)),
                      record(items_.at(item))};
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

std::unique_ptr<FileDecoder> make_file_decoder(std::shared_ptr<const Origin> origin) {
  return std::make_unique<LayoutDecoder>(std::move(origin));
}

}  // namespace tidemark::io::detail
