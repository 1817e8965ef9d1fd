#include "tidemark/io/detail/conversions.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <string>

#include "text/text.hpp"
#include "text/words.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/advice.hpp"

namespace tidemark {
namespace {

Value big_integer_of(std::string_view digits, bool negative) {
  digits.remove_prefix(digits.find_first_not_of('0'));
  return Value::big_integer((negative ? "-" : "") + std::string(digits));
}

std::string_view remedy_for_number(const Value& value) {
  const std::string text = to_string(value);
  const bool has_comma = text.find(',') != std::string::npos;
  return has_comma && text.find_first_not_of("0123456789+-,. ") == std::string::npos
             ? "a comma could mark decimals or thousands, so write numbers with a decimal point only, or "
               "name a CSV column with --decimal-comma or --thousands-comma"
             : "correct the record";
}

}  // namespace

Value io::detail::parse_number(std::string_view text) {
  const bool negative = text.starts_with('-');
  const std::string_view digits = text.substr(negative || text.starts_with('+') ? 1 : 0);
  if (digits.empty() || (!is_digit(digits.front()) && digits.front() != '.')) return {};
  const char* begin = negative ? text.data() : digits.data();
  const char* end = text.data() + text.size();

  std::int64_t integer = 0;
  if (const auto [stop, error] = std::from_chars(begin, end, integer); stop == end) {
    return error == std::errc{} ? Value::integer(integer) : big_integer_of(digits, negative);
  }
  double real = 0;
  const auto [stop, error] = std::from_chars(begin, end, real);
  return stop == end && error == std::errc{} ? fractional_of({begin, end}, real) : Value{};
}

std::string io::detail::why_not(const Value& value, std::string_view field, std::string_view expected,
                                std::string_view remedy) {
  if (field.empty()) return fmt::format("{} is not {}; {}", excerpt(value), expected, in_users_terms(remedy));
  return fmt::format("field {} is {}, which is not {}; {}", in_quotes(field), excerpt(value), expected,
                     in_users_terms(remedy));
}

std::string io::detail::why_not_a_number(const Value& value, std::string_view field) {
  return why_not(value, field, "a number", remedy_for_number(value));
}

void io::detail::refuse_value(const Value& value, std::string_view field, std::string_view expected,
                              std::string_view remedy) {
  throw BadInput(why_not(value, field, expected, remedy));
}

bool is_missing(const Value& value) {
  if (value.kind() != Value::Kind::cell) return value.is_null();
  const std::string_view text = io::detail::trim(value.as_text());
  if (text.empty() || text == "-") return true;
  if (text.size() > 4 || (text.front() != 'N' && text.front() != 'n')) return false;
  const std::string word = io::detail::lower_case(text);
  return word == "na" || word == "n/a" || word == "null";
}

Value to_number_or_null(const Value& value) {
  if (value.is_number()) return value;
  if (value.is_text()) return io::detail::parse_number(io::detail::trim(value.as_text()));
  if (value.kind() == Value::Kind::boolean) return Value::integer(value.as_boolean() ? 1 : 0);
  return {};
}

Value to_number(const Value& value, std::string_view field) {
  Value number = to_number_or_null(value);
  if (number.is_null() && !is_missing(value)) throw BadInput(io::detail::why_not_a_number(value, field));
  return number;
}

Value to_boolean(const Value& value, std::string_view field) {
  if (value.kind() == Value::Kind::boolean) return value;
  if (is_missing(value)) return {};
  const std::string text = io::detail::lower_case(io::detail::trim(to_string(value)));
  if (text == "true" || text == "1") return Value::boolean(true);
  if (text == "false" || text == "0") return Value::boolean(false);
  io::detail::refuse_value(value, field, "true or false");
}

bool io::detail::is_utf8(std::string_view text) {
  // Most text is short ASCII, which is not worth a call of simdjson. Nothing beyond the text is read.
  constexpr std::size_t worth_a_call = 256;
  if (text.size() >= worth_a_call) return simdjson::validate_utf8(text.data(), text.size());
  Word seen = 0;
  if (text.size() < sizeof seen) {
    for (const char byte : text) seen |= static_cast<unsigned char>(byte);
  } else {
    const std::size_t last = text.size() - sizeof seen;
    for (std::size_t at = 0; at < last; at += sizeof seen) seen |= load_word(&text[at]);
    seen |= load_word(&text[last]);
  }
  return (seen & all_marks) == 0 || simdjson::validate_utf8(text.data(), text.size());
}

}  // namespace tidemark
