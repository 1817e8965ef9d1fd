#pragma once

#include "columns/column_times.hpp"
#include "table/database.hpp"

namespace tidemark::sinks {

/// A value in the type of its column. What cannot be converted is left for the database to take or refuse.
/// Throws `BadInput` if that would store a wrong time.
[[nodiscard]] Value conformed(Value value, const TableColumn& column, const ColumnTimes& times);

/// The same for a part of a row's key, in which equal values are spelled alike and others stay apart.
[[nodiscard]] Value conformed_key(Value value, const TableColumn& column, const ColumnTimes& times);

}  // namespace tidemark::sinks
