#include "read/block.hpp"

#include <cstdint>
#include <utility>
#include <vector>

namespace tidemark::io::detail {
namespace {

static_assert(file_record_padding >= record_padding);

class LayoutDecoder final : public FileDecoder {
 public:
  explicit LayoutDecoder(std::shared_ptr<const Origin> origin) : origin_(std::move(origin)) {}

  void decode(const FileRecord& record, Row& row) override {
    const Projection& projection = *origin_->projection;
    row.resize(projection.size);
    decoder_->decode(record.bytes, row);
    projection.fill_place(row, origin_->name, record.line);
  }

 private:
  std::shared_ptr<const Origin> origin_;
  std::unique_ptr<RecordDecoder> decoder_ = origin_->layout->decoder();
};

class LayoutBlock final : public Block {
 public:
  LayoutBlock(std::shared_ptr<const Origin> origin, std::shared_ptr<const char> bytes,
              std::vector<Located> records, Position start)
      : origin_(std::move(origin)), bytes_(std::move(bytes)), start_(start), items_(std::move(records)) {}

  void decode(Records<Row>& records) override {
    const std::size_t width = origin_->projection->size;
    const std::size_t first_row = records.values().size();
    const std::size_t first_item = records.entries().size();
    const std::span<Vector> fields = records.values().begin_rows(width);
    std::unique_ptr<RecordDecoder> decoder = take_decoder();
    const auto reasons = decoder->decode_all(*origin_->projection, bytes_.get(), items_, fields);
    give_back(std::move(decoder));
    origin_->projection->fill_places(fields, first_row, items_.size(), origin_->name,
                                     [this](std::size_t item) { return line_number(items_[item]); });
    records.values().end_rows(width, items_.size());
    records.entries().add_records(first_row, items_.size());
    for (const auto& [item, reason] : reasons) records.entries().reject(first_item + item, reason);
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
  std::unique_ptr<RecordDecoder> take_decoder() const {
    SpareDecoders& spare = *origin_->spare;
    std::unique_lock lock(spare.mutex);
    if (spare.list.empty()) {
      lock.unlock();
      return origin_->layout->decoder();
    }
    std::unique_ptr<RecordDecoder> decoder = std::move(spare.list.back());
    spare.list.pop_back();
    return decoder;
  }

  void give_back(std::unique_ptr<RecordDecoder> decoder) const {
    const std::scoped_lock lock(origin_->spare->mutex);
    origin_->spare->list.push_back(std::move(decoder));
  }

  std::string_view record(const Located& item) const { return item.in(bytes_.get()); }
  std::int64_t line_number(const Located& item) const { return start_.count + item.lines_before + 1; }

  std::shared_ptr<const Origin> origin_;
  std::shared_ptr<const char> bytes_;
  Position start_;
  std::vector<Located> items_;
};

}  // namespace

std::unique_ptr<Block> make_block(std::shared_ptr<const Origin> origin, std::shared_ptr<const char> bytes,
                                  std::vector<Located> records, Position start) {
  return std::make_unique<LayoutBlock>(std::move(origin), std::move(bytes), std::move(records), start);
}

std::unique_ptr<FileDecoder> make_file_decoder(std::shared_ptr<const Origin> origin) {
  return std::make_unique<LayoutDecoder>(std::move(origin));
}

}  // namespace tidemark::io::detail
