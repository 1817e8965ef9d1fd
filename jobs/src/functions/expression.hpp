#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "functions/frame.hpp"

namespace tidemark::jobs {

/// What is known of an expression's values before any record has come. Fields have no schema, so it is
/// little, but it decides how text compares and whether arithmetic is exact.
enum class Type : std::uint8_t {
  any,
  text,     ///< Meant as text, even if it spells a number.
  number,   ///< As it was written.
  decimal,  ///< The exact result of arithmetic, which can have more digits than its operands had.
  real,     ///< Rounded already, as a quotient is, so arithmetic on it rounds too.
};

[[nodiscard]] inline bool is_numeric(Type type) { return type >= Type::number; }

/// A bound expression: a kernel that computes a frame's values in one call. It never changes, so several
/// threads may evaluate it at once, and it is cheap to copy.
class Expression {
 public:
  /// A row that it cannot compute is null, and `Frame::fail` is told why.
  using Kernel = std::function<Operand(const Frame&)>;

  /// The constant null.
  Expression() : Expression(constant({})) {}

  Expression(Type type, Kernel kernel);

  [[nodiscard]] static Expression constant(const Value& value, Type type = Type::any);
  [[nodiscard]] static Expression column(std::size_t position, std::string field, Type type = Type::any);

  /// A copy that messages call by the name of `field`.
  [[nodiscard]] Expression named(std::string field) const;

  [[nodiscard]] Operand operator()(const Frame& frame) const { return (*kernel_)(frame); }

  /// Evaluates one row, for a caller that has no batch. Throws `BadInput` if the row is bad.
  [[nodiscard]] Value evaluate(const Row& row) const;

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] const std::string& field() const { return field_; }

  /// The position of the column, if the expression is a column and no more.
  [[nodiscard]] std::optional<std::size_t> position() const { return position_; }

  /// The value of a constant, or null for any other expression.
  [[nodiscard]] const Value* value() const { return value_.get(); }

 private:
  Type type_;
  std::shared_ptr<const Kernel> kernel_;
  std::string field_;
  std::optional<std::size_t> position_;
  std::shared_ptr<const Value> value_;
};

/// The type of a value that may come from any of `choices`. A constant null has no say.
[[nodiscard]] Type common_type(std::span<const Expression> choices);

}  // namespace tidemark::jobs
