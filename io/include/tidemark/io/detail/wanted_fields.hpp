#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/io/format.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::io::detail {

/// The wanted fields sorted by who fills them, each with its slot in the row.
struct WantedFields {
  struct Wanted {
    std::string name;
    std::size_t slot = 0;
    bool required = false;
  };

  explicit WantedFields(const std::vector<Field>& fields);

  /// The same, for an input that need not have these names: they are no longer required.
  [[nodiscard]] WantedFields sparing(const std::set<std::string>& names) const;

  /// The same, for an input that lacks them: they become `unread`.
  [[nodiscard]] WantedFields without(const std::set<std::string>& names) const;

  /// Fills the slots of names that were listed again.
  void fill_repeats(Row& row) const {
    for (const auto& [first, again] : repeats) row[again] = row[first];
  }

  /// The same for the rows of vectors from `first_row` on.
  void fill_repeats(std::span<Vector> fields, std::size_t first_row) const;

  /// Fills the slots that come from a record's place, and then the repeats.
  void fill_place(Row& row, std::string_view path, std::int64_t number) const {
    if (file) row[*file] = Value::text(path);
    if (line_number) row[*line_number] = Value::integer(number);
    fill_repeats(row);
  }

  /// The same for `count` more rows of vectors, and the slots that are `unread`.
  template <class NumberOf>
  void fill_places(std::span<Vector> fields, std::size_t first_row, std::size_t count, std::string_view path,
                   const NumberOf& number_of) const {
    for (std::size_t i = 0; file && i < count; ++i) fields[*file].push_text(Value::Kind::text, path);
    for (std::size_t i = 0; line_number && i < count; ++i) fields[*line_number].push_integer(number_of(i));
    for (const std::size_t slot : unread) {
      for (std::size_t i = 0; i < count; ++i) fields[slot].push_null();
    }
    fill_repeats(fields, first_row);
  }

  std::size_t size;
  std::vector<Wanted> named;        ///< Each name once.
  std::vector<std::size_t> unread;  ///< The slots that are always null.
  std::optional<std::size_t> whole_record;
  bool is_of_envelopes = false;  ///< The whole record may then have `unreadable` values.
  std::optional<std::size_t> file;
  std::optional<std::size_t> line_number;
  std::vector<std::pair<std::size_t, std::size_t>> repeats;
};

}  // namespace tidemark::io::detail
