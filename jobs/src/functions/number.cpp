#include <array>
#include <cmath>
#include <optional>

#include "errors/refuse.hpp"
#include "functions/catalog.hpp"
#include "functions/conversions.hpp"
#include "functions/exact.hpp"
#include "tidemark/detail/prefetch.hpp"

namespace tidemark::jobs {
namespace {

/// Returns false if a word cannot hold the result. The symbol is `+`, `-` or `*`.
bool calculate_words(std::int64_t a, char symbol, std::int64_t b, std::int64_t& result) {
  if (symbol == '+') return !__builtin_add_overflow(a, b, &result);
  return symbol == '-' ? !__builtin_sub_overflow(a, b, &result) : !__builtin_mul_overflow(a, b, &result);
}

double calculate_reals(double a, char symbol, double b) {
  switch (symbol) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return a / b;
    default: return std::fmod(a, b);
  }
}

Exact calculate_exactly(Exact a, char symbol, const Exact& b) {
  switch (symbol) {
    case '+': return std::move(a += b);
    case '-': return std::move(a += -b);
    case '*': return a * b;
    default: return a % b;
  }
}

/// `+`, `-`, `*`, `/` or `%`. Times count as milliseconds.
class Arithmetic {
 public:
  Arithmetic(Expression left, char symbol, Expression right)
      : left_(std::move(left)), right_(std::move(right)), symbol_(symbol) {}

  [[nodiscard]] Type type() const {
    return symbol_ == '/' || left_.type() == Type::real || right_.type() == Type::real ? Type::real
                                                                                       : Type::decimal;
  }

  Operand operator()(const Frame& frame) const {
    const Operand a = left_(frame);
    const Operand b = right_(frame);
    if (auto words = of_integers(with_integers_read(a, frame.size()), with_integers_read(b, frame.size()),
                                 frame.size()))
      return std::move(*words);
    const auto calculate = [this](const Fail& fail, const Value& x, const Value& y) {
      return of_values({x, left_.field()}, {y, right_.field()}, fail);
    };
    return map_rows<OnNull::call>(frame, calculate, a, b);
  }

  [[nodiscard]] Value of_values(Side a, Side b, const Fail& fail) const {
    if (a.value.kind() == Value::Kind::time || b.value.kind() == Value::Kind::time)
      return of_times(a, b, fail);
    const Value x = number_of(a, fail);
    const Value y = number_of(b, fail);
    if (x.is_null() || y.is_null() || (divides() && y.as_real() == 0)) return {};
    if (x.kind() == Value::Kind::integer && y.kind() == Value::Kind::integer && symbol_ != '/') {
      if (symbol_ == '%') return Value::integer(y.as_integer() == -1 ? 0 : x.as_integer() % y.as_integer());
      if (std::int64_t word = 0; calculate_words(x.as_integer(), symbol_, y.as_integer(), word))
        return Value::integer(word);
    }
    const bool rounds = symbol_ == '/' ||
                        (type() == Type::real && (x.is_fractional() || y.is_fractional())) ||
                        !std::isfinite(x.as_real()) || !std::isfinite(y.as_real());
    Value result = rounds ? Value::real(calculate_reals(x.as_real(), symbol_, y.as_real()))
                          : calculate_exactly(Exact::of(x), symbol_, Exact::of(y)).value();
    if (has_too_many_digits(result))
      return fail(problem(a, b, "overflows 38 digits; cast a side as double to accept rounding"));
    if (std::isinf(result.as_real()))
      return fail(problem(a, b, "is too large for a real number; scale it down"));
    return std::isnan(result.as_real()) ? Value{} : std::move(result);
  }

 private:
  [[nodiscard]] bool divides() const { return symbol_ == '/' || symbol_ == '%'; }

  [[nodiscard]] std::string problem(Side a, Side b, std::string_view what) const {
    return fmt::format("{} {} {} {}", describe(a), symbol_, describe(b), what);
  }

  /// The results, if they and all the operands are integers.
  [[nodiscard]] std::optional<Operand> of_integers(const Operand& a, const Operand& b,
                                                   std::size_t size) const {
    if (divides() || !a.vector().holds_only(Value::Kind::integer) ||
        !b.vector().holds_only(Value::Kind::integer))
      return std::nullopt;
    bool all_fit = true;
    Operand result = Operand::computed([&, symbol = symbol_](Vector& out) {
      std::int64_t* const words = out.fill_words(Value::Kind::integer, size).data();
      for_each_word_pair(size, a, b,
                         [&all_fit, words, symbol](std::size_t row, std::int64_t x, std::int64_t y) {
                           tidemark::detail::prefetch_to_write_after(&words[row]);
                           if (!calculate_words(x, symbol, y, words[row])) [[unlikely]]
                             all_fit = false;
                         });
    });
    return all_fit ? std::optional{std::move(result)} : std::nullopt;
  }

