#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include <exception>
#include <memory>
#include <string>

#include "writer.hpp"

struct TidemarkParquetWriter {
  std::shared_ptr<arrow::Schema> schema;
  std::shared_ptr<arrow::io::FileOutputStream> file;
  std::unique_ptr<parquet::arrow::FileWriter> writer;
};

namespace {

template <class Work>
const char* cause_of_failure(Work work) {
  thread_local std::string cause;
  try {
    const arrow::Status status = work();
    if (status.ok()) return nullptr;
    cause = status.detail() ? status.detail()->ToString() : status.message();
  } catch (const std::exception& error) {
    cause = error.what();
  }
  return cause.c_str();
}

}  // namespace

const char* tidemark_parquet_writer_open(const char* path, ArrowSchema* schema, const char* compression,
                                         TidemarkParquetWriter** writer) {
  return cause_of_failure([&] {
    auto opened = std::make_unique<TidemarkParquetWriter>();
    ARROW_ASSIGN_OR_RAISE(opened->schema, arrow::ImportSchema(schema));
    ARROW_ASSIGN_OR_RAISE(const auto codec, arrow::util::Codec::GetCompressionType(compression));
    ARROW_ASSIGN_OR_RAISE(opened->file, arrow::io::FileOutputStream::Open(path));

    arrow::MemoryPool* const pool = arrow::system_memory_pool();
    parquet::WriterProperties::Builder properties;
    properties.memory_pool(pool)->compression(codec)->enable_page_checksum();
    ARROW_ASSIGN_OR_RAISE(opened->writer, parquet::arrow::FileWriter::Open(*opened->schema, pool,
                                                                           opened->file, properties.build()));
    *writer = opened.release();
    return arrow::Status::OK();
  });
}

const char* tidemark_parquet_writer_add(TidemarkParquetWriter* writer, ArrowArray* batch,
                                        bool begins_row_group) {
  return cause_of_failure([&] {
    ARROW_ASSIGN_OR_RAISE(const auto rows, arrow::ImportRecordBatch(batch, writer->schema));
    if (begins_row_group) ARROW_RETURN_NOT_OK(writer->writer->NewBufferedRowGroup());
    return writer->writer->WriteRecordBatch(*rows);
  });
}

const char* tidemark_parquet_writer_close(TidemarkParquetWriter* writer) {
  return cause_of_failure([&] {
    ARROW_RETURN_NOT_OK(writer->writer->Close());
    return writer->file->Close();
  });
}

void tidemark_parquet_writer_free(TidemarkParquetWriter* writer) {
  const std::unique_ptr<TidemarkParquetWriter> freed(writer);
  // Arrow's destructor would add a footer, and so make some of the rows look like a whole file.
  cause_of_failure([&] { return freed->file->Close(); });
}
