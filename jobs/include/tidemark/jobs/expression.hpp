#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tidemark/io/value.hpp"

namespace tidemark::jobs {

/// A compiled function of a row. It never changes, so several threads may evaluate it at once.
class Expression {
 public:
  /// Returns a value of the row, one of its own, or `scratch` once it has stored the result there.
  using Evaluate = std::function<const Value&(const Row& row, Value& scratch)>;

  /// `field` names, for messages, the field that the expression stands for, if it does.
  explicit Expression(Evaluate evaluate, std::string field = {})
      : evaluate_(std::move(evaluate)), field_(std::move(field)) {}

  [[nodiscard]] static Expression constant(Value value);
  [[nodiscard]] static Expression at(std::size_t position, std::string field);

  /// The result, which lasts as long as the expression, `row` and `scratch` all do. Throws `BadInput` for a
  /// value that an operator cannot use and for an integer that overflows.
  const Value& operator()(const Row& row, Value& scratch) const { return evaluate_(row, scratch); }

  [[nodiscard]] Value operator()(const Row& row) const;

  /// The result as a truth. Null, which is neither true nor false, is nothing.
  [[nodiscard]] std::optional<bool> truth(const Row& row) const;

  /// The result as a number or null.
  [[nodiscard]] Value number(const Row& row) const;

  [[nodiscard]] const std::string& field() const { return field_; }

 private:
  Evaluate evaluate_;
  std::string field_;
};

/// What the names and times in an expression mean.
struct Scope {
  /// Gives the expression that reads a field, or throws `InvalidPipeline`. Called only while compiling.
  std::function<Expression(const std::string& name)> field;

  /// For text that is compared with a time and states no offset.
  std::string zone = "UTC";
};

/// Compiles the SQL that docs/cli.md describes. Throws `InvalidPipeline` with the column of the mistake.
[[nodiscard]] Expression compile(std::string_view text, const Scope& scope);

}  // namespace tidemark::jobs
