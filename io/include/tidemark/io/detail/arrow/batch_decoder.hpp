#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tidemark/io/detail/arrow/data_type.hpp"
#include "tidemark/io/detail/wanted_fields.hpp"
#include "tidemark/io/detail/zone.hpp"

namespace tidemark::io::detail::arrow {

/// The leaves of a record, in order, that hold the wanted fields.
[[nodiscard]] std::vector<int> leaves_in_use(const DataType& record, const WantedFields& wanted_fields);

/// Why a row is bad, for a reason that one of its values gave.
[[nodiscard]] std::string in_field(std::string_view path, std::string_view reason);

/// Takes the wanted fields from batches, which are struct arrays of one type. Safe to share between threads.
class BatchDecoder {
 public:
  /// Why rows are bad, by their number among those that were decoded.
  using Reasons = std::map<std::size_t, std::string>;

  /// Batches are of the type `read`, which has at least the `leaves_in_use` of `whole`.
  BatchDecoder(const DataType& whole, DataType read, const WantedFields& wanted_fields, Zone zone);
  BatchDecoder(const BatchDecoder&) = delete;
  BatchDecoder& operator=(const BatchDecoder&) = delete;

  /// Adds `count` values to the vectors of the named fields and of the whole record.
  Reasons decode(const ArrowArray& batch, std::int64_t first, std::size_t count,
                 std::span<Vector> fields) const;

 private:
  struct Target {
    std::string name;
    std::size_t slot = 0;
    std::optional<ColumnRoute> route;
    bool is_envelope = false;
  };

  DataType type_;
  Zone zone_;
  std::vector<Target> targets_;
  std::string refusal_;  // If a required field is missing.
};

}  // namespace tidemark::io::detail::arrow
