#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/detail/time_form.hpp"
#include "tidemark/io/time_reader.hpp"
#include "tidemark/sinks/table_options.hpp"

namespace tidemark::sinks {

using io::detail::TimeForm;

/// Reads what goes into a table's time columns as the job reads its times, so that no database has to guess.
/// For one thread at a time.
class ColumnTimes {
 public:
  /// `windows_zone` serves if `times` name none. Throws `InvalidPipeline` if a format or a zone is unknown.
  ColumnTimes(const TableTimes& times, std::string_view windows_zone);

  /// In ISO 8601, to the microsecond at most. Nothing if the value is no time in any of the job's spellings.
  /// Throws `BadInput` if those give different results.
  [[nodiscard]] std::optional<std::string> spell(const Value& value, const std::string& column,
                                                 TimeForm form) const;

  /// Whether a database can read a value that `spell` could not, with no guess at its day or its zone.
  [[nodiscard]] bool may_pass_on(const Value& value, TimeForm form) const;

  /// Whether the clocks, having gone back, show this time for the second time.
  [[nodiscard]] bool is_repeated(Timestamp time) const;

 private:
  struct Spelling {
    std::optional<std::string> field;  // None if it is given for all columns.
    std::string format;
    std::optional<TimeReader> pattern;
    TimeReader iso;
  };

  struct ParsedTime {
    Timestamp time;
    std::string microseconds;  // Up to three more digits.
    const TimeReader* zone;
  };

  [[nodiscard]] static Spelling spelling_of(std::optional<std::string> field, const TimeOptions& options);
  [[nodiscard]] static std::string written(const ParsedTime& reading, TimeForm form);

  [[nodiscard]] std::vector<ParsedTime> readings_of(const Value& value, const std::string& column) const;
  [[nodiscard]] std::optional<ParsedTime> read(const Value& value, const Spelling& spelling) const;
  [[nodiscard]] std::optional<ParsedTime> read_count(const Value& number, std::string_view unit,
                                                     const TimeReader& zone) const;
  [[nodiscard]] std::optional<ParsedTime> read_likely_count(const Value& number) const;

  TimeReader zone_;
  bool is_all_utc_ = true;
  std::vector<Spelling> spellings_;
  std::map<std::string, TimeReader, std::less<>> units_;
};

}  // namespace tidemark::sinks
