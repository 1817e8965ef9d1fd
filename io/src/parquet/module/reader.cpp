#include "parquet/module/reader.hpp"

#include <arrow/array/array_base.h>
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

#include "parquet/module/recycling_pool.hpp"
#include "parquet/module/results.hpp"
#include "parquet/module/text_column.hpp"

namespace tidemark::io::detail::parquet {
namespace {

class SourceFile final : public ::arrow::io::RandomAccessFile {
 public:
  explicit SourceFile(ByteSource& bytes) : bytes_(bytes) {}

  using RandomAccessFile::ReadAt;

  ::arrow::Result<std::int64_t> ReadAt(std::int64_t offset, std::int64_t size, void* out) override {
    if (offset < 0 || size < 0 || offset > bytes_.size())
      return ::arrow::Status::IOError("an offset lies outside it");
    size = std::min(size, bytes_.size() - offset);
    if (size == 0 || bytes_.read_at(offset, {static_cast<char*>(out), static_cast<std::size_t>(size)}))
      return size;
    return ::arrow::Status::IOError("a read failed");
  }

  ::arrow::Result<std::shared_ptr<::arrow::Buffer>> ReadAt(std::int64_t offset, std::int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<::arrow::Buffer> buffer,
                          ::arrow::AllocateBuffer(std::min(size, bytes_.size()), recycling_pool()));
    ARROW_ASSIGN_OR_RAISE(size, ReadAt(offset, buffer->size(), buffer->mutable_data()));
    return ::arrow::SliceBuffer(std::move(buffer), 0, size);
  }

  ::arrow::Result<std::int64_t> GetSize() override { return bytes_.size(); }
  ::arrow::Status Close() override { return ::arrow::Status::OK(); }
  bool closed() const override { return false; }

  // Parquet is read only by offset.
  ::arrow::Result<std::int64_t> Tell() const override { return unordered(); }
  ::arrow::Status Seek(std::int64_t /*offset*/) override { return unordered(); }
  ::arrow::Result<std::int64_t> Read(std::int64_t /*size*/, void* /*out*/) override { return unordered(); }
  ::arrow::Result<std::shared_ptr<::arrow::Buffer>> Read(std::int64_t /*size*/) override {
    return unordered();
  }

 private:
  static ::arrow::Status unordered() { return ::arrow::Status::NotImplemented("reading in order"); }

  ByteSource& bytes_;
};

class ArrowBatchReader final : public BatchReader {
 public:
  ArrowBatchReader(std::unique_ptr<::parquet::arrow::FileReader> file, std::span<const int> groups,
                   std::span<const int> leaves)
      : file_(std::move(file)) {
    ::parquet::ParquetFileReader& pages = *file_->parquet_reader();
    const ::parquet::SchemaDescriptor& schema = *pages.metadata()->schema();
    std::set<const ::parquet::schema::Node*> columns;
    std::vector<int> others;
    for (const int leaf : leaves) {
      if (TextColumn::suits(schema, leaf)) {
        texts_.try_emplace(static_cast<int>(columns.size()), pages, groups, leaf);
      } else {
        others.push_back(leaf);
      }
      columns.insert(schema.GetColumnRoot(leaf));
    }
    if (!others.empty())
      others_ = once_read(file_->GetRecordBatchReader({groups.begin(), groups.end()}, others));
  }

  std::size_t next(std::int64_t rows, ArrowArray& batch) override {
    ::arrow::ArrayVector columns;
    if (others_) {
      file_->set_batch_size(rows);
      const std::shared_ptr<::arrow::RecordBatch> read = once_read(others_->Next());
      if (!read) return 0;
      require_read(read->Validate());
      columns = read->columns();
      rows = read->num_rows();
    }
    for (auto& [position, text] : texts_) columns.insert(columns.begin() + position, text.next(rows));
    ::arrow::FieldVector fields;
    for (const auto& column : columns) fields.push_back(::arrow::field("", column->type()));
    const auto whole =
        ::arrow::RecordBatch::Make(::arrow::schema(std::move(fields)), rows, std::move(columns));
    require_read(::arrow::ExportRecordBatch(*whole, &batch));
    return ::arrow::util::TotalBufferSize(*whole);
  }

