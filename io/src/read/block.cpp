#include "read/block.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace tidemark::io::detail {
namespace {

static_assert(file_record_padding >= record_padding);

class LayoutDecoder final : public FileDecoder {
 public:
  explicit LayoutDecoder(std::shared_ptr<const BlockContext> context) : context_(std::move(context)) {}

  void decode(const FileRecord& record, Row& row) override {
    const WantedFields& wanted_fields = *context_->wanted_fields;
    row.resize(wanted_fields.size);
    decoder_->decode(record.bytes, row);
    wanted_fields.fill_place(row, context_->name, record.line);
  }

 private:
  std::shared_ptr<const BlockContext> context_;
  std::unique_ptr<RecordDecoder> decoder_ = context_->layout->decoder();
};

class LayoutBlock final : public Block {
 public:
  LayoutBlock(std::shared_ptr<const BlockContext> context, std::shared_ptr<const char> bytes,
              std::vector<Located> records, Position start)
      : context_(std::move(context)), bytes_(std::move(bytes)), start_(start), items_(std::move(records)) {}

  void decode(Records<Row>& records) override {
    const std::size_t width = context_->wanted_fields->size;
    const std::size_t first_row = records.values().size();
    const std::size_t first_item = records.entries().size();
    const std::span<Vector> fields = records.values().begin_rows(width);
    std::unique_ptr<RecordDecoder> decoder = take_decoder();
    const auto reasons = decoder->decode_all(*context_->wanted_fields, bytes_.get(), items_, fields);
    give_back(std::move(decoder));
    context_->wanted_fields->fill_places(fields, first_row, items_.size(), context_->name,
                                         [this](std::size_t item) { return line_number(items_[item]); });
    records.values().end_rows(width, items_.size());
    records.entries().add_records(first_row, items_.size());
    for (const auto& [item, reason] : reasons) records.entries().reject(first_item + item, reason);
  }

  Place place(std::size_t item) const override {
    return {context_->name, "line", line_number(items_.at(item))};
  }
  std::string bytes(std::size_t item) const override { return std::string(record(items_.at(item))); }

  Position position_after(std::size_t item) const override {
    return {start_.offset + items_.at(item).used_after, start_.count + items_.at(item).lines_after};
  }

  std::string_view verbatim_up_to(std::size_t item) const override {
    return {bytes_.get(), context_->is_verbatim ? items_.at(item).used_after : 0};
  }

  std::optional<FileRecord> file_record(std::size_t item) const override {
    return FileRecord{context_->name, context_->preamble, line_number(items_.at(item)),
                      record(items_.at(item))};
  }

 private:
  std::unique_ptr<RecordDecoder> take_decoder() const {
    SpareDecoders& spare = *context_->spare;
    std::unique_lock lock(spare.mutex);
    if (spare.list.empty()) {
      lock.unlock();
      return context_->layout->decoder();
    }
    const auto own = std::ranges::find(spare.list, std::this_thread::get_id(), &SpareDecoders::Spare::user);
    if (own != spare.list.end()) std::swap(*own, spare.list.back());
    std::unique_ptr<RecordDecoder> decoder = std::move(spare.list.back().decoder);
    spare.list.pop_back();
    return decoder;
  }

  void give_back(std::unique_ptr<RecordDecoder> decoder) const {
    const std::scoped_lock lock(context_->spare->mutex);
    context_->spare->list.push_back({std::move(decoder), std::this_thread::get_id()});
  }

  std::string_view record(const Located& item) const { return item.in(bytes_.get()); }
  std::int64_t line_number(const Located& item) const { return start_.count + item.lines_before + 1; }

  std::shared_ptr<const BlockContext> context_;
  std::shared_ptr<const char> bytes_;
  Position start_;
  std::vector<Located> items_;
};

}  // namespace

std::unique_ptr<Block> make_block(std::shared_ptr<const BlockContext> context,
                                  std::shared_ptr<const char> bytes, std::vector<Located> records,
                                  Position start) {
  return std::make_unique<LayoutBlock>(std::move(context), std::move(bytes), std::move(records), start);
}

std::unique_ptr<FileDecoder> make_file_decoder(std::shared_ptr<const BlockContext> context) {
  return std::make_unique<LayoutDecoder>(std::move(context));
}

}  // namespace tidemark::io::detail
