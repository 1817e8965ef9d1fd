#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "commit/spool.hpp"
#include "table/plan.hpp"

namespace tidemark::sinks {

using detail::MaybeType;

/// A column that some changes have values for.
struct SeenColumn {
  std::string name;
  MaybeType type;  ///< Of those values.
  bool outgrows_real = false;
};

/// Reads what a `ChangeEncoder` made as flat rows, in which the members of an object are columns too.
class ChangeReader {
 public:
  struct Change {
    bool deletes = false;
    Row row;  ///< A value for each of `columns()`.
  };

  /// Reads all the changes once, to learn their columns. The plan must outlive it.
  ChangeReader(const TablePlan& plan, SpoolReader changes);
  ChangeReader(const ChangeReader&) = delete;
  ChangeReader& operator=(const ChangeReader&) = delete;

  /// Members come where their object was, in the order of their first appearance.
  [[nodiscard]] const std::vector<SeenColumn>& columns() const { return columns_; }

  /// The plan's key, unless the rows name it.
  [[nodiscard]] std::vector<std::string> key() const;

  /// As many as one statement should take. None at the end.
  [[nodiscard]] std::vector<Change> next();

 private:
  template <class Visit>
  bool read(Decoder& decoder, const Visit& visit);
  const std::vector<std::size_t>& places_of(std::span<const Member> members);
  void note_key(const Value& columns);
  void move_members_to(std::size_t place);

  const TablePlan& plan_;
  std::span<const std::string> written_;  // Of the plan's columns.
  SpoolReader changes_;
  Decoder decoder_{std::string_view()};  // Of the piece that is being read.
  std::vector<SeenColumn> columns_;
  Value key_columns_;                                 // As the first row names them.
  std::vector<std::size_t> own_places_;               // Of the plan's named columns.
  std::map<std::string, std::size_t> member_places_;  // By folded name.

  // The member names of the last object and their places, as the next object mostly has the same.
  std::vector<std::string> last_names_;
  std::vector<std::size_t> last_places_;
};

}  // namespace tidemark::sinks
