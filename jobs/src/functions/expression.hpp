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

  /// Null.
  Expression() : Expression(constant({})) {}

  Expression(Type type, Kernel kernel);

  [[nodiscard]] static Expression constant(const Value& value, Type type = Type::any);
  [[nodiscard]] static Expression column(std::size_t position, std::string field, Type type = Type::any);

  /// The same, standing for a field in messages.
  [[nodiscard]] Expression named(std::string field) const;

  [[nodiscard]] Operand operator()(const Frame& frame) const { return (*kernel_)(frame); }

  /// For a caller that has no batch. Throws `BadInput` if the row is bad.
  [[nodiscard]] Value evaluate(const Row& row) const;

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] const std::string& field() const { return field_; }

  /// If it is a column and no more.
  [[nodiscard]] std::optional<std::size_t> position() const { return position_; }

  /// Null unless it is a constant.
  [[nodiscard]] const Value* value() const { return value_.get(); }

 private:
  Type type_;
  std::shared_ptr<const Kernel> kernel_;
  std::string field_;
  std::optional<std::size_t> position_;
  std::shared_ptr<const Value> value_;
};

/// That of a value which may come from any of these. A constant null has no say.
[[nodiscard]] Type common_type(std::span<const Expression> choices);

}  // namespace tidemark::jobs
