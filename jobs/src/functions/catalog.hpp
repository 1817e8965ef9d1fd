#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "functions/expression.hpp"
#include "parse/syntax.hpp"

namespace tidemark::jobs {

/// A call whose arguments have been bound.
struct Call {
  const Syntax& syntax;
  std::vector<Expression> arguments;
  const std::string& zone;  ///< For times that state no offset, and for the calendar.

  /// An argument that is needed before any record. Throws `InvalidPipeline`, which calls it `role`.
  [[nodiscard]] std::string_view literal_text(std::size_t argument, std::string_view role) const;
};

inline constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

/// A function or an operator. A new one is a line in its family's table.
struct Function {
  std::string_view name;
  std::size_t least_arguments;
  std::size_t most_arguments;
  Expression (*bind)(const Call&);  ///< May throw `InvalidPipeline`, without a place.

  // Empty for an operator, whose arguments the grammar counts.
  std::string_view example;
  std::string_view help;  ///< What the example gives.
};

[[nodiscard]] std::span<const Function> cast_functions();
[[nodiscard]] std::span<const Function> comparison_functions();
[[nodiscard]] std::span<const Function> hash_functions();
[[nodiscard]] std::span<const Function> logic_functions();
[[nodiscard]] std::span<const Function> nested_functions();
[[nodiscard]] std::span<const Function> number_functions();
[[nodiscard]] std::span<const Function> pattern_functions();
[[nodiscard]] std::span<const Function> text_functions();
[[nodiscard]] std::span<const Function> time_functions();
[[nodiscard]] std::span<const Function> url_functions();

/// The functions of every family.
[[nodiscard]] std::span<const Function> all_functions();

}  // namespace tidemark::jobs
