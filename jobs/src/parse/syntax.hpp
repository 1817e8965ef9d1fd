#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/value.hpp"

namespace tidemark::jobs {

/// An expression as it was written. An operator is a call whose name is its symbol or its keyword.
struct Syntax {
  enum class Kind : std::uint8_t { literal, field, call };

  Kind kind = Kind::literal;
  std::size_t offset = 0;  ///< Where the node's token is in the text.
  std::string name;        ///< A field's name, or a call's in lower case.
  Value literal;
  std::vector<Syntax> arguments;
  std::size_t height = 1;

  /// The names of all the fields in it.
  [[nodiscard]] std::set<std::string> fields() const;
};

/// Throws `InvalidPipeline` with the column of the mistake.
[[nodiscard]] Syntax parse_expression(std::string_view text);

}  // namespace tidemark::jobs
