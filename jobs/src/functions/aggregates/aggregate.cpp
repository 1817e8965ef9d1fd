#include "functions/aggregates/aggregate.hpp"

#include <algorithm>
#include <cmath>

#include "errors/refuse.hpp"
#include "functions/exact.hpp"
#include "functions/order.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark::jobs {
namespace {

Value finite_number(Side side, bool is_summand, const Fail& fail) {
  Value number = number_of(side, fail);
  if (number.is_null() || number.kind() == Value::Kind::integer) return number;
  if (std::isnan(number.as_real())) return {};
  if (is_summand && has_too_many_digits(number))
    return fail(fmt::format("{} overflows the 38 digits of a sum; cast it as double to accept rounding",
                            describe(side)));
  if (!std::isinf(number.as_real())) return number;
  if (side.value.kind() != Value::Kind::real)
    return fail(describe(side) + " is too large for a real number; correct the record");
  // `describe` spells it as JSON does, which is null.
  return fail(fmt::format("{}Infinity{} is not a finite number; correct the record",
                          number.as_real() < 0 ? "-" : "",
                          side.field.empty() ? "" : fmt::format(" (field \"{}\")", side.field)));
}

Expression as_finite(const Expression& values, bool is_summand) {
  return {std::max(values.type(), Type::number), [values, is_summand](const Frame& frame) {
            Operand operand = with_integers_read(values(frame), frame.size());
            if (are_plain_numbers(operand, frame.size())) return operand;
            const auto convert = [&](const Fail& fail, const Value& value) {
              return finite_number({value, values.field()}, is_summand, fail);
            };
            return map_rows<OnNull::null>(frame, convert, operand);
          }};
}

}  // namespace

Expression prepared_for(Use use, const Expression& values) {
  switch (use) {
    case Use::number: return as_finite(values, false);
    case Use::summand: return as_finite(values, true);
    case Use::ordered: return as_ordered(values);
    case Use::truth: return as_truth(values);
    case Use::as_read: break;
  }
  return values;
}

std::span<const AggregateFunction> all_aggregates() {
  static const std::vector<AggregateFunction> all = [] {
    std::vector<AggregateFunction> joined;
    for (const auto family : {counting_aggregates(), statistical_aggregates(), picking_aggregates(),
                              distinct_aggregates(), sequence_aggregates()})
      joined.insert(joined.end(), family.begin(), family.end());
    return joined;
  }();
  return all;
}

const AggregateFunction& aggregate_named(std::string_view name) {
  if (name == "avg") name = "mean";
  std::vector<std::string> names;
  for (const AggregateFunction& function : all_aggregates()) {
    if (function.name == name) return function;
    names.emplace_back(function.name);
  }
  if (name == "median") refuse("there is no aggregate `median`; write quantile(x, 0.5)");
  refuse("there is no aggregate `{}`; {}", name, suggest_name(name, names));
}

}  // namespace tidemark::jobs
