#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/bytes.hpp"
#include "tidemark/time.hpp"

namespace tidemark::detail {

/// How the rows of a table come to an end.
struct TableRules {
  /// A row ends where the next of its key begins. Otherwise it is only hidden, and shows again if that one is
  /// retracted.
  bool replaces = true;

  /// A row can be retracted, so a key that has none may once have had some.
  bool retracts = false;
};

/// The rows that one key of a table has had, each with the event times in which it was valid. Pure.
///
///     add(10, a), add(20, b), retract(30, b)        before 10   from 10   from 20   from 30
///       if rows replace each other                  none        a         b         none
///       if they do not                              none        a         b         a
///
/// A change at some time holds for a record of that very time, and of two rows that begin together the one
/// that came later wins. The *horizon* is the time from which every record must find its row, and never
/// falls.
class RowVersions {
 public:
  void add(Timestamp time, std::string_view row, const TableRules& rules, Timestamp horizon);
  void retract(Timestamp time, std::string_view row, const TableRules& rules);

  /// Frees the rows that had ended by the horizon. What is left depends on that alone, and not on how often
  /// this was called on the way there.
  void forget_before(Timestamp horizon);

  /// Whether `at` is sure of its answer. Before the horizon it still is, unless a freed row could be the one.
  [[nodiscard]] bool knows(Timestamp time, const TableRules& rules, Timestamp horizon) const;

  /// The row that was valid at `time`, which lasts until the next change.
  [[nodiscard]] std::optional<std::string_view> at(Timestamp time) const;

  /// No row can be freed until the horizon reaches this time.
  [[nodiscard]] Timestamp next_end() const { return next_end_; }

  [[nodiscard]] bool empty() const { return versions_.empty(); }
  [[nodiscard]] std::size_t size() const { return versions_.size(); }

  void save(Encoder& out) const;
  void load(Decoder& in);

 private:
  struct Version {
    std::string row;
    Timestamp until = Timestamp::max();  ///< The first time at which the row is no longer valid.
  };

  void end(Version& version, Timestamp time);

  std::multimap<Timestamp, Version> versions_;  ///< The key is the time from which a version is valid.
  Timestamp known_from_ = min_time;             ///< No freed row was valid at this time or later.
  Timestamp next_end_ = Timestamp::max();
};

}  // namespace tidemark::detail
