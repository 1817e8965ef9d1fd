#include "parquet/module/text_column.hpp"

#include <arrow/array/array_binary.h>
#include <arrow/buffer.h>
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "parquet/module/recycling_pool.hpp"
#include "parquet/module/results.hpp"

namespace tidemark::io::detail::parquet {
namespace {

/// Most texts are short, and two moves that may overlap cost less than a call.
void copy_text(std::uint8_t* to, const std::uint8_t* from, std::size_t size) {
  if (size >= 8 && size <= 16) {
    std::memcpy(to, from, 8);
    std::memcpy(to + size - 8, from + size - 8, 8);
  } else if (size > 0) {
    std::memcpy(to, from, size);
  }
}

}  // namespace

bool TextColumn::suits(const ::parquet::SchemaDescriptor& schema, int leaf) {
  const ::parquet::ColumnDescriptor& column = *schema.Column(leaf);
  return schema.GetColumnRoot(leaf)->is_primitive() && column.max_repetition_level() == 0 &&
         column.physical_type() == ::parquet::Type::BYTE_ARRAY &&
         (column.logical_type()->is_string() || column.logical_type()->is_none());
}

std::shared_ptr<::arrow::Array> TextColumn::next(std::int64_t rows) {
  const std::shared_ptr<::arrow::Buffer> validity =
      once_read(::arrow::AllocateBitmap(rows, recycling_pool()));
  const std::shared_ptr<::arrow::Buffer> offsets =
      once_read(::arrow::AllocateBuffer((rows + 1) * 4, recycling_pool()));
  const std::shared_ptr<::arrow::ResizableBuffer> text =
      once_read(::arrow::AllocateResizableBuffer(usual_size_, recycling_pool()));
  std::memset(validity->mutable_data(), 0xFF, validity->size());
  auto* offset = offsets->mutable_data_as<std::int32_t>();
  *offset = 0;
  std::int64_t size = 0;
  std::int64_t nulls = 0;
  for (std::int64_t row = 0; row < rows;) {
    const auto values = std::span(values_).first(read_some(rows - row, validity->mutable_data(), row, nulls));
    row += std::ssize(values);
    std::int64_t needed = size;
    for (const ::parquet::ByteArray& value : values) needed += value.len;
    if (needed > std::numeric_limits<std::int32_t>::max())
      throw std::runtime_error("a few rows hold over 2 GB of text");
    if (needed > text->size()) require_read(text->Resize(needed + needed / 2, false));
    std::uint8_t* const characters = text->mutable_data();
    for (const ::parquet::ByteArray value : values) {
      copy_text(characters + size, value.ptr, value.len);
      size += value.len;
      ++offset;
      *offset = static_cast<std::int32_t>(size);
    }
  }
  usual_size_ = size + size / 8;
  require_read(text->Resize(size, size < text->size() / 2));
  return std::make_shared<::arrow::BinaryArray>(rows, offsets, text, nulls > 0 ? validity : nullptr, nulls);
}

std::int64_t TextColumn::read_some(std::int64_t most, std::uint8_t* validity, std::int64_t first_row,
                                   std::int64_t& nulls) {
  if (left_in_chunk_ == 0 && !groups_.empty()) {
    const std::shared_ptr<::parquet::RowGroupReader> group = file_->RowGroup(groups_.back());
    groups_.pop_back();
    chunk_ = std::static_pointer_cast<::parquet::ByteArrayReader>(group->Column(leaf_));
    left_in_chunk_ = group->metadata()->num_rows();
  }
  std::int64_t present = 0;
  const std::int64_t count = chunk_->ReadBatch(std::min({most, left_in_chunk_, std::ssize(values_)}),
                                               levels_.data(), nullptr, values_.data(), &present);
  left_in_chunk_ -= count;
  if (count == 0) throw std::runtime_error("a column ends before its row group");
  if (present == count) return count;

  if (chunk_->descr()->max_definition_level() == 0 ||
      std::count(levels_.begin(), levels_.begin() + count, 1) != present)
    throw std::runtime_error("a page has another count of values than it says");
  nulls += count - present;
  for (std::int64_t i = count - 1; i >= present; --i) {
    if (levels_[i] == 1) {
      --present;
      values_[i] = values_[present];
    } else {
      values_[i] = {};
      ::arrow::bit_util::ClearBit(validity, first_row + i);
    }
  }
  return count;
}

}  // namespace tidemark::io::detail::parquet
