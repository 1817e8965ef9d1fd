#include "packing.hpp"

#include <variant>

#include "tidemark/bytes.hpp"
#include "tidemark/io/value.hpp"

// Unlike a `Codec`'s, these bytes need not sort, so the usual values are shorter and quicker to read.

namespace tidemark::flink {
namespace {

using Either = std::variant<Row, Row>;
using Kind = Value::Kind;

void put_value(const Value& value, Encoder& out) {
  out.put_byte(static_cast<std::uint8_t>(value.kind()));
  switch (value.kind()) {
    case Kind::null: break;
    case Kind::integer:
    case Kind::time: detail::put_zigzag(value.as_integer(), out); break;
    case Kind::text:
    case Kind::cell: out.put_blob(value.as_text()); break;
    default: encode(value, out);
  }
}

Value get_value(Decoder& in) {
  switch (static_cast<Kind>(in.get_byte())) {
    case Kind::null: return {};
    case Kind::integer: return Value::integer(detail::get_zigzag(in));
    case Kind::time: return Value::time(Timestamp{Duration{detail::get_zigzag(in)}});
    case Kind::text: return Value::text(in.get_blob());
    case Kind::cell: return Value::cell(in.get_blob());
    default: return decode<Value>(in);
  }
}

void put_row(const Row& row, Encoder& out) {
  out.put_count(row.size());
  for (const Value& value : row) put_value(value, out);
}

void get_row(Decoder& in, Row& row) {
  for (std::uint64_t left = in.get_count(); left > 0; --left) row.push_back(get_value(in));
}

void pack_row(const detail::Column& values, std::size_t index, Encoder& out) {
  detail::values_of<Row>(values).with(index, [&](const Row& row) { put_row(row, out); });
}

void unpack_row(Decoder& in, detail::Column& values) {
  detail::values_of<Row>(values).build([&](Row& row) { get_row(in, row); });
}

void pack_either(const detail::Column& values, std::size_t index, Encoder& out) {
  const Either& either = detail::values_of<Either>(values).values[index];
  out.put_count(either.index());
  std::visit([&](const Row& row) { put_row(row, out); }, either);
}

void unpack_either(Decoder& in, detail::Column& values) {
  Either& either = detail::values_of<Either>(values).values.emplace_back();
  get_row(in, in.get_count() == 0 ? either.emplace<0>() : either.emplace<1>());
}

template <class T>
bool holds(const detail::Column& column) {
  return dynamic_cast<const detail::ColumnOf<T>*>(&column) != nullptr;
}

}  // namespace

detail::Packing packing_for(const detail::Column& column) {
  if (holds<Row>(column)) return {pack_row, unpack_row};
  if (holds<Either>(column)) return {pack_either, unpack_either};
  throw Error("the job has a step whose input cannot travel between machines; use the local runner");
}

}  // namespace tidemark::flink
