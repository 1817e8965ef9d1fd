#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tidemark/detail/sparse.hpp"
#include "tidemark/error.hpp"
#include "tidemark/source_event.hpp"
#include "tidemark/time.hpp"

namespace tidemark::detail {

/// One decoded item of a split, as the merge of splits sees it.
struct Entry {
  enum class Kind : std::uint8_t { record, filtered, empty, bad, watermark, clock, event };

  Timestamp time = min_time;
  Timestamp arrival = max_time;  ///< The arrival is `max_time` if it is not known.
  Kind kind = Kind::record;
  bool bundled = false;  ///< The item shares the step of the item before it.
  bool stray = false;    ///< The record seems to have a wrong clock, and so moves no time.

  /// Whether the item is a good record, filtered or not. A record that held an empty list is neither, and has
  /// no time.
  [[nodiscard]] bool is_record() const { return kind <= Kind::filtered; }
};

/// A decoded chunk without its values, a column for each part of an `Entry`. Most chunks have only times.
struct Entries {
  Array<Timestamp> times;
  Sparse<Timestamp> arrivals{max_time};
  Sparse<Entry::Kind> kinds;
  Sparse<std::uint8_t> bundled;
  Sparse<std::uint8_t> strays;

  /// Each item's row among the values. It stays empty until some item has had no value.
  std::vector<std::uint32_t> rows;

  std::map<std::size_t, std::string> reasons;  ///< Why each `bad` item is bad, by item.
  std::vector<SourceEvent> events;             ///< There is one of these for each item of the kind `event`.

  [[nodiscard]] std::size_t size() const { return times.size(); }
  [[nodiscard]] std::size_t row(std::size_t item) const { return rows.empty() ? item : rows[item]; }

  [[nodiscard]] Entry operator[](std::size_t item) const {
    return {times[item], arrivals[item], kinds[item], bundled[item] != 0, strays[item] != 0};
  }

  /// The index after the last item that shares a step with `item`.
  [[nodiscard]] std::size_t end_of_bundle(std::size_t item) const {
    while (bundled[item + 1] != 0) ++item;
    return item + 1;
  }

  /// Adds a record, whose value has been put in that row.
  void add_record(std::size_t row, Timestamp time, Timestamp arrival) {
    if (!rows.empty()) rows.push_back(static_cast<std::uint32_t>(row));
    arrivals.set(size(), arrival);
    times.push_back(time);
  }

  /// Adds records without times, whose values are in the rows from `first_row` on.
  void add_records(std::size_t first_row, std::size_t count);

  void add_without_value(const Entry& entry);

  /// Makes a record bad. It keeps its row.
  void reject(std::size_t item, std::string reason);

  /// Calls `check(item)` for each record that is kept, and rejects those for which it throws `BadInput`.
  template <class Check>
  void check_records(const Check& check) {
    for (std::size_t item = 0, end = size(); item < end; ++item) {
      try {
        for (; item < end; ++item) {
          if (kinds[item] == Entry::Kind::record) check(item);
        }
      } catch (const BadInput& error) {
        reject(item, error.what());
      }
    }
  }

  /// Screens one record, in a walk through the `rows` of values: it calls `keep()` if that row's record is
  /// still kept. The record is filtered if `keep` returns false, and bad if it throws `BadInput`. Start
  /// `item` at 0.
  template <class Keep>
  void screen_row(std::size_t row, std::size_t& item, const Keep& keep) {
    while (this->row(item) != row) ++item;
    try {
      if (kinds[item] == Entry::Kind::record && !keep()) kinds.set(item, Entry::Kind::filtered);
    } catch (const BadInput& error) {
      reject(item, error.what());
    }
  }

  /// Removes the items from `size` on, of which none may be an event.
  void truncate(std::size_t size);
  void clear();
};

}  // namespace tidemark::detail
