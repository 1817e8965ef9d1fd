#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bind/binding.hpp"

namespace tidemark::jobs {

class BindContext;

inline const TypedColumn window_start{{"window_start", Column::From::window_start}};
inline const TypedColumn window_end{{"window_end", Column::From::window_end}};
inline const TypedColumn pane_timing{{"timing", Column::From::timing}};
inline const TypedColumn pane_index{{"pane", Column::From::pane}};

/// Reads a column of rows, or of their stamps.
[[nodiscard]] Expression reader_of(const TypedColumn& column);
[[nodiscard]] Expression event_time_reader();

/// What comes out of a step: rows, and the names of their fields.
struct Relation {
  std::string name;
  Flow flow;
  std::vector<TypedColumn> own;

  /// If records pass through: where all other fields are to be asked for, and their place among the `own`.
  BindContext* records = nullptr;
  std::size_t records_at = 0;

  /// The row is one object, and holds all that can be had of the `records`.
  bool is_packed = false;

  /// Once the step is in the plan, which a mistake may prevent.
  std::optional<plan::Id> rows;

  /// Stands in for what a mistake has left unknown. It has every field.
  [[nodiscard]] static Relation unknown();

  [[nodiscard]] Presence presence(const std::string& field) const;
  [[nodiscard]] std::optional<std::vector<std::string>> names() const;
  [[nodiscard]] std::optional<Column::From> stamp_of(const std::string& field) const;

  // These add to what the rows hold, and throw `InvalidPipeline`.

  /// Of a field, of `_time`, or of an object with the `Field::whole_record`.
  [[nodiscard]] Expression reader(const std::string& field) const;

  /// As `reader`, but a field that no row has is null.
  [[nodiscard]] Expression lenient_reader(const std::string& field) const;

  /// All of them, but for `retract`.
  [[nodiscard]] std::vector<TypedColumn> columns() const;
};

}  // namespace tidemark::jobs
