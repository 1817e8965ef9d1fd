#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "read/projection.hpp"

namespace tidemark::detail {

/// A short cut for the commonest records: objects of plain scalars in ASCII, with the names of the record
/// before. It compares the text between values with what it learned, and so tokenises nothing. It rejects no
/// record: whatever it declines goes to simdjson.
class FlatJson {
 public:
  explicit FlatJson(const Projection& projection) : projection_(projection) {}

  /// True only if the record is valid and its fields are in their slots. Otherwise slots may hold anything.
  bool decode(std::string_view record, Row& row);

 private:
  /// One member of the last record.
  struct Step {
    std::string lead;  ///< From the end of the value before to the start of this one, such as `,"page":`.
    std::optional<std::size_t> slot;
  };

  bool learn(std::size_t index, std::string_view rest);

  const Projection& projection_;
  std::vector<Step> steps_;
};

}  // namespace tidemark::detail
