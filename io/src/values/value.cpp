#include "tidemark/io/value.hpp"

#include <boost/describe/class.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "tidemark/io/detail/decimal.hpp"

namespace tidemark {

static_assert(sizeof(Value) == 24 && std::endian::native == std::endian::little);

using Items = std::vector<Value>;
using Members = std::vector<Member>;

namespace {

/// `put_double` would drop the sign of a zero, which output shows. Its place is just below zero's.
void put_real(double number, Encoder& encoder) {
  constexpr std::uint64_t negative_zero = (1ULL << 63U) - 1;
  number == 0 && std::signbit(number) ? encoder.put_unsigned(negative_zero) : encoder.put_double(number);
}

/// Zero or infinite if the number is beyond the range of a double.
double nearest_real(std::string_view digits) {
  double real = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), real).ec == std::errc{}) return real;
  real = io::detail::Decimal(digits).whole_digits() > 0 ? std::numeric_limits<double>::infinity() : 0;
  return digits.starts_with('-') ? -real : real;
}

/// How many digits follow the point, unless there is an exponent.
std::size_t places_in(std::string_view digits) {
  const std::size_t mark = digits.find_last_of(".eE");
  return mark != std::string_view::npos && digits[mark] == '.' ? digits.size() - mark - 1 : 0;
}

std::string get_digits(Decoder& decoder) {
  std::string digits = decoder.get_text();
  const char* const end = digits.data() + digits.size();
  double ignored = 0;
  if (digits.empty() || digits.find_first_not_of("0123456789+-.eE") != std::string::npos ||
      std::from_chars(digits.data(), end, ignored).ptr != end)
    throw Error("the stored bytes have a number that is not written in digits");
  return digits;
}

}  // namespace

Value Value::decimal(std::string_view digits) {
  using io::detail::Decimal;
  const double nearest = nearest_real(digits);
  // Most long numbers are doubles that a program has printed, in their shortest spelling.
  std::array<char, 32> buffer;
  const std::string_view shortest(buffer.data(),
                                  std::to_chars(buffer.data(), buffer.data() + buffer.size(), nearest).ptr);
  if (digits == shortest && std::abs(nearest) < 0x1p53) return real(nearest);

  const Decimal exact(digits);
  if (std::isfinite(nearest) && exact == Decimal::of(real(nearest))) return real(nearest);
  std::string spelling = exact.json();
  // The zeros at its end are a decimal's scale.
  if (const std::size_t places = places_in(spelling); places > 0)
    spelling.append(std::max(places_in(digits), places) - places, '0');
  return of_text(Kind::decimal, spelling);
}

Value Value::list(std::vector<Value> items) {
  return {Kind::list, heap, std::bit_cast<Word>(new Items(std::move(items)))};
}

Value Value::object(std::vector<Member> members) {
  return {Kind::object, heap, std::bit_cast<Word>(new Members(std::move(members)))};
}

double Value::real_of_digits() const { return nearest_real(as_text()); }

std::span<const Value> Value::as_list() const { return *std::bit_cast<const Items*>(first_); }
std::span<const Member> Value::as_object() const { return *std::bit_cast<const Members*>(first_); }

Value::Word Value::allocate(std::string_view text) {
  auto* bytes = new char[text.size()];
  text.copy(bytes, text.size());
  return std::bit_cast<Word>(bytes);
}

Value::Word Value::clone() const {
  switch (kind()) {
    case Kind::list: return std::bit_cast<Word>(new Items(*std::bit_cast<const Items*>(first_)));
    case Kind::object: return std::bit_cast<Word>(new Members(*std::bit_cast<const Members*>(first_)));
    default: return allocate(as_text());
  }
}

void Value::release(Kind kind, Word pointer) noexcept {
  switch (kind) {
    case Kind::list: delete std::bit_cast<Items*>(pointer); break;
    case Kind::object: delete std::bit_cast<Members*>(pointer); break;
    default: delete[] std::bit_cast<char*>(pointer);
  }
}

bool operator==(const Value& a, const Value& b) {
  using enum Value::Kind;
  if (a.kind() != b.kind()) return false;
  switch (a.kind()) {
    case null: return true;
    case boolean: return a.as_boolean() == b.as_boolean();
    case integer: return a.as_integer() == b.as_integer();
    case real: return a.as_real() == b.as_real();
    case time: return a.as_time() == b.as_time();
    case list: return std::ranges::equal(a.as_list(), b.as_list());
    case object: return std::ranges::equal(a.as_object(), b.as_object());
    default: return a.as_text() == b.as_text();
  }
}

BOOST_DESCRIBE_STRUCT(Member, (), (name, value))

void Codec<Value>::encode(const Value& value, Encoder& encoder) {
  using enum Value::Kind;
  encoder.put_byte(static_cast<std::uint8_t>(value.kind()));
  const auto put_all = [&](auto items) {
    encoder.put_unsigned(items.size());
    for (const auto& item : items) tidemark::encode(item, encoder);
  };
  switch (value.kind()) {
    case null: break;
    case boolean: encoder.put_byte(value.as_boolean() ? 1 : 0); break;
    case integer: encoder.put_signed(value.as_integer()); break;
    case real: put_real(value.as_real(), encoder); break;
    case time: tidemark::encode(value.as_time(), encoder); break;
    case list: put_all(value.as_list()); break;
    case object: put_all(value.as_object()); break;
    default: encoder.put_text(value.as_text());
  }
}

Value Codec<Value>::decode(Decoder& decoder) {
  using enum Value::Kind;
  const auto get_all = [&]<class Item>(std::vector<Item> items) {
    for (auto left = decoder.get_unsigned(); left > 0; --left)
      items.push_back(tidemark::decode<Item>(decoder));
    return items;
  };
  switch (static_cast<Value::Kind>(decoder.get_byte())) {
    case null: return {};
    case boolean: return Value::boolean(decoder.get_byte() != 0);
    case integer: return Value::integer(decoder.get_signed());
    case real: return Value::real(decoder.get_double());
    case time: return Value::time(tidemark::decode<Timestamp>(decoder));
    case text: return Value::text(decoder.get_text());
    case cell: return Value::cell(decoder.get_text());
    case big_integer: return Value::big_integer(get_digits(decoder));
    case decimal: return Value::decimal(get_digits(decoder));
    case list: return Value::list(get_all(Items{}));
    case object: return Value::object(get_all(Members{}));
  }
  throw Error("the stored bytes name an unknown kind of value");
}

}  // namespace tidemark
