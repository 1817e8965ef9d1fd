#include <array>
#include <cmath>
#include <limits>

#include "bind/expression.hpp"
#include "fuzz/target.hpp"
#include "tidemark/io/detail/decimal.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/detail/vector.hpp"
#include "tidemark/jobs/parse.hpp"

// The languages of flags.

namespace tidemark::fuzz {
namespace {

using namespace jobs;

/// A field's first letter picks its value.
const Row& values_of_every_kind() {
  using Integers = std::numeric_limits<std::int64_t>;
  static const Row row{Value{},
                       Value::boolean(true),
                       Value::cell("12.5"),
                       Value::integer(-3),
                       Value::integer(Integers::max()),
                       Value::integer(Integers::min()),
                       Value::real(1e308),
                       Value::big_integer("123456789012345678901234567890"),
                       Value::text("Größe, in İstanbul and elsewhere"),
                       Value::text("2025-01-01T10:00:00Z"),
                       Value::time(Timestamp{}),
                       Value::time(end_of_global_window),
                       Value::list({Value::integer(1), Value::text("x")}),
                       Value::object({{"a", Value::integer(1)}})};
  return row;
}

bool run_expression(std::string_view input) {
  const Row& row = values_of_every_kind();
  const Scope scope{.field =
                        [&](const std::string& name) {
                          const std::size_t letter = name.empty() ? 0 : name.front() - 'a';
                          return Expression::column(letter % row.size(), name);
                        },
                    .zone = "Europe/Berlin"};
  std::optional<Expression> compiled;
  return accepts<InvalidPipeline>(
             [&] { compiled = bind_expression(parse_phrase(std::string(input)), scope); }) &&
         accepts([&] { return to_string(compiled->evaluate(row)); });
}

Inputs expression_seeds() {
  return {
      "(d + 1.5e1) * -c / 2 % 7 - abs(d) + floor(c) + ceil(c) + round(g, 2) + number('3')",
      "a is not null and not b or d between 1 and 9 or c not in (1, 'x', null) or \"i\" ilike '%ö_e%'",
      "if(e <> f, coalesce(a, h), nullif(d, 1)) || least(d, c) || greatest(e, g) || length(m) || text(n)",
      "replace(substr(trim(upper(i) || lower('It''s')), 2, 5), 'Ö', 'o') || text(split(i, ','))",
      R"(regexp_replace(regexp_extract(i, '(\pL+), (\w+)', 1), '(.)', '\1\1') != '' or regexp_like(i, 'a*'))",
      R"(regexp_extract_all(i, '\w*'))",
      "format_time(time(j) + 1h30m, '%Y-%m-%d %H:%M') || seconds(l - k) || (k >= '2025-01-01')",
      "case when b then try(m[1] + n.a) when c > 1 then cast(c as decimal(9, 2)) else find(m, 'a', 1).b end",
      "concat(url_host(i), url_parameter('?a=%C3%A4', 'a'), md5(i), json('[1]')[-1]::text, contains(m, 'x'))",
      "concat(url_scheme('a://u:p@[::1]:80/x'), url_port('//h:8'), url_path('/a%20b?q#f'))",
      "url_query('?q=+')",
      "url_fragment('h/#%41') || url_decode(url_encode(i)) || (i like 'G\\%_%e') || (j not like 'a_c')",
      "12345678901234567890.125 * 1e-3 + round(h / 7, 3) - cast('-0.50' as decimal(30, 10))",
      "date_trunc('week', k) < time(j) and extract(hour from l) + week(l) > epoch_ms(k) % 0.3",
      "time('01/02/2025', '%d/%m/%Y') < time(d, 's')"};
}

bool run_trigger(std::string_view input) {
  Trigger parsed;
  if (!accepts<InvalidPipeline>([&] { parsed = parse_trigger(input); })) return false;
  require(parse_trigger(to_string(parsed)) == parsed, "a trigger is read as it is written");
  return true;
}

Inputs trigger_seeds() {
  return {"default", "watermark(early=delay(4s, align=1m, offset=1s), late=count(1))",
          "each(repeat(until(count(2), delay(2ms))), any(never, all(watermark, count(3))))"};
}

bool run_option_value(std::string_view input) {
  Duration duration;
  const bool is_duration = accepts<InvalidPipeline>([&] { duration = parse_duration(input); });
  if (is_duration) {
    require(duration >= Duration{} && duration <= max_duration, "a duration is in range");
    require(parse_duration(to_string(duration)) == duration, "a duration is read as it is written");
  }
  const std::array others{
      accepts<InvalidPipeline>([&] { require(parse_size(input) > 0, "a size is above zero"); }),
      accepts<InvalidPipeline>([&] { require(std::abs(parse_share(input) - 0.5) <= 0.5, "a share is one"); }),
      accepts<InvalidPipeline>([&] { require(std::isfinite(parse_positive(input)), "a number is finite"); }),
      accepts<InvalidPipeline>([&] { return parse_integer(input, 0); }),
      accepts<InvalidPipeline>([&] { return parse_time(input); }),
      accepts<InvalidPipeline>([&] { return parse_windows(input); })};
  return is_duration || others != decltype(others){};
}

Inputs option_value_seeds() {
  return {"1w2d1.5h30m250ms", "1.5GiB",        "5%",          "0.25",
          "2025-01-01",       "sliding:1h/1m", "session:30m", "months:3"};
}

bool run_decimal(std::string_view input) {
  using io::detail::Decimal;
  const std::optional<Value> number = io::detail::parse_json(input);
  if (!number || !number->is_number()) return false;
  const Decimal decimal = Decimal::of(*number);
  require(Decimal(decimal.json()) == decimal, "a decimal is read as it is written");
  require(decimal.rounded(2).scale() <= 2, "rounding leaves no more places than were asked for");
  if (const std::optional<std::int64_t> whole = decimal.integer())
    require(Decimal(std::to_string(*whole)) == decimal, "a whole decimal is its integer");
  return true;
}

Inputs decimal_seeds() { return {"-12345678901234567890.125", "9.223372036854775807e18", "0.995"}; }

/// A line each for the format, the zone and the value.
bool run_time(std::string_view input) {
  const TimeOptions options{std::string(take_line(input)), std::string(take_line(input))};
  Timestamp read;
  std::optional<TimeReader> reader;
  if (!accepts([&] { read = reader.emplace("t", options)(Value::cell(input)); }) || !reader) return false;
  io::detail::Vector cells;
  cells.push_back(Value::cell(input));
  if (Timestamp quick; reader->read_all(cells, {&quick, 1}))
    require(quick == read, "a time among others is read as it is by itself");
  require(read >= min_time && read <= max_time, "a time is in range");
  if (const std::string written = to_string(read); written.front() != '+' && written.front() != '-')
    require(TimeReader("t", {.format = "iso"})(Value::text(written)) == read,
            "a time is read as it is written");
  return true;
}

Inputs time_seeds() {
  return {"\nUTC\n2024-02-29T23:59:59.123456+05:30",
          "iso\nEurope/Berlin\n2025/3/30 02:30",
          "\n+05:30\n20240301T110000",
          "\nUTC\n1735689600123",
          "%b %e %I:%M:%S.%f %p %Z %y\nEurope/Berlin\nOct 26 02:30:00.25 AM CEST 25",
          "%a, %d %B %Y %T %z\n-03:30\nSun, 26 October 2025 23:59:60 +0100",
          "us\nUTC\n-1.5e9",
          "%d/%b/%Y:%H:%M:%S %z\nUTC\n10/Oct/2000:13:55:36 -0700"};
}

}  // namespace

constexpr Harness harness::expression{run_expression, expression_seeds};
constexpr Harness harness::trigger{run_trigger, trigger_seeds};
constexpr Harness harness::option_value{run_option_value, option_value_seeds};
constexpr Harness harness::decimal{run_decimal, decimal_seeds};
constexpr Harness harness::time{run_time, time_seeds};

}  // namespace tidemark::fuzz
