#include "avro/datum.hpp"

#include <fmt/core.h>

#include <utility>

#include "changes/connect_types.hpp"
#include "read/unreadable.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark::io::detail::avro {
namespace {

using Kind = Type::Kind;
using ReadPart = Value (*)(const Conversion&, Cursor&, std::size_t);

std::size_t one_deeper(std::size_t depth) {
  if (depth >= max_nesting) throw Malformed(fmt::format("it is nested over {} levels deep", max_nesting));
  return depth + 1;
}

Value read_integer(const Conversion& conversion, Cursor& cursor) {
  const std::int64_t number = conversion.writer->kind == Kind::int32 ? cursor.int32() : cursor.integer();
  if (conversion.logical.of_connect) return connect_value(conversion.logical, number);
  switch (conversion.reader->kind) {
    case Kind::float32: return Value::real(static_cast<float>(number));
    case Kind::float64: return Value::real(static_cast<double>(number));
    default: return conversion.logical ? interpret(conversion.logical, number) : Value::integer(number);
  }
}

Value read_text(const Conversion& conversion, std::string_view bytes) {
  return conversion.logical ? interpret(conversion.logical, bytes) : Value::text(bytes);
}

Value read_symbol(const Conversion& conversion, Cursor& cursor) {
  const std::size_t index = cursor.choice(conversion.symbols.size());
  const Value& symbol = conversion.symbols[index];
  if (!symbol.is_text()) {
    throw BadInput(fmt::format("the given schema's {} lacks the symbol {}; add it, or a default",
                               describe(*conversion.reader), in_quotes(conversion.writer->symbols[index])));
  }
  cursor.spend(symbol.as_text().size());
  return symbol;
}

Value read_record(const Conversion& conversion, Cursor& cursor, std::size_t depth, ReadPart part) {
  cursor.spend(conversion.members_size + conversion.steps.size());
  std::vector<Member> members = conversion.members;
  for (std::size_t i = 0; i < conversion.steps.size(); ++i) {
    if (const auto [field, member] = conversion.steps[i]; field) {
      members[member].value = part(*field, cursor, depth);
    } else {
      skip(*conversion.writer->fields[i].type, cursor, depth);
    }
  }
  Value record = Value::object(std::move(members));
  if (!conversion.writer->logical) return record;
  return scaled_decimal(text_of(member_of(record, "value")), integer_of(member_of(record, "scale"), 0));
}

Value read_array(const Conversion& conversion, Cursor& cursor, std::size_t depth, ReadPart part) {
  std::vector<Value> items;
  cursor.items([&] {
    cursor.spend(sizeof(Value));
    items.push_back(part(conversion, cursor, depth));
  });
  return Value::list(std::move(items));
}

Value read_map(const Conversion& conversion, Cursor& cursor, std::size_t depth, ReadPart part) {
  std::vector<Member> members;
  cursor.items([&] {
    cursor.spend(sizeof(Member));
    members.push_back({std::string(cursor.bytes()), part(conversion, cursor, depth)});
  });
  return Value::object(std::move(members));
}

}  // namespace

void skip(const Type& type, Cursor& cursor, std::size_t depth) {
  switch (type.kind) {
    case Kind::null: break;
    case Kind::boolean: cursor.take(1); break;
    case Kind::int32:
    case Kind::int64:
    case Kind::enumeration: cursor.integer(); break;
    case Kind::float32: cursor.take(sizeof(float)); break;
    case Kind::float64: cursor.take(sizeof(double)); break;
    case Kind::bytes:
    case Kind::string: cursor.bytes(); break;
    case Kind::fixed: cursor.take(type.size); break;
    case Kind::choice: skip(*type.branches[cursor.choice(type.branches.size())], cursor, depth); break;
    case Kind::record:
      depth = one_deeper(depth);
      cursor.spend(type.fields.size());
      for (const Type::Field& field : type.fields) skip(*field.type, cursor, depth);
      break;
    case Kind::array:
    case Kind::map:
      depth = one_deeper(depth);
      cursor.items([&] {
        if (type.kind == Kind::map) cursor.bytes();
        skip(*type.items, cursor, depth);
      });
  }
}

Value read(const Conversion& conversion, Cursor& cursor, std::size_t depth) {
  if (!conversion.refusal.empty()) throw BadInput(conversion.refusal);
  switch (conversion.writer->kind) {
    case Kind::null: break;
    case Kind::boolean: return Value::boolean(cursor.boolean());
    case Kind::int32:
    case Kind::int64: return read_integer(conversion, cursor);
    case Kind::float32: return Value::real(cursor.real<float>());
    case Kind::float64: return Value::real(cursor.real<double>());
    case Kind::bytes:
    case Kind::string: return read_text(conversion, cursor.bytes());
    case Kind::fixed: return read_text(conversion, cursor.take(conversion.writer->size));
    case Kind::enumeration: return read_symbol(conversion, cursor);
    case Kind::record: return read_record(conversion, cursor, one_deeper(depth), read);
    case Kind::array: return read_array(*conversion.items, cursor, one_deeper(depth), read);
    case Kind::map: return read_map(*conversion.items, cursor, one_deeper(depth), read);
    case Kind::choice:
      return read(*conversion.branches[cursor.choice(conversion.branches.size())], cursor, depth);
  }
  return {};
}

Value read_in_envelope(const Conversion& conversion, Cursor& cursor, std::size_t depth) {
  // Were a refused record `unreadable`, its fields would pass for missing.
  if (!conversion.refusal.empty()) throw BadInput(conversion.refusal);
  switch (conversion.writer->kind) {
    case Kind::record: return read_record(conversion, cursor, one_deeper(depth), read_in_envelope);
    case Kind::array: return read_array(*conversion.items, cursor, one_deeper(depth), read_in_envelope);
    case Kind::map: return read_map(*conversion.items, cursor, one_deeper(depth), read_in_envelope);
    case Kind::choice:
      return read_in_envelope(*conversion.branches[cursor.choice(conversion.branches.size())], cursor, depth);
    default: break;
  }
  try {
    return read(conversion, cursor, depth);
  } catch (const Malformed&) {
    throw;
  } catch (const BadInput&) {
    return unreadable();  // The cursor has passed it.
  }
}

}  // namespace tidemark::io::detail::avro
