#include "tidemark/io/detail/connect.hpp"

#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include <algorithm>

#include "changes/connect_types.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/header_fields.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/detail/seen_fields.hpp"
#include "tidemark/io/detail/value_path.hpp"
#include "tidemark/io/message.hpp"

namespace tidemark::io::detail {
namespace {

std::string bytes_in(const Value& base64, std::string_view field) {
  namespace iterators = boost::archive::iterators;
  using Byte = iterators::transform_width<iterators::binary_from_base64<std::string_view::iterator>, 8, 6>;
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string_view digits = text_of(base64);
  while (digits.ends_with('=')) digits.remove_suffix(1);
  if (!base64.is_text() || digits.find_first_not_of(alphabet) != std::string_view::npos)
    refuse_value(base64, field, "base64, as its schema says");
  std::string bytes;
  for (Byte next(digits.begin()); bytes.size() < digits.size() * 6 / 8; ++next)
    bytes += static_cast<char>(*next);
  return bytes;
}

std::int64_t scale_of(const Value& scale, std::string_view field) {
  const Value number = to_number_or_null(scale);
  if (number.kind() != Value::Kind::integer) refuse_value(scale, field, "the scale of a decimal");
  return number.as_integer();
}

Value as_schema_says(const Value& schema, const Value& value, std::string_view field);

Value struct_as_said(const Value& schema, std::span<const Member> members) {
  const std::span<const Value> fields = items_of(member_of(schema, "fields"));
  std::vector<Member> read;
  read.reserve(members.size());
  for (const Member& member : members) {
    const auto is_its = [&](const Value& each) { return text_of(member_of(each, "field")) == member.name; };
    // The converter writes members in the order of their fields.
    const bool is_in_order = read.size() < fields.size() && is_its(fields[read.size()]);
    const auto own = is_in_order ? fields.begin() + std::ssize(read) : std::ranges::find_if(fields, is_its);
    read.push_back(
        {member.name, own == fields.end() ? member.value : as_schema_says(*own, member.value, member.name)});
  }
  return Value::object(std::move(read));
}

/// A map is an object if its keys are text, and else a list of pairs.
Value map_as_said(const Value& schema, const Value& map, std::string_view field) {
  const Value& values = member_of(schema, "values");
  std::vector<Member> members;
  if (map.kind() == Value::Kind::object) {
    for (const auto& [name, value] : map.as_object())
      members.push_back({name, as_schema_says(values, value, field)});
    return Value::object(std::move(members));
  }
  for (const Value& pair : items_of(map)) {
    const std::span<const Value> parts = items_of(pair);
    if (parts.size() != 2) refuse_value(pair, field, "a key and a value of a map");
    members.push_back({to_string(as_schema_says(member_of(schema, "keys"), parts[0], field)),
                       as_schema_says(values, parts[1], field)});
  }
  return Value::object(std::move(members));
}

Value as_schema_says(const Value& schema, const Value& value, std::string_view field) {
  const std::string_view type = text_of(member_of(schema, "type"));
  const std::string_view name = text_of(member_of(schema, "name"));
  const Value::Kind kind = value.kind();
  if (kind == Value::Kind::integer) return connect_value(connect_type(name), value.as_integer());
  if (kind == Value::Kind::text && type == "bytes") {
    const std::string bytes = bytes_in(value, field);
    if (name != connect_decimal) return Value::text(bytes);
    return scaled_decimal(bytes, scale_of(member_of(member_of(schema, "parameters"), "scale"), field));
  }
  if (kind != Value::Kind::object && kind != Value::Kind::list) return value;
  if (name == variable_scale_decimal) {
    return scaled_decimal(bytes_in(member_of(value, "value"), field),
                          scale_of(member_of(value, "scale"), field));
  }
  if (type == "map") return map_as_said(schema, value, field);
  if (kind == Value::Kind::object) return struct_as_said(schema, value.as_object());
  std::vector<Value> items;
  for (const Value& item : value.as_list())
    items.push_back(as_schema_says(member_of(schema, "items"), item, field));
  return Value::list(std::move(items));
}

}  // namespace

Value without_envelope(Value value) {
  const Value* const schema = find_member(value, "schema");
  const Value* const payload = find_member(value, "payload");
  const bool is_envelope = schema != nullptr && payload != nullptr && value.as_object().size() == 2 &&
                           (schema->is_null() || member_of(*schema, "type").is_text());
  if (!is_envelope) return value;
  return as_schema_says(*schema, *payload, "payload");
}

Value key_without_envelope(Value key) {
  const std::string_view text = text_of(key);
  if (text.starts_with('{') || text.starts_with('"')) {
    if (std::optional<Value> json = parse_json(text)) return without_envelope(std::move(*json));
  }
  return key;
}

bool is_place_field(std::string_view name, bool of_messages) {
  if (!of_messages) return name == Field::file || name == Field::line_number;
  return name == Message::topic_field || name == Message::partition_field || name == Message::offset_field ||
         name == Message::key_field || name == Message::time_field || is_header_field(name);
}

EnvelopeOpener::EnvelopeOpener(std::vector<Field> fields, bool of_messages) : fields_(std::move(fields)) {
  for (const Field& field : fields_) {
    if (is_place_field(field.name, of_messages)) source_fields_.push_back(field);
  }
}

void EnvelopeOpener::open(Row& row) const {
  const Value record = without_envelope(std::move(row.front()));
  if (record.kind() != Value::Kind::object) refuse_value(record, "payload", "a record");
  Row opened;
  std::size_t next_place = 1;
  for (const auto& [name, required] : fields_) {
    if (next_place < source_fields_.size() && source_fields_[next_place].name == name) {
      Value place = std::move(row[next_place++]);
      opened.push_back(name == Message::key_field ? key_without_envelope(std::move(place))
                                                  : std::move(place));
      continue;
    }
    const Value* const found = name == Field::whole_record ? &record : find_at(record.as_object(), name);
    if (found == nullptr && required) throw BadInput(why_missing(name, paths_in(record.as_object())));
    opened.push_back(found != nullptr ? *found : Value{});
  }
  row = std::move(opened);
}

}  // namespace tidemark::io::detail
