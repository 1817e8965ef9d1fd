#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "tidemark/io/detail/arrow/data_type.hpp"
#include "tidemark/io/detail/zone.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::io::detail::arrow {

/// The values of an `ArrowArray`, by row.
class ColumnView {
 public:
  /// Timestamps without a zone are on the clocks of `zone`.
  ColumnView(const DataType& type, const ArrowArray& array, const Zone& zone)
      : type_(&type), array_(&array), zone_(&zone), offset_(array.offset) {}

  [[nodiscard]] const DataType& type() const { return *type_; }

  /// A record's field has the same rows, but may have any value where the record is null.
  [[nodiscard]] ColumnView child(std::size_t index) const {
    ColumnView view(type_->children[index], *array_->children[index], *zone_);
    if (type_->storage == DataType::Storage::record) view.offset_ += offset_;
    return view;
  }

  [[nodiscard]] bool has_validity() const {
    return array_->null_count != 0 && array_->n_buffers > 0 && array_->buffers[0] != nullptr;
  }

  [[nodiscard]] bool is_null(std::int64_t row) const { return has_validity() && !bit(0, row); }

  /// Throws `BadInput` if no `Value` can stand for it.
  [[nodiscard]] Value value(std::int64_t row) const;

  /// The same, but only the parts that no `Value` can stand for are lost, and they are `unreadable`.
  [[nodiscard]] Value value_in_envelope(std::int64_t row) const;

  /// From the buffer of values or of offsets.
  template <class T>
  [[nodiscard]] const T* numbers() const {
    return static_cast<const T*>(array_->buffers[1]) + offset_;
  }

  /// What the offsets of text count from.
  [[nodiscard]] const char* characters() const { return static_cast<const char*>(array_->buffers[2]); }

  /// Where the last text ends.
  [[nodiscard]] std::int64_t end_of_characters() const {
    return integer(array_->offset + array_->length - offset_);
  }

  /// A value of a `viewed_bytes` column: a size, and then either up to 12 bytes or their place in one of
  /// several buffers.
  struct View {
    std::string_view text;
    const char* end_of_buffer;
  };
  [[nodiscard]] View view(std::int64_t row) const {
    constexpr std::int32_t inline_size = 12;
    const auto* const views = static_cast<const std::array<std::int32_t, 4>*>(array_->buffers[1]);
    const auto& [size, prefix, buffer, start] = views[offset_ + row];
    if (size <= inline_size) {
      return {{reinterpret_cast<const char*>(&prefix), static_cast<std::size_t>(size)},
              reinterpret_cast<const char*>(views + array_->offset + array_->length)};
    }
    const auto* const bytes = static_cast<const char*>(array_->buffers[2 + buffer]);
    const auto* const sizes = static_cast<const std::int64_t*>(array_->buffers[array_->n_buffers - 1]);
    return {{bytes + start, static_cast<std::size_t>(size)}, bytes + sizes[buffer]};
  }

  /// A signed value, or an offset.
  [[nodiscard]] std::int64_t integer(std::int64_t row) const {
    switch (type_->width) {
      case 1: return numbers<std::int8_t>()[row];
      case 2: return numbers<std::int16_t>()[row];
      case 4: return numbers<std::int32_t>()[row];
      default: return numbers<std::int64_t>()[row];
    }
  }

  /// Whether a timestamp needs no more than its unit changed.
  [[nodiscard]] bool is_instant() const {
    return type_->logical.kind == Logical::Kind::timestamp ||
           (type_->logical.kind == Logical::Kind::local_timestamp && zone_->is_utc());
  }

 private:
  [[nodiscard]] bool bit(std::size_t buffer, std::int64_t row) const {
    const auto index = static_cast<std::uint64_t>(offset_ + row);
    return (static_cast<const std::uint8_t*>(array_->buffers[buffer])[index / 8] >> index % 8 & 1U) != 0;
  }

  using Read = Value (ColumnView::*)(std::int64_t) const;

  [[nodiscard]] std::uint64_t unsigned_integer(std::int64_t row) const {
    return static_cast<std::uint64_t>(integer(row)) & ~std::uint64_t{} >> (64 - 8 * type_->width);
  }

  [[nodiscard]] Value duration(std::int64_t count) const;
  [[nodiscard]] Value entry(std::int64_t row) const;
  [[nodiscard]] Value interpreted(std::int64_t number) const;
  [[nodiscard]] Value real(std::int64_t row) const;
  [[nodiscard]] Value fixed_bytes(std::int64_t row) const;
  [[nodiscard]] Value list(std::int64_t row, Read part) const;
  [[nodiscard]] Value map(std::int64_t row, Read part) const;
  [[nodiscard]] Value record(std::int64_t row, Read part) const;

  const DataType* type_;
  const ArrowArray* array_;
  const Zone* zone_;
  std::int64_t offset_;
};

}  // namespace tidemark::io::detail::arrow
