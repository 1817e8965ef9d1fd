#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "plan/layout.hpp"
#include "table.hpp"

namespace tidemark::python {

enum class Gathered : std::uint8_t {
  panes,     ///< Every row, as a file would have it.
  selected,  ///< The rows that stand at the end.
  results,   ///< The same, without the columns that say nothing then: a pane's, and a global window's.
};

/// A sink that gathers its rows in a table, and hands that over when the run commits. Throws
/// `InvalidPipeline` if there is no telling which rows will stand.
[[nodiscard]] std::unique_ptr<Sink<Row>> collector(const jobs::Layout& layout, Gathered gathered,
                                                   std::function<void(SharedTable)> hand_over);

}  // namespace tidemark::python
