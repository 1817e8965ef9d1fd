#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "tidemark/detail/assert.hpp"

namespace tidemark::detail {

/// The values of a batch, whose type only the typed shell knows.
class Column {
 public:
  struct Pick {
    Column* column;
    std::size_t row;
  };

  virtual ~Column() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  virtual void clear() = 0;

  /// Appends a value of a column of the same type.
  virtual void copy_from(const Column& other, std::size_t row) = 0;

  /// Appends values that it may move out of several columns of the same type.
  virtual void move_picked(std::span<const Pick> picks) = 0;
};

/// A choice of rows of a column, in order.
struct Selection {
  std::size_t size = 0;
  const std::uint32_t* rows = nullptr;  ///< If this is null, the first `size` rows are chosen.

  [[nodiscard]] std::size_t operator[](std::size_t index) const {
    return rows == nullptr ? index : rows[index];
  }
};

// NOLINTBEGIN(portability-template-virtual-member-function): each member compiles for every type of element.
/// A column of users' values, in a vector. A type that is better kept otherwise specialises this, as `Row`
/// does.
template <class T>
class ColumnOf final : public Column {
 public:
  [[nodiscard]] std::size_t size() const override { return values.size(); }
  void clear() override { values.clear(); }

  void push_back(const T& value) { values.push_back(value); }
  void push_back(T&& value) { values.push_back(std::move(value)); }

  /// Appends a value that `fill` makes in place, unless that throws.
  template <class Fill>
  void build(Fill&& fill) {
    T& value = values.emplace_back();
    try {
      std::forward<Fill>(fill)(value);
    } catch (...) {
      values.pop_back();
      throw;
    }
  }

  /// Returns `use(value)`. The value lasts for that call.
  template <class Use>
  auto with(std::size_t row, Use&& use) const {
    TIDEMARK_ASSERT(row < values.size());
    return std::forward<Use>(use)(values[row]);
  }

  /// Calls `use(value)` for each selected row.
  template <class Use>
  void for_each(Selection selection, const Use& use) const {
    const T* const first = values.data();
    for (std::size_t i = 0; i < selection.size; ++i) use(first[selection[i]]);
  }

  /// Calls `change(value, row)` for each row.
  template <class Change>
  void change_each(const Change& change) {
    for (std::size_t row = 0; row < values.size(); ++row) change(values[row], row);
  }

  /// Gives the selected values by references that last as long as it does.
  class Reader {
   public:
    Reader(const ColumnOf& column, Selection selection) : values_(column.values), selection_(selection) {}

    [[nodiscard]] const T& operator[](std::size_t index) const { return values_[selection_[index]]; }

   private:
    std::span<const T> values_;
    Selection selection_;
  };

  void copy_from(const Column& other, std::size_t row) override {
    values.push_back(downcast<const ColumnOf>(other).values[row]);
  }

  [[gnu::flatten]] void move_picked(std::span<const Pick> picks) override {
    for (const auto& [column, row] : picks)
      values.push_back(std::move(downcast<ColumnOf>(*column).values[row]));
  }

  std::vector<T> values;
};
// NOLINTEND(portability-template-virtual-member-function)

template <class T>
ColumnOf<T>& values_of(Column& column) {
  return downcast<ColumnOf<T>>(column);
}

template <class T>
const ColumnOf<T>& values_of(const Column& column) {
  return downcast<const ColumnOf<T>>(column);
}

template <class T>
[[nodiscard]] T copy_of(const Column& column, std::size_t row) {
  return values_of<T>(column).with(row, [](const T& value) { return value; });
}

using ColumnMaker = std::unique_ptr<Column> (*)();

template <class T>
std::unique_ptr<Column> make_column() {
  return std::make_unique<ColumnOf<T>>();
}

}  // namespace tidemark::detail
