#include "tidemark/io/mapping.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "text/text.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/decimal.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/saved.hpp"

namespace tidemark::io::detail {
namespace {

/// `count * times / over`, rounded down. Nothing if it overflows.
std::optional<std::int64_t> scaled(std::int64_t count, std::int64_t times, std::int64_t over) {
  const std::int64_t common = std::gcd(times, over);
  std::int64_t product = 0;
  if (__builtin_mul_overflow(count, times / common, &product)) return std::nullopt;
  over /= common;
  return product / over - (product % over < 0 ? 1 : 0);
}

constexpr std::string_view widen = "correct the record or change the member's type";

constexpr Tag reader_tag{"struct reader"};
using SavedByField = std::map<std::string, std::string>;

}  // namespace

FieldReader::FieldReader(const std::string& field, const TimeOptions& time)
    : field_(field), time_(field, time), has_time_format_(!time.format.empty()) {}

bool FieldReader::is_absent(const Value& value, bool as_text) {
  if (!as_text) return is_missing(value);
  return value.is_null() || (value.kind() == Value::Kind::cell && value.as_text().empty());
}

Value FieldReader::present(Value converted, const Value& value, std::string_view expected) const {
  if (converted.is_null())
    refuse_value(value, field_, expected, "correct the record or make the member optional");
  return converted;
}

bool FieldReader::boolean(const Value& value) const {
  return present(to_boolean(value, field_), value, "true or false").as_boolean();
}

double FieldReader::real(const Value& value) const {
  return present(to_number(value, field_), value, "a number").as_real();
}

std::int64_t FieldReader::integer(const Value& value, std::int64_t least, std::int64_t most) const {
  const auto number = value.kind() == Value::Kind::integer
                          ? value.as_integer()
                          : exact_integer(present(to_number(value, field_), value, "a number"));
  if (number && *number >= least && *number <= most) return *number;
  refuse_value(value, field_, fmt::format("a whole number from {} to {}", least, most), widen);
}

std::uint64_t FieldReader::natural(const Value& value, std::uint64_t most) const {
  const Value number = present(to_number(value, field_), value, "a number");
  std::uint64_t result = 0;
  bool fits = false;
  if (number.kind() == Value::Kind::big_integer) {
    const std::string_view digits = number.as_text();
    fits = std::from_chars(digits.data(), digits.data() + digits.size(), result).ec == std::errc{};
  } else if (const auto integer = exact_integer(number)) {
    fits = *integer >= 0;
    result = *integer;
  }
  if (fits && result <= most) return result;
  refuse_value(value, field_, fmt::format("a whole number from 0 to {}", most), widen);
}

void FieldReader::text(const Value& value, std::string& out) const {
  if (value.is_null()) present({}, value, "text");
  out.clear();
  append_text(out, value);
}

std::int64_t FieldReader::ticks(const Value& value, const TickScale& scale) const {
  const bool counts = !has_time_format_ && value.kind() != Value::Kind::boolean;
  const Value number = counts ? to_number_or_null(value) : Value{};
  std::optional<std::int64_t> count;
  if (number.is_null()) {
    count = scaled(time_(value).time_since_epoch().count(), scale.per, 1000 * scale.seconds);
  } else {
    count = exact_integer(number);
    if (!count && number.is_fractional()) count = exact_integer(Value::real(std::floor(number.as_real())));
  }
  if (count && *count >= scale.least && *count <= scale.most) return *count;
  refuse_value(value, field_, "a time that its member can hold", widen);
}

std::span<const Value> FieldReader::list(const Value& value) const {
  if (value.kind() != Value::Kind::list) refuse_value(value, field_, "a list", widen);
  return value.as_list();
}

const Value& FieldReader::member_of(const Value& object, std::string_view name, bool required) const {
  static const Value null;
  if (object.kind() != Value::Kind::object) refuse_value(object, field_, "an object", widen);
  const auto members = object.as_object();
  const auto member = std::ranges::find(members.rbegin(), members.rend(), name, &Member::name);
  if (member != members.rend()) return member->value;
  if (required) refuse_value(object, field_, "an object with " + in_quotes(name), widen);
  return null;
}

std::string save_readers(std::span<const FieldReader> readers) {
  SavedByField saved;
  for (const FieldReader& reader : readers) saved[reader.field_] = reader.time_.save();
  return to_saved(reader_tag, saved);
}

void restore_readers(std::span<FieldReader> readers, std::string_view saved) {
  SavedByField earlier = from_saved<SavedByField>(reader_tag, saved).value_or(SavedByField{});
  for (FieldReader& reader : readers) reader.time_.restore(earlier[reader.field_]);
}

std::vector<Field> map_fields(std::vector<Field> members, const Mapping& mapping) {
  std::vector<std::string> names(members.size());
  std::ranges::transform(members, names.begin(), &Field::name);
  for (const auto& [member, field] : mapping.fields) {
    const auto name = std::ranges::find(names, member);
    if (name == names.end()) {
      throw InvalidPipeline(fmt::format("the mapping names {}, which is no described member; {}",
                                        in_quotes(member), suggest_name(member, names)));
    }
    members[name - names.begin()].name = field;
  }
  return members;
}

}  // namespace tidemark::io::detail
