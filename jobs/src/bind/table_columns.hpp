#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bind/join_side.hpp"
#include "functions/nested.hpp"
#include "parse/step_syntax.hpp"

namespace tidemark::jobs {

/// The source or step whose rows are the table of a lookup.
struct LookupTable {
  const Relation* rows = nullptr;
  const ResolvedSource* resolved = nullptr;  ///< If it is a source.
};

/// The fields that a lookup in a stream adds to a record, and how its rows are stored for them.
///
/// A row holds all of these, used or not, so that a later run can use others without reading the table again.
/// Where only the rows can tell what their columns are, each is stored whole.
class TableColumns {
 public:
  /// Mistakes go to `diagnostics`, which is the lookup's.
  TableColumns(const LookupTable& table, const LookupSpec& spec, const std::vector<LookupKey>& on,
               const Diagnostics& diagnostics);

  [[nodiscard]] const JoinSide& side() const { return side_; }

  [[nodiscard]] std::string field_of(const std::string& column) const { return prefix_ + column; }

  // These take and give names with the lookup's prefix.

  [[nodiscard]] Presence presence(const std::string& field) const;
  [[nodiscard]] std::optional<std::vector<std::string>> names() const;
  [[nodiscard]] Type type_of(const std::string& field) const;

  // These read a row that has the stored one from position `first` on, or nulls there.

  /// Reads a field that is not absent.
  [[nodiscard]] Expression reader(const std::string& field, std::size_t first) const;

  /// Reads a field whose presence is unknown: the row's value if it has that column, and else the record's
  /// `own`.
  [[nodiscard]] Expression reader_or(const std::string& field, std::size_t first,
                                     const Expression& own) const;

  /// The `value` of such a field, with a warning if the whole `record` seems to lack it as the rows do.
  [[nodiscard]] Expression with_name_check(const std::string& field, std::size_t first,
                                           const Expression& record, const Expression& value,
                                           const Notify& notify) const;

  /// What it adds to the whole record.
  [[nodiscard]] std::vector<ObjectPart> parts(std::size_t first) const;

 private:
  [[nodiscard]] std::optional<std::string> column_of(const std::string& field) const;
  [[nodiscard]] const std::string* holder_of(const std::string& column) const;
  [[nodiscard]] Expression stored(const std::string& column, std::size_t first) const;

  JoinSide side_;
  std::string prefix_;
  std::vector<std::string> left_out_;  ///< The table's key, and without a prefix its time.
  std::optional<std::vector<std::string>> columns_;
  std::vector<std::string> sampled_;  ///< Without `columns_`: those that the first rows of a file have.
};

}  // namespace tidemark::jobs
