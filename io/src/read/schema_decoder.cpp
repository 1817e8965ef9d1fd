#include "read/schema_decoder.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace tidemark::io::detail {

void ScannedField::reset(std::size_t count) {
  std::fill_n(kinds_.begin(), count, Kind::null);
  std::fill_n(texts_.begin(), count, std::string_view{});
}

void ScannedField::set(std::size_t record, Value value) {
  others_.resize(RecordDecoder::scan_size);
  kinds_[record] = other;
  others_[record] = std::move(value);
}

void ScannedField::push(std::size_t first, std::size_t count, Vector& values) {
  const std::span kinds = std::span(kinds_).subspan(first, count);
  // Without an early exit, the compiler checks many at once.
  const auto all_are = [&](Kind one, Kind another) {
    std::uint8_t strays = 0;
    for (const Kind kind : kinds) strays |= kind != one && kind != another ? 1U : 0U;
    return strays == 0;
  };
  if (all_are(Kind::integer, Kind::integer)) {
    values.push_integers(std::span(words_).subspan(first, count));
    return;
  }
  if (all_are(Kind::text, Kind::null)) {
    values.push_padded_texts_or_nulls(Kind::text, std::span(texts_).subspan(first, count));
    return;
  }
  for (std::size_t record = first; record < first + count; ++record) {
    const std::int64_t word = words_[record];
    switch (kinds_[record]) {
      case Kind::null: values.push_null(); break;
      case Kind::boolean: values.push_back(Value::boolean(word != 0)); break;
      case Kind::integer: values.push_integer(word); break;
      case Kind::real: values.push_back(Value::real(std::bit_cast<double>(word))); break;
      case Kind::time: values.push_back(Value::time(Timestamp{Duration{word}})); break;
      case Kind::text: values.push_text(Kind::text, texts_[record]); break;
      default: values.push_back(std::move(others_[record]));
    }
  }
}

void SchemaDecoder::scan(const char* text, std::span<const Located> records, std::span<bool> taken) {
  for (const WantedFields::Wanted& wanted : wanted_fields_.named) scanned_[wanted.slot].reset(records.size());
  scan_fields(text, records, taken);
}

void SchemaDecoder::push_scanned(std::size_t field, std::size_t first, std::size_t count, Vector& values) {
  scanned_[wanted_fields_.named[field].slot].push(first, count, values);
}

}  // namespace tidemark::io::detail
