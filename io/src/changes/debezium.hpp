#pragma once

#include <optional>

#include "tidemark/changes.hpp"
#include "tidemark/io/value.hpp"

// What Debezium writes for a change.

namespace tidemark::io::detail {

struct ChangeEvent {
  std::optional<ChangeKind> kind;  ///< None if it changes no row, as a logical decoding message does not.
  Value row;                       ///< For a removal, what is known of the old row. It may be null.
  Value before;                    ///< What an update knows of the old row.
  std::optional<Timestamp> time;
  LogPosition position;
};

/// Reads an event, or a record that `ExtractNewRecordState` has flattened. Throws `BadInput`.
[[nodiscard]] ChangeEvent debezium_event(Value record);

/// Reads a row that may be marked as `__deleted`. Throws `BadInput`.
[[nodiscard]] ChangeEvent upsert_event(Value record);

/// Whether the value stands in for one that an update has not changed, and that the database has left out.
[[nodiscard]] bool is_unavailable(const Value& value);

}  // namespace tidemark::io::detail
