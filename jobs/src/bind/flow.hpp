#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "blame.hpp"
#include "tidemark/sinks/table_options.hpp"

namespace tidemark::jobs {

/// What the binder knows of some rows beside their fields. It says nothing of windows, which the engine
/// infers.
struct Flow {
  // What they have from their sources.
  bool timed = true;
  bool has_clock = true;
  std::string zone = "UTC";
  std::multimap<std::string, TimeOptions> time_fields;  ///< By their names now, which are empty once lost.
  std::optional<std::string> bad_to;                    ///< As in `plan::Project`.

  // What they are.
  bool has_other_time = false;   ///< Their `_time` is no longer their event time.
  bool has_results = false;      ///< They stem from aggregates alone.
  bool grouped = false;          ///< There is one for each key and window.
  bool is_table = false;         ///< They are retracted at other times than their own.
  bool row_per_window = false;   ///< Aggregates without a key.
  std::vector<std::string> key;  ///< Empty if a part of it is no longer among the columns.
  ColumnTypes types;
  std::string filters;  ///< Those that a table's rows have passed, and that their retractions must pass too.
  std::optional<std::string> event_time_field;  ///< The one that `--time` named, while it still tells that.

  [[nodiscard]] TableTimes table_times() const { return {.zone = zone, .fields = time_fields}; }
  [[nodiscard]] Flow united_with(const Flow& other) const;

  /// Only what they have from their sources.
  [[nodiscard]] Flow of_new_records() const { return {timed, has_clock, zone, time_fields, bad_to}; }
};

/// For a step that goes by event time, which a changed `_time` would seem to steer.
void check_time_is_kept(const Flow& flow, const Blame& blame);

}  // namespace tidemark::jobs
