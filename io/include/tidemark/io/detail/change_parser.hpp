#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/changes.hpp"
#include "tidemark/io/change_options.hpp"
#include "tidemark/io/format.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/source.hpp"

namespace tidemark::io::detail {

/// The positions in a table's row. Checkpoints store those rows, so none may change. A table keeps whole
/// records, so that a job can come to use other fields of them without reading its log again.
struct TableRow {
  static constexpr std::size_t record = 0;  ///< An object, which has the fields of its key too.
  static constexpr std::size_t key = 1;     ///< That of its message.
  static constexpr std::size_t time = 2;    ///< Of the change that wrote it.
  static constexpr std::size_t place = 3;   ///< An object of those fields, such as `_offset`, that are used.
  static constexpr std::size_t width = 4;

  /// Where such a row has a field: in the value at `position`, or at a `path` into that.
  struct Location {
    std::size_t position;
    std::string path;
  };

  [[nodiscard]] static Location locate(const std::string& field, bool of_messages);
  [[nodiscard]] static Value value_of(const Row& row, const Location& location);
};

/// Reads records as the changes of a table. Safe on several threads at once.
///
/// The parser makes a *change row*: the table's row, and behind that what is to be done with it.
class ChangeParser {
 public:
  /// `fields` are those that will be read from the table. Throws `InvalidPipeline` if the options are wrong.
  ChangeParser(ChangeOptions options, const std::vector<Field>& fields, bool of_messages, Notify notify);

  [[nodiscard]] const ChangeOptions& options() const { return options_; }

  /// What is to be decoded of the records.
  [[nodiscard]] const std::vector<Field>& source_fields() const { return source_fields_; }

  /// Makes a change row of a row of those. `time` is the message's, and becomes the event time, which is
  /// `min_time` if the change is to move no watermark. Returns false if the record changes no row. Throws
  /// `BadInput`.
  bool parse(Row& row, Timestamp& time) const;

  /// Whether a change row has no record to read a time from, and has a time of its own.
  [[nodiscard]] static bool is_dated_removal(const Row& change);
  [[nodiscard]] static ChangeKind kind_of(const Row& change);

  /// What a change row does: one change, or two if it moves its row to another key.
  [[nodiscard]] static std::vector<Change<std::string, Row>> changes_in(const Row& change,
                                                                        Timestamp event_time);

  /// The table's row after an upsert.
  [[nodiscard]] Row merge(std::optional<Row> old, const Row& row) const;

  static constexpr std::size_t width = TableRow::width + 6;

 private:
  [[nodiscard]] std::optional<std::vector<Member>> primary_key_in(const Value& record,
                                                                  const Value& key) const;
  [[nodiscard]] std::optional<std::string> identify(Value& record, const Value& key) const;
  [[noreturn]] void refuse_keyless(const Value& record) const;
  [[nodiscard]] Value with_available_values(const Value& record, const Value& old) const;
  void check_spelling(const Value& record) const;

  ChangeOptions options_;
  bool of_messages_;
  Notify notify_;
  std::vector<Field> source_fields_;
  std::size_t first_place_;           // Among those.
  std::vector<std::string> columns_;  // The fields of records that will be read.
  mutable std::atomic<bool> has_checked_spelling_ = false;
  mutable std::atomic<bool> has_lacked_a_value_ = false;
};

}  // namespace tidemark::io::detail
