#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/io/format.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::io::detail {

/// The wanted fields sorted by who fills them, each with its slot in the row.
struct Projection {
  struct Wanted {
    std::string name;
    std::size_t slot = 0;
    bool required = false;
  };

  explicit Projection(const std::vector<Field>& fields);

  /// Fills the slots of names that were listed again.
  void fill_repeats(Row& row) const {
    for (const auto& [first, again] : repeats) row[again] = row[first];
  }

  /// The same for the rows of vectors from `first_row` on.
  void fill_repeats(std::span<Vector> fields, std::size_t first_row) const;

  std::size_t size;
  std::vector<Wanted> named;  ///< Each name once.
  std::optional<std::size_t> whole_record;
  std::optional<std::size_t> file;
  std::optional<std::size_t> line_number;
  std::vector<std::pair<std::size_t, std::size_t>> repeats;
};

}  // namespace tidemark::io::detail
