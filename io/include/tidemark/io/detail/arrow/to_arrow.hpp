#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tidemark/io/detail/arrow/c_abi.hpp"
#include "tidemark/io/detail/arrow/value_shape.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::io::detail::arrow {

/// Gathers values into an array of Arrow's C data interface, which needs no library.
class ArrayBuilder {
 public:
  /// For values that fit `shape`, which must outlive it.
  ArrayBuilder(std::string name, const ValueShape& shape);

  /// A struct of these columns, which is how the interface passes a batch of rows.
  explicit ArrayBuilder(std::vector<ArrayBuilder> columns);

  /// Returns about how many bytes the array has grown by.
  std::size_t append(const Value& value);

  /// Gives an empty builder all its values. The array shares a vector of numbers or times that has no nulls.
  void assign(std::shared_ptr<const Vector> values);

  /// Makes an empty batch one of this many rows, which each of its columns has been given.
  void assign_rows(std::size_t count) { size_ = count; }

  /// The columns of a batch. Append one value to each, and then call `end_row`.
  [[nodiscard]] std::span<ArrayBuilder> columns() { return children_; }
  void end_row() { mark(true); }

  /// Appends to each of `columns` the member that has its place, or else null.
  static std::size_t append_members(std::span<ArrayBuilder> columns, std::span<const Member> members,
                                    const ValueShape::Places& places);

  [[nodiscard]] std::size_t size() const { return size_; }

  /// The same name too.
  [[nodiscard]] bool has_type_of(const ArrayBuilder& other) const;

  // The receiver releases what these two give it.

  void export_schema(ArrowSchema& out) const;

  /// Leaves the builder empty.
  void export_array(ArrowArray& out);

 private:
  void mark(bool is_valid);
  std::size_t append_bytes(const Value& value);
  std::size_t append_items(const Value& value);
  void end_at(std::size_t offset);

  std::string name_;
  const ValueShape* shape_ = nullptr;
  Storage storage_ = Storage::object;
  std::vector<ArrayBuilder> children_;

  std::size_t size_ = 0;
  std::size_t nulls_ = 0;
  std::vector<std::uint8_t> validity_;
  std::vector<std::uint8_t> truths_;
  std::vector<std::uint64_t> words_;  // One for each number or time, and two for a decimal.
  std::vector<std::int32_t> offsets_{0};
  std::string bytes_;
  std::shared_ptr<const Vector> shared_;  // If set, it has the words.
};

}  // namespace tidemark::io::detail::arrow