  [[nodiscard]] Value of_times(Side a, Side b, const Fail& fail) const {
    if (is_missing(a.value) || is_missing(b.value)) return {};
    const bool is_time_first = a.value.kind() == Value::Kind::time;
    const bool are_times = a.value.kind() == b.value.kind();
    if (symbol_ == '-' && are_times) return Value::integer((a.value.as_time() - b.value.as_time()).count());
    if (are_times || (symbol_ != '+' && (symbol_ != '-' || !is_time_first)))
      return fail(problem(a, b, "has no meaning; subtract two times, or add a duration such as 5m to one"));

    const Value shift = number_of(is_time_first ? b : a, fail);
    if (shift.is_null()) return {};
    // A long double holds every 64-bit integer, which a double does not.
    const long double length =
        shift.kind() == Value::Kind::integer ? static_cast<long double>(shift.as_integer()) : shift.as_real();
    const long double moved =
        std::floor((is_time_first ? a : b).value.as_integer() + (symbol_ == '+' ? length : -length));
    if (!(std::abs(moved) < max_duration.count())) return fail(problem(a, b, "is beyond the ends of time"));
    return Value::time(Timestamp{Duration{static_cast<std::int64_t>(moved)}});
  }

  Expression left_;
  Expression right_;
  char symbol_;
};

Expression zero() { return Expression::constant(Value::integer(0), Type::number); }

Expression arithmetic(const Call& call) {
  // A sign is the same operator with zero on its left.
  const Arithmetic kernel(call.arguments.size() == 2 ? call.arguments[0] : zero(), call.syntax.name[0],
                          call.arguments.back());
  return {kernel.type(), kernel};
}

Expression absolute(const Call& call) {
  const Expression number = as_number(call.arguments[0]);
  const auto size_of = [negate = Arithmetic(zero(), '-', number), field = number.field()](
                           const Fail& fail, const Value& value) {
    return !std::signbit(value.as_real()) ? value
                                          : negate.of_values({Value::integer(0), {}}, {value, field}, fail);
  };
  return mapped(number.type(), size_of, number);
}

Expression rounded(const Expression& values, int places, Exact::Rounding rounding) {
  // The digits of what has been rounded before mean less than its size.
  const bool by_size = values.type() == Type::real && rounding == Exact::Rounding::half_away;
  const auto round = [places, rounding, by_size, scale = std::pow(10.0, places)](const Value& number) {
    if (!number.is_fractional()) return number;
    const double real = number.as_real();
    const bool is_huge = !(std::abs(real) < (number.kind() == Value::Kind::real ? 0x1p63 : 1e38));
    if (is_huge) return number;
    if (!by_size || std::abs(real * scale) >= 0x1p53)
      return Exact::of(number).rounded(places, rounding).value();
    const double units = std::round(real * scale);
    return places == 0 ? Value::integer(static_cast<std::int64_t>(units)) : Value::real(units / scale);
  };
  return mapped(Type::number, round, as_number(values));
}

template <Exact::Rounding Way>
Expression round_one_way(const Call& call) {
  return rounded(call.arguments[0], 0, Way);
}

Expression round_off(const Call& call) {
  const Value places = call.arguments.size() == 2 ? call.syntax.arguments[1].literal : Value::integer(0);
  if (places.kind() != Value::Kind::integer || places.as_integer() > static_cast<std::int64_t>(exact_digits))
    refuse("round takes a number of decimal places from 0 to 38, as in round(price, 2)");
  return rounded(call.arguments[0], static_cast<int>(places.as_integer()), Exact::Rounding::half_away);
}

Expression seconds(const Call& call) {
  const auto of_milliseconds = [field = call.arguments[0].field()](const Fail& fail, const Value& value) {
    const Value count = value.kind() == Value::Kind::time ? Value::integer(value.as_integer())
                                                          : number_of({value, field}, fail);
    return count.is_null() ? Value{} : Value::real(count.as_real() / 1000);
  };
  return mapped(call.arguments[0].type() == Type::real ? Type::real : Type::number, of_milliseconds,
                call.arguments[0]);
}

constexpr auto number_table = std::to_array<Function>({
    {"+", 1, 2, arithmetic},
    {"-", 1, 2, arithmetic},
    {"*", 2, 2, arithmetic},
    {"/", 2, 2, arithmetic},
    {"%", 2, 2, arithmetic},
    {"number", 1, 1, [](const Call& call) { return as_number(call.arguments[0]).named({}); }, "number(price)",
     "the number that text spells"},
    {"abs", 1, 1, absolute, "abs(change)", "the number without its sign"},
    {"floor", 1, 1, round_one_way<Exact::Rounding::down>, "floor(price / 10)", "the next whole number down"},
    {"ceil", 1, 1, round_one_way<Exact::Rounding::up>, "ceil(price / 10)", "the next whole number up"},
    {"round", 1, 2, round_off, "round(price, 2)", "the nearest number with so many places"},
    {"seconds", 1, 1, seconds, "seconds(ended - began)",
     "a duration in seconds, or a time in seconds since 1970"},
});

}  // namespace

std::span<const Function> number_functions() { return number_table; }

}  // namespace tidemark::jobs
