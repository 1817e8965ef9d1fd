#include "folds.hpp"

#include <fmt/core.h>

#include "expression/values.hpp"

namespace tidemark::jobs {

void SumOfValues::merge(Total& into, const Total& from) const {
  if (from.has_whole) add_whole(into, from.whole);
  into.real += from.real;
  into.has_real = into.has_real || from.has_real;
}

Value SumOfValues::extract(const Total& total) {
  if (total.has_real) return Value::real(total.real + static_cast<double>(total.whole));
  return total.has_whole ? Value::integer(total.whole) : Value{};
}

void SumOfValues::refuse_overflow(std::int64_t total, std::int64_t number) const {
  throw Error(fmt::format(
      "the sum of \"{}\" overflows a 64-bit integer at {} + {}; multiply by 1.0 to accept rounding",
      argument_, total, number));
}

void ExtremeOfValues::merge(Value& best, const Value& value) const {
  if (value.is_null()) return;
  if (best.is_null() || std::is_lt(end_ == End::least ? order(value, best) : order(best, value)))
    best = value;
}

std::partial_ordering ExtremeOfValues::order(const Value& a, const Value& b) const {
  if (a.is_number() && b.is_number()) return compare_numbers(a, b);
  if (a.is_text() && b.is_text()) return a.as_text() <=> b.as_text();
  if (a.kind() == b.kind()) {
    return a.kind() == Value::Kind::time ? a.as_time() <=> b.as_time()
                                         : compare_numbers(to_number(a), to_number(b));
  }
  throw Error(fmt::format("\"{0}\" has both {1} and {2}, which have no order; write number({0}) or text({0})",
                          argument_, excerpt(a), excerpt(b)));
}

}  // namespace tidemark::jobs
