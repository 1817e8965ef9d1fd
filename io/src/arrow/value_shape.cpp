#include "tidemark/io/detail/arrow/value_shape.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <utility>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/decimal.hpp"

namespace tidemark::io::detail::arrow {
namespace {

using Fact = ValueShape::Fact;

/// Readers limit the depth of a schema, and a list takes two levels of it.
constexpr int deepest_shape = 24;

/// An object with more members than this, at any depth, is likely keyed by data. Each would be a column.
constexpr std::size_t most_parts = 1000;
constexpr std::size_t most_spread_members = 4000;

constexpr unsigned number_facts = Fact::integer | Fact::real | Fact::digits;
constexpr unsigned nested_facts = Fact::list | Fact::object;
constexpr unsigned kind_facts = number_facts | nested_facts | Fact::boolean | Fact::time | Fact::text;

/// What one value adds, apart from its parts.
struct ValueFacts {
  unsigned seen = 0;
  std::int64_t whole_digits = 0;
  std::int64_t scale = 0;
};

std::uint8_t capped_digits(std::int64_t count) {
  return static_cast<std::uint8_t>(std::clamp<std::int64_t>(count, 0, decimal_precision + 1));
}

bool can_name_column(std::string_view name) {
  return !name.empty() && name.find('\0') == std::string_view::npos && is_utf8(name);
}

ValueFacts integer_facts(const Value& value) {
  ValueFacts facts{outgrows_real(value) ? Fact::integer | Fact::beyond_real : unsigned{Fact::integer}};
  for (std::int64_t rest = value.as_integer(); rest != 0; rest /= 10) ++facts.whole_digits;
  return facts;
}

/// A double's digits count too, because a later value may turn the column into a decimal.
ValueFacts real_facts(double number) {
  if (!std::isfinite(number)) return {Fact::real, decimal_precision + 1};
  if (number == 0) return {Fact::real};
  std::array<char, 32> text{};
  char* const begin = text.data();
  char* const end =
      std::to_chars(begin, begin + text.size(), std::abs(number), std::chars_format::scientific).ptr;
  const char* const mark = std::find(begin, end, 'e');
  std::int64_t exponent = 0;
  std::from_chars(mark + (mark[1] == '+' ? 2 : 1), end, exponent);
  return {Fact::real, exponent + 1, std::max<std::int64_t>(mark - begin - 2, 0) - exponent};
}

ValueFacts digit_facts(const Value& value) {
  const std::string_view text = value.as_text();
  const Decimal number(text);
  ValueFacts facts{Fact::digits, number.whole_digits(), number.scale()};

  // Zeros at the end show the scale of the column that it came from.
  const std::size_t point = text.find('.');
  if (point != std::string_view::npos && text.find_first_of("eE") == std::string_view::npos)
    facts.scale = static_cast<std::int64_t>(text.size() - point - 1);

  if (!is_real_in_full(value)) facts.seen |= Fact::beyond_real;
  return facts;
}

ValueFacts facts_of(const Value& value) {
  using enum Value::Kind;
  switch (value.kind()) {
    case null: break;
    case boolean: return {Fact::boolean};
    case integer: return integer_facts(value);
    case real: return real_facts(value.as_real());
    case big_integer:
    case decimal: return digit_facts(value);
    case time: return {Fact::time};
    case text:
    case cell: return {is_utf8(value.as_text()) ? unsigned{Fact::text} : Fact::text | Fact::not_utf8};
    case list: return {Fact::list};
    case object: return {Fact::object};
  }
  return {};
}

bool is_irregular(const ValueShape& shape) { return (shape.seen & Fact::irregular) != 0; }

void make_irregular(ValueShape& shape) {
  shape = {};
  shape.seen = Fact::irregular;
}

std::size_t count_parts(const ValueShape& shape) {
  std::size_t count = shape.parts.size();
  for (const ValueShape& part : shape.parts) count += count_parts(part);
  return count;
}

std::size_t add_member(ValueShape& shape, const std::string& name) {
  shape.places.emplace(name, shape.parts.size());
  shape.names.push_back(name);
  shape.parts.emplace_back();
  return shape.parts.size() - 1;
}

bool can_add_member(const ValueShape& shape, const std::string& name, std::size_t most) {
  return shape.parts.size() < most && !shape.places.contains(name) && can_name_column(name);
}

void widen_at(ValueShape& shape, const Value& value, int depth);

/// Returns whether each member has a place.
bool widen_members(ValueShape& shape, std::span<const Member> members, std::size_t most, int depth) {
  bool has_all = true;
  const ValueShape::Places places = shape.places_of(members);
  for (std::size_t i = 0; i < members.size(); ++i) {
    std::size_t place = places[i];
    if (place == ValueShape::nowhere && can_add_member(shape, members[i].name, most))
      place = add_member(shape, members[i].name);
    if (place == ValueShape::nowhere) {
      has_all = false;
    } else {
      widen_at(shape.parts[place], members[i].value, depth);
    }
  }
  return has_all;
}

void widen_at(ValueShape& shape, const Value& value, int depth) {
  if (value.is_null() || is_irregular(shape)) return;
  const ValueFacts facts = facts_of(value);
  shape.seen = static_cast<std::uint16_t>(shape.seen | facts.seen);
  shape.whole_digits = std::max(shape.whole_digits, capped_digits(facts.whole_digits));
  shape.scale = std::max(shape.scale, capped_digits(facts.scale));
  if ((shape.seen & nested_facts) == 0) return;
  if (!std::has_single_bit(shape.seen & kind_facts) || depth == deepest_shape) return make_irregular(shape);

  if (value.kind() == Value::Kind::list) {
    shape.parts.resize(1);
    for (const Value& item : value.as_list()) widen_at(shape.parts.front(), item, depth + 1);
  } else if (!widen_members(shape, value.as_object(), most_parts, depth + 1) ||
             count_parts(shape) > most_parts) {
    make_irregular(shape);
  }
}

Storage number_storage(const ValueShape& shape) {
  if ((shape.seen & number_facts) == Fact::integer) return Storage::integer;
  const bool real_holds = (shape.seen & Fact::beyond_real) == 0;
  if (real_holds && (shape.seen & Fact::digits) == 0) return Storage::real;
  if (shape.whole_digits + shape.scale <= decimal_precision) return Storage::decimal;
  return real_holds ? Storage::real : Storage::text;
}

}  // namespace

bool ValueShape::fits(const Value& value) const {
  if (value.is_null() || is_irregular(*this)) return true;
  const ValueFacts facts = facts_of(value);
  if ((facts.seen | seen) != seen || capped_digits(facts.whole_digits) > whole_digits ||
      capped_digits(facts.scale) > scale)
    return false;
  if (value.kind() == Value::Kind::list)
    return std::ranges::all_of(value.as_list(),
                               [this](const Value& item) { return parts.front().fits(item); });
  return fits_spread(value);
}

bool ValueShape::fits_spread(const Value& value) const {
  if (value.kind() != Value::Kind::object) return true;
  const std::span<const Member> members = value.as_object();
  const Places found = places_of(members);
  for (std::size_t i = 0; i < members.size(); ++i) {
    const bool member_fits =
        found[i] == nowhere
            ? is_irregular(*this) && !can_add_member(*this, members[i].name, most_spread_members)
            : parts[found[i]].fits(members[i].value);
    if (!member_fits) return false;
  }
  return true;
}

void ValueShape::widen(const Value& value) { widen_at(*this, value, 0); }

void ValueShape::widen_spread(const Value& value) {
  if (value.kind() == Value::Kind::object && !widen_members(*this, value.as_object(), most_spread_members, 0))
    seen |= irregular;
}

Storage ValueShape::storage() const {
  const unsigned kinds = seen & kind_facts;
  if (is_irregular(*this)) return Storage::json;
  if (kinds == list) return Storage::list;
  if (kinds == object)
    return parts.empty() ? Storage::json : Storage::object;  // Parquet has no empty struct.
  if (kinds == boolean) return Storage::boolean;
  if (kinds == time) return Storage::time;
  if (kinds != 0 && (kinds | number_facts) == number_facts) return number_storage(*this);
  return (seen & not_utf8) != 0 ? Storage::bytes : Storage::text;
}

ValueShape::Places ValueShape::places_of(std::span<const Member> members) const {
  Places found;
  std::size_t next = 0;  // Beyond every place found so far. Most objects keep one order.
  for (const Member& member : members) {
    std::size_t place = next;
    if (next == names.size() || names[next] != member.name) {
      const auto entry = places.find(member.name);
      place = entry == places.end() ? nowhere : entry->second;
    }
    if (place < next && std::ranges::find(found, place) != found.end()) place = nowhere;
    if (place != nowhere) next = std::max(next, place + 1);
    found.push_back(place);
  }
  return found;
}

void ValueShape::save(Encoder& out) const {
  out.put_count(seen);
  out.put_byte(whole_digits);
  out.put_byte(scale);
  out.put_count(names.size());
  for (const std::string& name : names) out.put_blob(name);
  for (const ValueShape& part : parts) part.save(out);
}

ValueShape ValueShape::load(Decoder& in, int depth) {
  ValueShape shape;
  shape.seen = static_cast<std::uint16_t>(in.get_count());
  shape.whole_digits = in.get_byte();
  shape.scale = in.get_byte();
  const std::uint64_t members = in.get_count();
  const bool is_list = (shape.seen & list) != 0;
  if (depth > deepest_shape + 1 || members > (is_list ? 0 : most_spread_members))
    throw Error("the saved schema of Parquet output is damaged");
  for (std::uint64_t i = 0; i < members; ++i) add_member(shape, std::string(in.get_blob()));
  if (is_list) shape.parts.resize(1);
  for (ValueShape& part : shape.parts) part = load(in, depth + 1);
  return shape;
}

}  // namespace tidemark::io::detail::arrow
