#include "functions/conversions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tidemark/detail/prefetch.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/time_reader.hpp"

namespace tidemark::jobs {
namespace {

/// Leaves a vector that holds either of these kinds as it is.
template <class Convert>
Expression converted(const Expression& values, Type type, std::array<Value::Kind, 2> kinds, Convert convert) {
  const auto kernel = [values, kinds, convert = std::move(convert)](const Frame& frame) {
    Operand operand = values(frame);
    if (operand.vector().holds(kinds[0]) || operand.vector().holds(kinds[1])) return operand;
    return map_rows<OnNull::null>(frame, convert, operand);
  };
  return Expression(type, kernel).named(values.field());
}

/// Returns false unless the text is a few digits, with no sign and no zero in front.
bool read_integer(std::string_view text, std::int64_t& number) {
  constexpr std::size_t most_digits = 18;
  if (text.empty() || text.size() > most_digits || (text.front() == '0' && text.size() > 1)) return false;
  std::int64_t sum = 0;
  for (const char digit : text) {
    if (digit < '0' || digit > '9') return false;
    sum = 10 * sum + (digit - '0');
  }
  number = sum;
  return true;
}

[[gnu::flatten]] bool read_integers(const Operand& cells, std::span<std::int64_t> numbers) {
  bool are_all = false;
  cells.with_places([&are_all, &texts = cells.vector(), numbers](auto place_of) {
    for (std::size_t row = 0; row < numbers.size(); ++row) {
      tidemark::detail::prefetch_to_write_after(&numbers[row]);
      if (!read_integer(texts.text(place_of(row)), numbers[row])) return;
    }
    are_all = true;
  });
  return are_all;
}

}  // namespace

std::string describe(Side side) {
  const std::string shown = excerpt(side.value);
  return side.field.empty() ? shown : fmt::format("{} (field \"{}\")", shown, side.field);
}

Value number_of(Side side, const Fail& fail) {
  Value number = to_number_or_null(side.value);
  if (number.is_null() && !is_missing(side.value)) fail(io::detail::why_not_a_number(side.value, side.field));
  return number;
}

Operand with_integers_read(Operand values, std::size_t size) {
  if (!values.vector().holds_only(Value::Kind::cell)) return values;
  bool are_all = false;
  Operand integers = Operand::computed(
      [&](Vector& out) { are_all = read_integers(values, out.fill_words(Value::Kind::integer, size)); });
  return are_all ? std::move(integers) : std::move(values);
}

bool are_plain_numbers(const Operand& values, std::size_t size) {
  if (values.vector().holds(Value::Kind::integer)) return true;
  Cursor cursor{values};
  for (std::size_t row = 0; row < size; ++row) {
    const Value& value = cursor[row];
    const bool is_finite_real = value.kind() == Value::Kind::real && std::isfinite(value.as_real());
    if (!is_finite_real && value.kind() != Value::Kind::integer && !value.is_null()) return false;
  }
  return true;
}

Expression as_number(const Expression& values) {
  const auto kernel = [values](const Frame& frame) {
    Operand operand = with_integers_read(values(frame), frame.size());
    if (are_plain_numbers(operand, frame.size())) return operand;
    const auto convert = [&](const Fail& fail, const Value& value) {
      return number_of({value, values.field()}, fail);
    };
    return map_rows<OnNull::null>(frame, convert, operand);
  };
  return Expression(std::max(values.type(), Type::number), kernel).named(values.field());
}

Expression as_truth(const Expression& values) {
  return converted(values, Type::any, {Value::Kind::boolean, Value::Kind::boolean},
                   [field = values.field()](const Value& value) { return to_boolean(value, field); });
}

Expression as_text(const Expression& values) {
  return converted(values, Type::text, {Value::Kind::text, Value::Kind::cell},
                   [](const Value& value) { return to_string(value); });
}

Expression as_time(const Expression& values, const std::string& zone, std::string_view format) {
  // With no format the unit would be inferred, from whichever record a thread happens to see first.
  const TimeReader read(values.field(), {std::string(format.empty() ? "iso" : format), zone});
  return converted(values, Type::any, {Value::Kind::time, Value::Kind::time}, [read](const Value& value) {
    return is_missing(value) ? Value{} : Value::time(read(value));
  });
}

Truths truths_in(const Operand& truths, std::size_t size) {
  Truths all(size, Truth::unknown);
  const Vector& vector = truths.vector();
  const std::span<const std::int64_t> words = vector.words();
  truths.with_places([&, out = all.data()](auto place_of) {
    if (vector.holds_only(Value::Kind::boolean)) {
      for (std::size_t row = 0; row < size; ++row) out[row] = static_cast<Truth>(words[place_of(row)]);
      return;
    }
    for (std::size_t row = 0; row < size; ++row) {
      if (!vector.is_null(place_of(row))) out[row] = static_cast<Truth>(words[place_of(row)]);
    }
  });
  return all;
}

Operand operand_of(std::span<const Truth> truths) {
  return Operand::computed([&](Vector& out) {
    if (std::ranges::find(truths, Truth::unknown) == truths.end()) {
      std::ranges::transform(truths, out.fill_words(Value::Kind::boolean, truths.size()).begin(),
                             [](Truth truth) { return static_cast<std::int64_t>(truth); });
      return;
    }
    for (const Truth truth : truths)
      truth == Truth::unknown ? out.push_null() : push(out, truth == Truth::yes);
  });
}

Rows rows_where(std::span<const Truth> truths, Truth wanted, bool is) {
  Rows rows(truths.size());
  std::size_t count = 0;
  for (std::uint32_t row = 0; row < truths.size(); ++row) {
    rows[count] = row;
    count += (truths[row] == wanted) == is ? 1 : 0;
  }
  rows.resize(count);
  return rows;
}

}  // namespace tidemark::jobs
