#pragma once

#include <functional>
#include <string>

#include "functions/expression.hpp"
#include "parse/step_syntax.hpp"

namespace tidemark::jobs {

/// What the names and times in an expression mean.
struct Scope {
  /// Gives the expression that reads a field, or throws `InvalidPipeline`.
  std::function<Expression(const std::string& name)> field;

  std::string zone = "UTC";
};

/// Throws `InvalidPipeline` with the column of the mistake.
[[nodiscard]] Expression bind_expression(const Phrase& phrase, const Scope& scope);

/// Whether it would bind if every field that it names were there.
[[nodiscard]] bool is_expression(const Phrase& phrase);

}  // namespace tidemark::jobs
