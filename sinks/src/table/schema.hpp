#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "table/changes.hpp"
#include "table/database.hpp"

namespace tidemark::sinks {

/// A table that is ready for some changes.
struct TableMapping {
  TargetTable target;
  std::vector<std::optional<std::size_t>>
      places;  ///< Of the target's columns among the changes', if they have them.
  bool is_new = false;
  bool lacks_index = false;

  /// A change's row as the target needs it. Throws `Error` if a time would be wrong.
  [[nodiscard]] Row arrange(Row row, const ColumnTimes& times) const;
};

/// The table's columns that the `earlier` plan wrote, and that an update would now leave stale.
[[nodiscard]] std::vector<TableColumn> retired_columns(Database& database, const TablePlan& plan,
                                                       const TablePlan& earlier);

/// Finds the plan's table, or creates it, and extends one that a sink made. Nothing if there is none, and no
/// column yet to make it of. Throws `InvalidPipeline` if it cannot take the columns.
[[nodiscard]] std::optional<TableMapping> map_table(Database& database, const TablePlan& plan,
                                                    const std::vector<SeenColumn>& seen);

}  // namespace tidemark::sinks
