#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "tidemark/detail/column.hpp"
#include "tidemark/detail/stamps.hpp"

namespace tidemark::detail {

/// One round's elements of one stream, in order. A step that makes no new values, such as a filter, selects
/// rows of a column that the round already has.
struct Batch : Stamps {
  std::unique_ptr<Column> own;
  const Column* selected = nullptr;  ///< If set, this column holds the values in place of `own`.
  /// The row of each element in `selected`. If it is empty, element i is in row i.
  Array<std::uint32_t> rows;

  [[nodiscard]] const Column& values() const { return selected != nullptr ? *selected : *own; }
  [[nodiscard]] Selection selection() const { return {size(), rows.empty() ? nullptr : rows.data()}; }
  [[nodiscard]] std::size_t row(std::size_t index) const { return rows.empty() ? index : rows[index]; }

  void clear() {
    clear_stamps();
    own->clear();
    selected = nullptr;
    rows.clear();
  }
};

}  // namespace tidemark::detail
