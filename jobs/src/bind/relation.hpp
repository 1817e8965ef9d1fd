#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bind/binding.hpp"

namespace tidemark::jobs {

class BindContext;

inline const TypedColumn window_start{{"window_start", OutputColumn::From::window_start}};
inline const TypedColumn window_end{{"window_end", OutputColumn::From::window_end}};
inline const TypedColumn pane_timing{{"timing", OutputColumn::From::timing}};
inline const TypedColumn pane_index{{"pane", OutputColumn::From::pane}};

/// Reads a column of rows, or of their stamps.
[[nodiscard]] Expression reader_of(const TypedColumn& column);
[[nodiscard]] Expression event_time_reader();

/// What comes out of a step: rows, and the names of their fields.
struct Relation {
  std::string name;
  RowProperties properties;
  std::vector<TypedColumn> own;

  /// Where all other fields are to be asked for if records pass through, and their place among the `own`.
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
  [[nodiscard]] std::optional<OutputColumn::From> stamp_of(const std::string& field) const;

  // These add to what the rows hold, and throw `InvalidPipeline`.

  /// The expression that reads a field, `_time`, or an object with the `Field::whole_record`.
  [[nodiscard]] Expression reader(const std::string& field) const;

  /// Reads a field as `reader` does, but one that no row has is null.
  [[nodiscard]] Expression lenient_reader(const std::string& field) const;

  /// All the columns but `retract`.
  [[nodiscard]] std::vector<TypedColumn> columns() const;
};

}  // namespace tidemark::jobs
