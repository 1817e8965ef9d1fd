#include "tidemark/io/detail/arrow/column_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "read/unreadable.hpp"
#include "text/text.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/to_row.hpp"

namespace tidemark::io::detail::arrow {
namespace {

double real_of_half(std::uint16_t bits) {
  const int exponent = static_cast<int>(bits >> 10U & 0x1FU);
  const int fraction = static_cast<int>(bits & 0x3FFU);
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0x1F) size = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  return bits >> 15U != 0 ? -size : size;
}

}  // namespace

Value ColumnView::value(std::int64_t row) const {
  using enum DataType::Storage;
  if (is_null(row)) return {};
  switch (type_->storage) {
    case null: return {};
    case boolean: return Value::boolean(bit(1, row));
    case integer: return interpreted(this->integer(row));
    case unsigned_integer: return unsigned_value(this->unsigned_integer(row));
    case real: return this->real(row);
    case bytes:
      return Value::text({characters() + this->integer(row), characters() + this->integer(row + 1)});
    case fixed_bytes: return this->fixed_bytes(row);
    case viewed_bytes: return Value::text(view(row).text);
    case duration: return this->duration(this->integer(row));
    case dictionary: return entry(row);
    case list:
    case fixed_list: return this->list(row, &ColumnView::value);
    case map: return this->map(row, &ColumnView::value);
    case record: return this->record(row, &ColumnView::value);
    default:
      throw BadInput(fmt::format("Arrow's type {} is not read; write the column as another type",
                                 in_quotes(type_->format)));
  }
}

Value ColumnView::value_in_envelope(std::int64_t row) const try {
  if (is_null(row)) return {};
  switch (type_->storage) {
    case DataType::Storage::list: return list(row, &ColumnView::value_in_envelope);
    case DataType::Storage::map: return map(row, &ColumnView::value_in_envelope);
    case DataType::Storage::record: return record(row, &ColumnView::value_in_envelope);
    default: return value(row);
  }
} catch (const BadInput&) {
  return unreadable();
}

/// In milliseconds, as in an expression.
Value ColumnView::duration(std::int64_t count) const {
  constexpr auto in_a_second = std::to_array<std::int64_t>({1, 1'000, 1'000'000, 1'000'000'000});
  const std::int64_t unit = in_a_second.at(type_->logical.scale / 3);
  const __int128_t thousandths = __int128_t{count} * 1000;
  const auto whole = static_cast<std::int64_t>(thousandths / unit);
  if (__int128_t{whole} * unit == thousandths) return Value::integer(whole);
  return Value::real(static_cast<double>(thousandths) / static_cast<double>(unit));
}

Value ColumnView::entry(std::int64_t row) const {
  const ColumnView entries(type_->dictionary.front(), *array_->dictionary, *zone_);
  return entries.value(static_cast<std::int64_t>(unsigned_integer(row)));
}

Value ColumnView::interpreted(std::int64_t number) const {
  const Logical::Kind kind = type_->logical.kind;
  const int scale = type_->logical.scale;
  if (kind == Logical::Kind::date && scale > 0) number /= Duration{std::chrono::days{1}}.count();
  if (kind != Logical::Kind::timestamp && kind != Logical::Kind::local_timestamp)
    return interpret(type_->logical, number);
  constexpr std::int64_t most_seconds = std::numeric_limits<std::int64_t>::max() / 1000;
  if (scale == 0) number = std::clamp(number, -most_seconds, most_seconds) * 1000;
  const Timestamp shown = interpret({Logical::Kind::timestamp, std::max(scale, 3)}, number).as_time();
  return Value::time(is_instant() ? shown : zone_->when_showing(shown));
}

Value ColumnView::real(std::int64_t row) const {
  if (type_->width == sizeof(double)) return Value::real(numbers<double>()[row]);
  if (type_->width == sizeof(float)) return float_value(numbers<float>()[row]);
  return Value::real(real_of_half(numbers<std::uint16_t>()[row]));
}

Value ColumnView::fixed_bytes(std::int64_t row) const {
  std::string_view bytes(static_cast<const char*>(array_->buffers[1]) + (offset_ + row) * type_->width,
                         type_->width);
  if (type_->logical.kind != Logical::Kind::decimal) return interpret(type_->logical, bytes);
  // The lowest byte comes first, and most of the highest only repeat the sign.
  const auto sign_of = [](char byte) { return static_cast<std::uint8_t>(byte) >= 0x80 ? '\xFF' : '\0'; };
  while (bytes.size() > 1 && bytes.back() == sign_of(bytes[bytes.size() - 2])) bytes.remove_suffix(1);
  return interpret(type_->logical, std::string(bytes.rbegin(), bytes.rend()));
}

Value ColumnView::list(std::int64_t row, Read part) const {
  const ColumnView all = child(0);
  std::vector<Value> items;
  const auto start_of = [this](std::int64_t index) {
    const bool is_fixed = type_->storage == DataType::Storage::fixed_list;
    return is_fixed ? (offset_ + index) * static_cast<std::int64_t>(type_->width) : integer(index);
  };
  items.reserve(start_of(row + 1) - start_of(row));
  for (std::int64_t item = start_of(row); item < start_of(row + 1); ++item)
    items.push_back((all.*part)(item));
  return Value::list(std::move(items));
}

Value ColumnView::map(std::int64_t row, Read part) const {
  const ColumnView keys = child(0).child(0);
  const ColumnView values = child(0).child(1);
  std::vector<Member> members;
  members.reserve(integer(row + 1) - integer(row));
  for (std::int64_t entry = integer(row); entry < integer(row + 1); ++entry) {
    const Value key = (keys.*part)(entry);
    members.push_back({to_string(key), holds_unreadable(key) ? unreadable() : (values.*part)(entry)});
  }
  return Value::object(std::move(members));
}

Value ColumnView::record(std::int64_t row, Read part) const {
  std::vector<Member> members;
  members.reserve(type_->children.size());
  for (std::size_t field = 0; field < type_->children.size(); ++field)
    members.push_back({type_->children[field].name, (child(field).*part)(row)});
  return Value::object(std::move(members));
}

}  // namespace tidemark::io::detail::arrow
