#include "functions/expression.hpp"

#include <algorithm>
#include <utility>

#include "tidemark/error.hpp"

namespace tidemark::jobs {

Expression::Expression(Type type, Kernel kernel)
    : type_(type), kernel_(std::make_shared<const Kernel>(std::move(kernel))) {}

Expression Expression::constant(const Value& value, Type type) {
  Vector one;
  one.push_back(value);
  Expression result(type, [one = std::move(one)](const Frame&) { return Operand::repeated(one); });
  result.value_ = std::make_shared<const Value>(value);
  return result;
}

Expression Expression::column(std::size_t position, std::string field, Type type) {
  Expression result(type, [position](const Frame& frame) { return frame.column(position); });
  result.field_ = std::move(field);
  result.position_ = position;
  return result;
}

Expression Expression::named(std::string field) const {
  Expression result = *this;
  result.field_ = std::move(field);
  return result;
}

Value Expression::evaluate(const Row& row) const {
  if (position_) return row[*position_];
  Vectors values;
  values.push_back(row);
  Failures failures;
  const Operand result = (*this)(Frame(values, {1}, failures));
  if (failures.any()) throw BadInput(failures.reason(0));
  return Cursor{result}[0];
}

Type common_type(std::span<const Expression> choices) {
  std::optional<Type> common;
  for (const Expression& choice : choices) {
    if (choice.value() != nullptr && choice.value()->is_null()) continue;
    const Type known = common.value_or(choice.type());
    const Type widest = std::max(known, choice.type());
    // What has been computed or rounded stays so, whatever it is mixed with.
    common = known == choice.type() || widest >= Type::decimal ? widest : Type::any;
  }
  return common.value_or(Type::any);
}

}  // namespace tidemark::jobs
