#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/detail/arrow/c_abi.hpp"
#include "tidemark/io/detail/logical.hpp"

namespace tidemark::io::detail::arrow {

/// An `ArrowSchema`, parsed.
struct DataType {
  enum class Storage : std::uint8_t {
    unknown,
    null,
    boolean,
    integer,
    unsigned_integer,
    real,
    bytes,
    viewed_bytes,
    fixed_bytes,
    duration,
    dictionary,
    list,
    fixed_list,
    map,
    record
  };

  explicit DataType(const ArrowSchema& schema);

  /// The columns of plain values in it.
  [[nodiscard]] int leaves() const;

  /// The dotted paths of a record's fields.
  [[nodiscard]] std::vector<std::string> paths() const;

  std::string name;
  std::string format;
  Storage storage = Storage::unknown;
  std::size_t width = 0;  ///< In bytes: of a value, or else of an offset. For a fixed list, its length.
  Logical logical;
  std::vector<DataType> children;
  std::vector<DataType> dictionary;  ///< The one type of its entries, if the values are indexes.
};

/// Where a dotted path leads in a record.
struct ColumnRoute {
  std::vector<std::size_t> steps;  ///< The child to take at each level.
  const DataType* type = nullptr;
  int first_leaf = 0;
  std::string rest;  ///< What is left of the path inside a map.
};

/// By the rules of `find_at`. None if no row can have the path.
[[nodiscard]] std::optional<ColumnRoute> route_to(const DataType& record, std::string_view path);

}  // namespace tidemark::io::detail::arrow
