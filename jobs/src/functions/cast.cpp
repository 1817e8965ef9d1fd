#include <re2/re2.h>

#include <array>
#include <cmath>

#include "errors/refuse.hpp"
#include "functions/catalog.hpp"
#include "functions/characters.hpp"
#include "functions/exact.hpp"
#include "functions/logic.hpp"
#include "functions/nested.hpp"
#include "functions/order.hpp"
#include "functions/time.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark::jobs {
namespace {

/// A cast, as it was written.
struct Cast {
  const Expression& values;
  std::string type;
  int digits;
  int places;
  const std::string& zone;
};

/// Rounds to `places`, and fails what is then not from `least` to `most`.
Expression to_range(const Cast& cast, int places, const Exact& least, const Exact& most) {
  // DuckDB rounds a double's half to even, and a decimal's away from zero.
  const bool to_even = places == 0 && cast.values.type() == Type::real;
  const auto convert = [field = cast.values.field(), expected = "within the range of " + cast.type, places,
                        to_even, low = least.value(),
                        high = most.value()](const Fail& fail, const Value& number) {
    const double real = number.as_real();
    if (std::isfinite(real)) {
      Value result = Exact::of(to_even ? Value::real(std::nearbyint(real)) : number)
                         .rounded(places, Exact::Rounding::half_away)
                         .value();
      if (std::is_gteq(compare_numbers(result, low)) && std::is_lteq(compare_numbers(result, high)))
        return result;
    }
    return fail(io::detail::why_not(number, field, expected, "cast it as a wider type"));
  };
  return mapped(Type::number, convert, as_number(cast.values));
}

template <class Integer>
Expression to_integer(const Cast& cast) {
  return to_range(cast, 0, Exact{std::numeric_limits<Integer>::min()},
                  Exact{std::numeric_limits<Integer>::max()});
}

Expression to_decimal(const Cast& cast) {
  if (cast.digits < 1 || std::cmp_greater(cast.digits, exact_digits) || cast.places > cast.digits)
    refuse("a decimal has 1 to 38 digits, of which some follow the point, as in decimal(18, 2)");
  const Exact most =
      Exact::of(Value::decimal(fmt::format("{}e-{}", std::string(cast.digits, '9'), cast.places)));
  return to_range(cast, cast.places, -most, most);
}

Expression to_double(const Cast& cast) {
  const auto convert = [field = cast.values.field()](const Fail& fail, const Value& number) {
    if (std::isinf(number.as_real()))
      return fail(io::detail::why_not(number, field, "within the range of double"));
    return Value::real(number.as_real());
  };
  return mapped(Type::real, convert, as_number(cast.values));
}

Expression to_truth(const Cast& cast) {
  const auto convert = [field = cast.values.field()](const Value& value) {
    if (value.is_number()) return Value::boolean(value.as_real() != 0);
    const std::string word = value.is_text() ? ascii_lower(value.as_text()) : "";
    if (word == "t" || word == "y" || word == "yes") return Value::boolean(true);
    return word == "f" || word == "n" || word == "no" ? Value::boolean(false) : to_boolean(value, field);
  };
  return mapped(Type::any, convert, cast.values);
}

Expression to_text(const Cast& cast) {
  return mapped(Type::text, [](const Value& text) { return text.as_text(); }, as_text(cast.values));
}

Expression to_time(const Cast& cast) { return as_time(cast.values, cast.zone).named({}); }

struct Target {
  std::string_view name;
  Expression (*convert)(const Cast&);
};

constexpr auto cast_targets = std::to_array<Target>({
    {"bigint", to_integer<std::int64_t>},
    {"integer", to_integer<std::int32_t>},
    {"int", to_integer<std::int32_t>},
    {"smallint", to_integer<std::int16_t>},
    {"decimal", to_decimal},
    {"numeric", to_decimal},
    {"double", to_double},
    {"float", to_double},
    {"real", to_double},
    {"varchar", to_text},
    {"text", to_text},
    {"string", to_text},
    {"boolean", to_truth},
    {"bool", to_truth},
    {"timestamp", to_time},
    {"timestamptz", to_time},
    {"date", [](const Cast& cast) { return start_of_day(cast.values, cast.zone); }},
    {"json", [](const Cast& cast) { return as_json(cast.values); }},
});

Expression cast_as(const Call& call) {
  static const RE2 with_digits(R"((decimal|numeric)\s*\(\s*(\d{1,2})\s*(?:,\s*(\d{1,2})\s*)?\))");
  Cast cast{call.arguments[0], ascii_lower(call.literal_text(1, "type")), 18, 3, call.zone};
  std::string name = cast.type;
  if (std::string places; RE2::FullMatch(cast.type, with_digits, &name, &cast.digits, &places))
    cast.places = places.empty() ? 0 : std::stoi(places);
  std::vector<std::string> names;
  for (const Target& target : cast_targets) {
    if (target.name == name) return target.convert(cast);
    names.emplace_back(target.name);
  }
  refuse("there is no type {}; {}", name, suggest_name(name, names));
}

/// `try_cast` forgives a failure of the cast, but none of the expression that it is given.
Expression try_cast(const Call& call) {
  const Expression& values = call.arguments[0];
  const Expression cast =
      or_null(cast_as({call.syntax, {Expression::column(0, {}, values.type())}, call.zone}));
  return {cast.type(), [values, cast](const Frame& frame) {
            Failures none;
            Frame given(frame.size(), none);
            given.set(0, values(frame));
            return cast(given);
          }};
}

constexpr auto cast_table = std::to_array<Function>({
    {"::", 2, 2, cast_as},
    {"cast", 2, 2, cast_as, "cast(price as decimal(18, 2))", "the value in that type"},
    {"try_cast", 2, 2, try_cast, "try_cast(price as double)",
     "the value in that type, or null if it has none"},
});

}  // namespace

std::span<const Function> cast_functions() { return cast_table; }

}  // namespace tidemark::jobs
