#include "read/json_tokens.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "read/record_decoder.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/conversions.hpp"

namespace tidemark::io::detail {
namespace {

std::uint8_t union_of(std::span<const Scalar> kinds) {
  Word all = 0;
  for (; kinds.size() >= sizeof all; kinds = kinds.subspan(sizeof all))
    all |= load_word(reinterpret_cast<const char*>(kinds.data()));
  for (const Scalar kind : kinds) all |= static_cast<Word>(kind);
  for (const unsigned half : {32U, 16U, 8U}) all |= all >> half;
  return static_cast<std::uint8_t>(all);
}

}  // namespace

Value JsonTokens::value(std::size_t row) {
  const std::string_view token = tokens_[row];
  switch (kinds_[row]) {
    case Scalar::none:
    case Scalar::null: break;
    case Scalar::boolean: return Value::boolean(token.front() == 't');
    case Scalar::plain_text: return Value::text(token);
    case Scalar::escaped_text: return Value::text(unescape(token, plain_));
    case Scalar::short_integer: return Value::integer(value_of_short_integer(token));
    case Scalar::other_number:
      return std::ranges::all_of(token.substr(1), is_digit) ? parse_number(token) : value_of_fraction(token);
  }
  return {};
}

void JsonTokens::push(std::size_t first, std::size_t count, Vector& values) {
  const std::uint8_t kinds = union_of(std::span(kinds_).subspan(first, count));
  const auto are_all = [kinds](auto... allowed) {
    return (kinds & ~(static_cast<unsigned>(allowed) | ...)) == 0;
  };
  if (are_all(Scalar::short_integer)) {
    // NOLINTNEXTLINE(*-member-init): the numbers that are used are set.
    std::array<std::int64_t, RecordDecoder::scan_size> numbers;
    for (std::size_t i = 0; i < count; ++i) numbers[i] = value_of_short_integer(tokens_[first + i]);
    values.push_integers(std::span(numbers).first(count));
  } else if (are_all(Scalar::plain_text)) {
    values.push_padded_texts(Value::Kind::text, std::span(tokens_).subspan(first, count));
  } else if (are_all(Scalar::plain_text, Scalar::escaped_text, Scalar::null, Scalar::none)) {
    push_texts(first, count, values);
  } else {
    for (std::size_t row = first; row < first + count; ++row) values.push_back(value(row));
  }
}

void JsonTokens::push_texts(std::size_t first, std::size_t count, Vector& values) {
  for (std::size_t row = first; row < first + count; ++row) {
    // A choice by index takes no branch.
    const std::array choices{tokens_[row], std::string_view{}};
    tokens_[row] = choices[kinds_[row] <= Scalar::null ? 1 : 0];
  }
  for (std::size_t row = first, end = first + count; row < end; ++row) {
    const std::span rest = std::span(kinds_).subspan(row, end - row);
    const auto plain = static_cast<std::size_t>(std::ranges::find(rest, Scalar::escaped_text) - rest.begin());
    values.push_padded_texts_or_nulls(Value::Kind::text, std::span(tokens_).subspan(row, plain));
    row += plain;
    if (row < end) values.push_text(Value::Kind::text, unescape(tokens_[row], plain_));
  }
}

}  // namespace tidemark::io::detail
