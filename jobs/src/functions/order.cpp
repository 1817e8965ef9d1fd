#include "functions/order.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "tidemark/io/detail/decimal.hpp"

namespace tidemark::jobs {
namespace {

using Kind = Value::Kind;
constexpr auto unordered = std::partial_ordering::unordered;

bool is_digits(const Value& number) {
  return number.kind() == Kind::big_integer || number.kind() == Kind::decimal;
}

bool is_nested(const Value& value) { return value.kind() == Kind::list || value.kind() == Kind::object; }

std::strong_ordering false_first(bool a, bool b) { return (a ? 1 : 0) <=> (b ? 1 : 0); }

/// Whether the text is a number such as `9,5`, which in the order of text would come after `10,5`.
bool is_number_with_comma(std::string_view text) {
  return text.find_first_not_of("0123456789+-,.") == std::string_view::npos &&
         text.find(',') != std::string_view::npos;
}

/// Whether output would show the number that a cell spells with the cell's own digits. `08123` and
/// `1234567890.1700000001` are ids, which a reader of JSON would spoil.
bool is_plainly(const Value& number, std::string_view cell) {
  const std::string_view digits = cell.substr(std::min(cell.find_first_not_of(" \t-"), cell.size()));
  const bool is_padded = digits.size() > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9';
  if (is_padded || digits.starts_with('+')) return false;
  // `12e3` is more likely a short hash than 12,000, which programs write with a point or a sign.
  if (digits.find_first_of("eE") != std::string_view::npos)
    return digits.find_first_of(".+-") != std::string_view::npos;
  return !is_digits(number) || io::detail::is_real_in_full(number);
}

Value ordered_value(Side side, Type type, const Fail& fail) {
  const Value& value = side.value;
  if (is_nested(value))
    return fail(
        fmt::format("field \"{}\": {} has no order; name a field inside it", side.field, excerpt(value)));
  if (value.kind() == Kind::real && std::isnan(value.as_real())) return {};
  if (!value.is_text() || type == Type::text) return value;
  if (Value number = to_number_or_null(value); !number.is_null())
    return value.kind() == Kind::cell && is_plainly(number, value.as_text()) ? std::move(number)
                                                                             : Value{value};
  return is_missing(value) || is_number_with_comma(value.as_text()) ? number_of(side, fail) : value;
}

}  // namespace

std::partial_ordering compare_numbers(const Value& a, const Value& b) {
  if (a.kind() == Kind::integer && b.kind() == Kind::integer) return a.as_integer() <=> b.as_integer();
  // Rounding keeps the order of the numbers that it keeps apart.
  const double x = a.as_real();
  const double y = b.as_real();
  if (x != y || (!is_digits(a) && !is_digits(b) && (std::abs(x) < 0x1p53 || a.kind() == b.kind())))
    return x <=> y;
  const bool are_finite = std::isfinite(x) || (is_digits(a) && is_digits(b));
  return are_finite ? std::partial_ordering{io::detail::Decimal::of(a) <=> io::detail::Decimal::of(b)}
                    : x <=> y;
}

std::weak_ordering order_by_value(const Value& a, const Value& b, Type type) {
  if (a.kind() == b.kind() && (a.kind() == Kind::integer || a.kind() == Kind::time))
    return a.as_integer() <=> b.as_integer();
  if (type == Type::text && a.is_text() && b.is_text()) return a.as_text() <=> b.as_text();
  const Value x = to_number_or_null(a);
  const Value y = to_number_or_null(b);
  if (x.is_null() != y.is_null()) return false_first(x.is_null(), y.is_null());
  if (x.is_null())
    return a.is_text() && b.is_text() ? a.as_text() <=> b.as_text() : false_first(a.is_text(), b.is_text());
  const std::partial_ordering order = compare_numbers(x, y);
  return false_first(std::is_gt(order), std::is_lt(order));
}

std::weak_ordering total_order(const Value& a, const Value& b, Type type) {
  const std::weak_ordering order = order_by_value(a, b, type);
  if (std::is_neq(order)) return order;
  if (a.kind() == Kind::real && b.kind() == Kind::real)
    return false_first(std::signbit(b.as_real()), std::signbit(a.as_real()));
  if (a == b) return order;
  return std::pair{to_string(a), a.is_text()} <=> std::pair{to_string(b), b.is_text()};
}

Expression as_ordered(const Expression& values) {
  const auto kernel = [values](const Frame& frame) {
    Operand operand = values(frame);
    if (values.type() != Type::text) operand = with_integers_read(std::move(operand), frame.size());
    if (operand.vector().holds(Kind::time) || are_plain_numbers(operand, frame.size())) return operand;
    const auto convert = [&](const Fail& fail, const Value& value) {
      return ordered_value({value, values.field()}, values.type(), fail);
    };
    return map_rows<OnNull::null>(frame, convert, operand);
  };
  return {values.type(), kernel};
}

Comparison::Comparison(std::span<const Expression> sides, Asks asks, const std::string& zone)
    : asks_(asks), times_(sides.front().field(), {.format = "iso", .zone = zone}) {
  for (const Expression& side : sides) {
    has_text_ = has_text_ || side.type() == Type::text;
    has_number_ = has_number_ || is_numeric(side.type());
  }
}

std::partial_ordering Comparison::operator()(Side a, Side b, const Fail& fail) const {
  if (a.value.is_number() && b.value.is_number()) return compare_numbers(a.value, b.value);
  if (a.value.is_null() || b.value.is_null()) return unordered;
  if (a.value.is_text() && b.value.is_text() && (has_text_ || !has_number_)) return of_texts(a, b, fail);
  try {
    return of_unlike(a, b, fail);
  } catch (const BadInput& error) {
    fail(error.what());
    return unordered;
  }
}

std::partial_ordering Comparison::of_texts(Side a, Side b, const Fail& fail) const {
  const auto bytewise = a.value.as_text() <=> b.value.as_text();
  const bool are_cells = a.value.kind() == Kind::cell && b.value.kind() == Kind::cell;
  if (has_text_ || (asks_ == Asks::equality && !are_cells)) return bytewise;
  if (are_cells && (is_absent(a.value) || is_absent(b.value))) return unordered;
  for (const Side side : {a, b}) {
    if (asks_ == Asks::order && is_missing(side.value)) return unordered;
    if (asks_ == Asks::order && is_number_with_comma(side.value.as_text()) && number_of(side, fail).is_null())
      return unordered;
  }
  const Value x = to_number_or_null(a.value);
  const Value y = to_number_or_null(b.value);
  if (x.is_null() && y.is_null()) return bytewise;
  if (x.is_null() || y.is_null())
    return is_missing(a.value) || is_missing(b.value) ? unordered : false_first(x.is_null(), y.is_null());
  const std::partial_ordering order = compare_numbers(x, y);
  return std::is_eq(order) && !are_cells ? bytewise : order;
}

std::partial_ordering Comparison::of_unlike(Side a, Side b, const Fail& fail) const {
  const auto either = [&](Kind kind) { return a.value.kind() == kind || b.value.kind() == kind; };
  const bool has_number = a.value.is_number() || b.value.is_number();
  if (is_nested(a.value) || is_nested(b.value) || (either(Kind::time) && has_number)) {
    fail(
        fmt::format("{} cannot be compared with {}; compare numbers, text, or a time with text such as "
                    "'2025-01-31T12:00:00Z'",
                    describe(a), describe(b)));
    return unordered;
  }
  if (is_missing(a.value) || is_missing(b.value)) return unordered;
  if (either(Kind::time)) return times_(a.value) <=> times_(b.value);
  if (either(Kind::boolean) && !has_number && (asks_ == Asks::equality || has_text_))
    return false_first(to_boolean(a.value, a.field).as_boolean(), to_boolean(b.value, b.field).as_boolean());

  const auto number = [&](Side side) {
    const bool must_be_one =
        has_text_ || has_number_ || (side.value.is_text() && is_number_with_comma(side.value.as_text()));
    return std::pair{must_be_one ? number_of(side, fail) : to_number_or_null(side.value), must_be_one};
  };
  const auto [x, needs_x] = number(a);
  const auto [y, needs_y] = number(b);
  if ((needs_x && x.is_null()) || (needs_y && y.is_null())) return unordered;
  return x.is_null() || y.is_null() ? false_first(x.is_null(), y.is_null()) : compare_numbers(x, y);
}

}  // namespace tidemark::jobs