 private:
  std::unique_ptr<::parquet::arrow::FileReader> file_;
  std::map<int, TextColumn> texts_;  // By their position in a batch.
  std::unique_ptr<::arrow::RecordBatchReader> others_;
};

class ArrowFooter final : public Footer {
 public:
  explicit ArrowFooter(ByteSource& bytes)
      : metadata_(::parquet::ParquetFileReader::Open(std::make_shared<SourceFile>(bytes),
                                                     ::parquet::ReaderProperties(recycling_pool()))
                      ->metadata()) {
    // Arrow's writer notes how it held the columns in memory. Only Parquet's own types are to count.
    const auto notes = std::const_pointer_cast<::arrow::KeyValueMetadata>(metadata_->key_value_metadata());
    if (notes && notes->Contains("ARROW:schema")) require_read(notes->Delete("ARROW:schema"));

    std::uint64_t rows = 0;
    for (int group = 0; group < row_groups(); ++group) {
      if (rows_in(group) < 0 || std::cmp_greater(rows + rows_in(group), metadata_->num_rows()))
        refuse_counts();
      rows += rows_in(group);
    }
    if (std::cmp_not_equal(rows, metadata_->num_rows())) refuse_counts();
  }

  int leaves() const override { return metadata_->num_columns(); }
  int row_groups() const override { return metadata_->num_row_groups(); }
  std::int64_t rows_in(int group) const override { return metadata_->RowGroup(group)->num_rows(); }

  std::int64_t bytes_in(int group, std::span<const int> leaves) const override {
    constexpr std::int64_t most = std::int64_t{1} << 36U;
    const auto chunks = metadata_->RowGroup(group);
    std::int64_t size = 0;
    for (const int leaf : leaves)
      size += std::clamp<std::int64_t>(chunks->ColumnChunk(leaf)->total_uncompressed_size(), 0, most);
    return size;
  }

  void describe(ByteSource& bytes, std::span<const int> leaves, ArrowSchema& schema) const override {
    const auto file = open(bytes, ::parquet::kDefaultBufferSize);
    const auto batches = once_read(file->GetRecordBatchReader({}, {leaves.begin(), leaves.end()}));
    require_read(::arrow::ExportSchema(*batches->schema(), &schema));
    mark_instants(schema, leaves);
  }

  std::unique_ptr<BatchReader> read(ByteSource& bytes, std::span<const int> groups,
                                    std::span<const int> leaves, std::int64_t buffer_size) const override {
    return std::make_unique<ArrowBatchReader>(open(bytes, buffer_size), groups, leaves);
  }

 private:
  [[noreturn]] static void refuse_counts() {
    throw std::runtime_error("its row groups do not add up to its count of rows");
  }

  std::unique_ptr<::parquet::arrow::FileReader> open(ByteSource& bytes, std::int64_t buffer_size) const {
    ::arrow::MemoryPool* const pool = recycling_pool();
    ::parquet::ReaderProperties pages(pool);
    pages.enable_buffered_stream();
    pages.set_buffer_size(buffer_size);
    pages.set_page_checksum_verification(true);
    ::parquet::ArrowReaderProperties arrays(false);
    arrays.set_pre_buffer(false);
    arrays.set_arrow_extensions_enabled(true);
    // Nanoseconds would wrap round outside the years 1677 to 2262.
    arrays.set_coerce_int96_timestamp_unit(::arrow::TimeUnit::MILLI);
    auto file = ::parquet::ParquetFileReader::Open(std::make_shared<SourceFile>(bytes), pages, metadata_);
    return once_read(::parquet::arrow::FileReader::Make(pool, std::move(file), arrays));
  }

  /// Spark and Hive write INT96 timestamps in UTC, but Arrow gives them no zone. Takes its leaves off the
  /// list.
  void mark_instants(ArrowSchema& schema, std::span<const int>& leaves) const {
    for (ArrowSchema* const child : std::span(schema.children, schema.n_children))
      mark_instants(*child, leaves);
    if (schema.format[0] == '+' || leaves.empty()) return;
    if (metadata_->schema()->Column(leaves.front())->physical_type() == ::parquet::Type::INT96)
      schema.format = "tsm:UTC";
    leaves = leaves.subspan(1);
  }

  std::shared_ptr<::parquet::FileMetaData> metadata_;
};

}  // namespace
}  // namespace tidemark::io::detail::parquet

tidemark::io::detail::parquet::Footer* tidemark_parquet_read_footer(
    tidemark::io::detail::parquet::ByteSource* bytes) {
  return std::make_unique<tidemark::io::detail::parquet::ArrowFooter>(*bytes).release();
}
