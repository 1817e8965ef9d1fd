#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "table.hpp"
#include "tidemark/jobs/output.hpp"

namespace tidemark::python {

enum class Collected : std::uint8_t {
  panes,     ///< Every row, as a file would have it.
  selected,  ///< The rows that stand at the end.
  results,   ///< The same, without the columns that say nothing then: a pane's, and a global window's.
};

/// A sink that gathers its rows in a table, and hands that over when the run commits. Throws
/// `InvalidPipeline` if there is no telling which rows will stand.
[[nodiscard]] std::unique_ptr<Sink<Row>> collector(const jobs::OutputLayout& layout, Collected collected,
                                                   std::function<void(SharedTable)> hand_over);

}  // namespace tidemark::python
