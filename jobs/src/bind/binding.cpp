#include "bind/binding.hpp"

namespace tidemark::jobs {

RowProperties RowProperties::united_with(const RowProperties& other) const {
  RowProperties both = *this;
  both.timed = timed && other.timed;
  both.has_clock = has_clock || other.has_clock;
  both.time_fields.insert(other.time_fields.begin(), other.time_fields.end());
  if (!bad_to) both.bad_to = other.bad_to;
  both.has_other_time = has_other_time || other.has_other_time;
  both.has_results = has_results && other.has_results;
  both.is_table = is_table || other.is_table;
  both.filters += other.filters;
  // Each side may have a row for the same key and window.
  both.grouped = both.row_per_window = false;
  both.key.clear();
  if (event_time_field != other.event_time_field) both.event_time_field.reset();
  if (types != other.types) both.types.clear();
  return both;
}

void check_time_is_kept(const RowProperties& properties, const Diagnostics& diagnostics) {
  diagnostics.require(
      !properties.has_other_time || !properties.timed,
      "_time has been given another value, but this step follows the event time that the record "
      "was read with; give that expression to --time, or give the column another name");
}

}  // namespace tidemark::jobs
