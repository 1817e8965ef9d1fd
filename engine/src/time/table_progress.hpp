#pragma once

#include <boost/describe/class.hpp>

#include <algorithm>
#include <cstdint>

#include "tidemark/time.hpp"

namespace tidemark::detail {

/// How far a lookup's table is known to be complete. It is pure logic, and checkpoints store it.
///
/// The table is complete up to its watermark, which stands still while nothing changes. So an idle table is
/// taken to be up to date for the records that have come. Records that come after it has woken wait for it
/// again.
struct TableProgress {
  Timestamp complete_before = min_time;
  Timestamp latest_record = min_time;
  std::uint64_t elements = 0;  ///< How many elements the lookup has had, records and changes alike.

  void see_record(Timestamp time) { latest_record = std::max(latest_record, time); }
  void follow(Timestamp table_watermark) { complete_before = std::max(complete_before, table_watermark); }

  /// Moves an idle table past the records so far. A record with a wrong clock moves no processing clock, and
  /// so cannot end all waiting for a year.
  void advance_while_idle(Timestamp record_watermark, Timestamp clock) {
    const Timestamp seen = latest_record == min_time ? min_time : std::min(latest_record, clock) + tick;
    follow(std::min(std::max(seen, record_watermark), end_of_global_window));
  }

  [[nodiscard]] bool keeps_records_waiting() const { return latest_record >= complete_before; }
};
BOOST_DESCRIBE_STRUCT(TableProgress, (), (complete_before, latest_record, elements))

}  // namespace tidemark::detail
