#include "functions/predicate.hpp"

namespace tidemark::jobs {
namespace {

Truth truth_if(bool holds) { return holds ? Truth::yes : Truth::no; }

}  // namespace

Predicate::Predicate(const Expression& left, ComparisonOperator test, const Expression& right,
                     const std::string& zone)
    : test_(test),
      by_order_{truth_if(test.less), truth_if(test.equal), truth_if(test.greater)},
      compare_(std::array{left, right},
               test.less == test.greater ? Comparison::Asks::equality : Comparison::Asks::order, zone),
      fields_{left.field(), right.field()} {
  const Value* const value = right.value();
  if (test.less == test.greater && value != nullptr && value->is_text())
    constant_ = Prefix::of(value->as_text());
}

Truth Predicate::truth_of(std::partial_ordering order) const {
  if (order == std::partial_ordering::unordered) return Truth::unknown;
  return by_order_[(std::is_gteq(order) ? 1 : 0) + (std::is_gt(order) ? 1 : 0)];
}

Truths Predicate::of_integers(std::size_t size, const Operand& left, const Operand& right) const {
  Truths truths(size);
  for_each_word_pair(
      size, left, right,
      [out = truths.data(), by_order = by_order_](std::size_t row, std::int64_t a, std::int64_t b) {
        out[row] = by_order[1 + static_cast<int>(a > b) - static_cast<int>(a < b)];
      });
  return truths;
}

Truths Predicate::operator()(const Frame& frame, const Operand& left, const Operand& right) const {
  const Vector& a = left.vector();
  const Vector& b = right.vector();
  if (a.holds_only(Value::Kind::integer) && b.holds_only(Value::Kind::integer))
    return of_integers(frame.size(), left, right);
  Truths truths(frame.size());
  const auto for_each_pair = [&](const auto& order) {
    for (std::size_t row = 0; row < truths.size(); ++row) {
      const std::size_t i = left.place_of(row);
      const std::size_t j = right.place_of(row);
      truths[row] = a.is_null(i) || b.is_null(j) ? Truth::unknown : order(i, j);
    }
  };
  const auto both_hold = [&](Value::Kind kind) { return a.holds(kind) && b.holds(kind); };

  if (both_hold(Value::Kind::integer) || both_hold(Value::Kind::time)) {
    for_each_pair([&](std::size_t i, std::size_t j) { return truth_of(a.words()[i] <=> b.words()[j]); });
  } else if (!compare_.is_textual() || !holds_text(a) || !holds_text(b)) {
    Cursor x{left};
    Cursor y{right};
    for (std::size_t row = 0; row < truths.size(); ++row)
      truths[row] = truth_of(compare_({x[row], fields_[0]}, {y[row], fields_[1]}, {frame, row}));
  } else if (constant_) {
    for_each_pair([&, &text = *constant_](std::size_t i, std::size_t) {
      return by_order_[text.is_all_of(a, i) ? 1 : 0];
    });
  } else if (test_.less == test_.greater) {
    for_each_pair(
        [&](std::size_t i, std::size_t j) { return truth_if((a.text(i) == b.text(j)) == test_.equal); });
  } else {
    for_each_pair([&](std::size_t i, std::size_t j) { return truth_of(a.text(i) <=> b.text(j)); });
  }
  return truths;
}

}  // namespace tidemark::jobs
