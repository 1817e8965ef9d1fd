#pragma once

#include <boost/describe/class.hpp>

#include <map>
#include <string>
#include <vector>

#include "tidemark/sinks/detail/table_sink.hpp"

namespace tidemark::sinks {

using detail::TableShape;

/// How a sink's changes go into its table. Checkpoints store it with them.
struct TablePlan {
  std::string table;
  std::vector<std::string>
      columns;  ///< A change has a value for each. One with no name is an object of columns.
  std::map<std::string, ColumnType> types;
  std::vector<std::string> key;       ///< With the window's bounds. Only if it `upserts`.
  std::vector<std::string> optional;  ///< Columns that a table may lack.
  bool upserts = false;
  bool replaces = false;
  bool creates = false;

  [[nodiscard]] bool has_members() const;
  [[nodiscard]] bool rows_name_key() const {
    return key.size() == 1 && key.front() == key_columns_field && columns.back() == key_columns_field;
  }
};
BOOST_DESCRIBE_STRUCT(TablePlan, (), (table, columns, types, key, optional, upserts, replaces, creates))

/// Turns a stream's elements into the changes of a plan.
class ChangeEncoder {
 public:
  /// Throws `InvalidPipeline` if the table would go wrong.
  ChangeEncoder(std::string table, const TableOptions& options, const TableShape& shape,
                const StreamTraits& traits);

  [[nodiscard]] const TablePlan& plan() const { return plan_; }

  /// Adds a column to the plan that is always null, and that the table may lack.
  void add_null(const std::string& name);

  /// Appends a byte that is 1 for a deletion, and the plan's values. Checkpoints store these.
  void encode(const Row& row, const Stamp& stamp, Encoder& changes) const;

 private:
  std::vector<OutputColumn> sources_;
  TablePlan plan_;
};

}  // namespace tidemark::sinks
