#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/plan.hpp"
#include "tidemark/error.hpp"
#include "tidemark/jobs/diagnostics.hpp"
#include "tidemark/sinks/table_options.hpp"

namespace tidemark::jobs {

/// What the binder knows of some rows beside their fields. Windows are not among these properties, since the
/// engine infers them.
struct RowProperties {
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
  /// The filters that a table's rows have passed, and that their retractions must pass too.
  std::string filters;
  std::optional<std::string> event_time_field;  ///< The one that `--time` named, while it still tells that.

  [[nodiscard]] TableTimes table_times() const { return {.zone = zone, .fields = time_fields}; }
  [[nodiscard]] RowProperties united_with(const RowProperties& other) const;

  /// The properties that rows have from their sources, and none of the others.
  [[nodiscard]] RowProperties of_new_records() const { return {timed, has_clock, zone, time_fields, bad_to}; }
};

/// Refuses a changed `_time` in a step that goes by event time, which it would seem to steer.
void check_time_is_kept(const RowProperties& properties, const Diagnostics& diagnostics);

[[noreturn]] inline void refuse_untimed() {
  throw InvalidPipeline("_time is the event time; name its field with --time");
}

/// Whether rows have a field, as far as can be told before they come. A rare one may seem `absent`.
enum class Presence : std::uint8_t { absent, unknown, present };

/// Only the holder of an `exclusive` position may change its value.
enum class Sharing : std::uint8_t { shared, exclusive };

/// A column of results, with what is known of its values.
struct TypedColumn : OutputColumn {
  Type type = Type::any;
};

/// Where a step's records come from: a source, other steps or a join. Records have no schema, so a binding
/// gives a field a position when it is first named, and its rows hold no other.
class Binding {
 public:
  virtual ~Binding() = default;

  [[nodiscard]] virtual const RowProperties& properties() const = 0;
  virtual Presence presence(const std::string& name) = 0;

  /// All its fields, unless only the records can tell.
  virtual std::optional<std::vector<std::string>> names() { return std::nullopt; }

  /// The part of the rows' stamp that a field stands for, if it does.
  virtual std::optional<OutputColumn::From> stamp_of(const std::string& /*name*/) { return std::nullopt; }

  /// How to compute a field that need not be fetched.
  virtual std::optional<Expression> built_in(const std::string& /*name*/) { return std::nullopt; }

  /// Where a field, or the `Field::whole_record`, will be. Throws `InvalidPipeline` if there can be none.
  virtual std::size_t fetch(const std::string& name, Sharing sharing) = 0;
  [[nodiscard]] virtual Type type_at(std::size_t /*position*/) const { return Type::any; }

  /// A position for a value that the projection computes.
  virtual std::size_t spare() = 0;

  /// The source that the rows come straight from, or null.
  [[nodiscard]] virtual const ResolvedSource* resolved() const { return nullptr; }

  /// Says that the step has a late output, for which a join must keep whole records.
  virtual void keep_late() {}

  struct Planned {
    plan::Id rows;
    std::string step;             ///< The one that runs the projection.
    std::vector<plan::Id> joins;  ///< And lookups in streams. They drop late records too.
  };

  /// Adds its nodes, once all has been asked of it. Nothing if a mistake has kept an input out of the plan.
  virtual std::optional<Planned> add_to(plan::Plan& plan, const Diagnostics& diagnostics) = 0;

  /// What its rows go through.
  plan::Projection projection;
};

}  // namespace tidemark::jobs
