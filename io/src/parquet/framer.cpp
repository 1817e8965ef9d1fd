#include "parquet/framer.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "parquet/read_ahead.hpp"
#include "parquet/whole_rows.hpp"
#include "tidemark/io/detail/arrow/batch_decoder.hpp"

namespace tidemark::io::detail::parquet {
namespace {

/// What the blocks of one file have in common.
struct ProjectedFile {
  ProjectedFile(const FileParts& parts, const std::stop_token& cancel)
      : file(parts.name, parts.bytes, cancel), wanted_fields(*parts.wanted_fields), zone(parts.zone) {}

  InputFile file;
  const WantedFields& wanted_fields;
  Zone zone;
  arrow::DataType type = file.type_of(file.all_leaves());
  std::vector<int> leaves = arrow::leaves_in_use(type, wanted_fields);
  arrow::BatchDecoder decoder{type, file.type_of(leaves), wanted_fields, zone};
  WholeRows whole_rows{file, type, zone};
};

/// Some rows of a batch.
class BatchSlice final : public Block {
 public:
  BatchSlice(std::shared_ptr<ProjectedFile> file, std::shared_ptr<const RowBatch> batch, std::int64_t first,
             std::size_t count)
      : file_(std::move(file)), batch_(std::move(batch)), first_(first), count_(count) {}

  void decode(Records<Row>& records) override {
    const WantedFields& wanted_fields = file_->wanted_fields;
    const std::size_t first_row = records.values().size();
    const std::size_t first_item = records.entries().size();
    const std::span<Vector> fields = records.values().begin_rows(wanted_fields.size);
    const auto reasons = file_->decoder.decode(batch_->array, first_ - batch_->first, count_, fields);
    batch_.reset();
    wanted_fields.fill_places(fields, first_row, count_, file_->file.name(),
                              [this](std::size_t item) { return number_of(item); });
    records.values().end_rows(wanted_fields.size, count_);
    records.entries().add_records(first_row, count_);
    for (const auto& [item, reason] : reasons) records.entries().reject(first_item + item, reason);
  }

  Place place(std::size_t item) const override { return {file_->file.name(), "row", number_of(item)}; }
  Position position_after(std::size_t item) const override { return {number_of(item)}; }

  /// A row has no bytes of its own, and these are shown to people.
  std::string bytes(std::size_t item) const override { return to_string(whole_row(item).record); }

  std::optional<FileRecord> file_record(std::size_t item) const override {
    const std::scoped_lock lock(mutex_);
    std::string& saved = saved_[item];
    if (saved.empty()) saved = whole_row(item).save().append(file_record_padding, '\0');
    return FileRecord{file_->file.name(),
                      {},
                      number_of(item),
                      std::string_view(saved).substr(0, saved.size() - file_record_padding)};
  }

 private:
  std::int64_t number_of(std::size_t item) const { return first_ + static_cast<std::int64_t>(item) + 1; }
  WholeRow whole_row(std::size_t item) const { return file_->whole_rows.at(number_of(item) - 1); }

  std::shared_ptr<ProjectedFile> file_;
  std::shared_ptr<const RowBatch> batch_;
  std::int64_t first_;
  std::size_t count_;
  mutable std::mutex mutex_;
  mutable std::map<std::size_t, std::string> saved_;
};

class RowFramer final : public Framer {
 public:
  RowFramer(FileParts parts, Position start, ReadPool& pool, std::function<void()> wake)
      : parts_(std::move(parts)),
        next_row_(start.offset),
        ahead_(std::make_shared<ReadAhead>(
            pool, [this](const std::stop_token& cancel) { return open(cancel); }, start.offset,
            std::move(wake))) {}

  RowFramer(const RowFramer&) = delete;
  RowFramer& operator=(const RowFramer&) = delete;
  ~RowFramer() override { ahead_->close(); }

  PolledBlock poll(std::size_t max_records) override {
    const auto most = static_cast<std::int64_t>(std::clamp<std::size_t>(max_records, 1, most_batch_rows));
    if (!batch_) {
      ReadAhead::Taken taken = ahead_->take(std::clamp(8 * most, least_batch_rows, most_batch_rows));
      if (!taken.batch) return {.ended = taken.ended};
      batch_ = std::move(taken.batch);
      rows_ = file_->file.rows();
    }
    const std::int64_t count = std::min(most, batch_->end() - next_row_);
    auto block = std::make_unique<BatchSlice>(file_, batch_, next_row_, count);
    next_row_ += count;
    if (next_row_ == batch_->end()) batch_.reset();
    return {.block = std::move(block), .after = {next_row_}};
  }

  FileDecoders decoders() const override {
    return recorded_rows(*parts_.wanted_fields, *parts_.seen_fields)->decoders();
  }
  std::string unit() const override { return "row"; }

  std::optional<double> share_passed() const override {
    return rows_ == 0 ? 0 : static_cast<double>(next_row_) / static_cast<double>(rows_);
  }

 private:
  static constexpr std::int64_t least_batch_rows = 1024;
  static constexpr std::int64_t most_batch_rows = 32'768;

  /// On a thread of the pool, before the first batch.
  ReadAhead::Plan open(const std::stop_token& cancel) {
    file_ = std::make_shared<ProjectedFile>(parts_, cancel);
    if (next_row_ > file_->file.rows())
      throw Error(parts_.name + " is shorter than when it was last read; restore it");
    parts_.seen_fields->take_schema(
        [this](const std::string& path) { return arrow::route_to(file_->type, path).has_value(); },
        [this] { return file_->type.paths(); });
    return {{file_, &file_->file}, file_->leaves};
  }

  FileParts parts_;
  std::shared_ptr<ProjectedFile> file_;
  std::shared_ptr<const RowBatch> batch_;  // The one that has the next row, once it has been taken.
  std::int64_t next_row_;
  std::int64_t rows_ = 0;  // Known with the first batch.
  std::shared_ptr<ReadAhead> ahead_;
};

}  // namespace

std::unique_ptr<Framer> open_file(FileParts parts, Position start, Readers& readers,
                                  std::function<void()> wake) {
  return std::make_unique<RowFramer>(std::move(parts), start, readers.pool(), std::move(wake));
}

}  // namespace tidemark::io::detail::parquet
