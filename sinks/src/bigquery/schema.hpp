#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bigquery/values.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/sinks/detail/column_types.hpp"

namespace tidemark::sinks {

/// Whether BigQuery keeps such names for columns of its own, as it does `_partition`.
[[nodiscard]] bool is_reserved_name(std::string_view name);

/// A BigQuery table's columns, and how values are written for them. Until it is fixed, it takes up the names
/// and the types that it meets.
class BigQuerySchema {
 public:
  /// `table` is for messages. `declared` has the types of columns that it has yet to meet.
  BigQuerySchema(std::string table, ColumnTypes declared);

  /// Fixes it as a list of BigQuery's `TableFieldSchema`. Throws `InvalidPipeline` if this is none.
  void adopt(const Value& fields);

  /// Otherwise a FLOAT column refuses a number that it would change, unless it is declared as such.
  void allow_rounding() { may_round_ = true; }

  [[nodiscard]] bool can_have(const std::string& name) const;

  /// Announces a column. Throws `InvalidPipeline` if the table cannot have it.
  void expect(const std::string& name, MaybeType type);

  /// Appends `"name":value`. Throws `Error` if the table cannot hold that.
  void append_member(std::string& out, const std::string& name, const Value& value, const ColumnTimes& times);

  /// Throws `Error` if the members since the last call lack one that is required.
  void end_row();

  /// Ends the taking up, and gives the list of fields.
  const Value& fix();

  [[nodiscard]] bool empty() const { return fields_.empty(); }

 private:
  /// What the values of a column say of the type that it needs.
  struct Evidence {
    MaybeType type;
    bool has_long_number = false;   // A FLOAT would change its digits,
    bool has_exact_number = false;  // and it is not merely a double that was printed in full.
    bool exceeds_decimals = false;  // A BIGNUMERIC cannot hold some number.

    void add(const Value& value);
    [[nodiscard]] ColumnType verdict() const;
  };

  struct TableField {
    std::string name;
    std::string json_name;          // `"name":`
    std::optional<FieldType> type;  // None while it is being inferred.
    Evidence evidence;
    bool required = false;
    bool has_default = false;
    bool is_in_row = false;
  };

  [[nodiscard]] std::size_t position_of(const std::string& name) const;
  TableField& field_for(const std::string& name, MaybeType type);
  TableField& add(const std::string& name);

  std::string table_;
  ColumnTypes declared_;
  bool may_round_ = false;
  std::vector<TableField> fields_;
  std::map<std::string, std::size_t> positions_;  // By each spelling met so far.
  Value fixed_;                                   // Null until then.
};

}  // namespace tidemark::sinks
