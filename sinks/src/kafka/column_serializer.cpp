#include "kafka/column_serializer.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark::sinks {

using detail::stamp_type;
using io::detail::add_input_prefix;
using io::detail::find_member;

namespace {

Value example_of(MaybeType type, OutputSchema::Format format) {
  if (!type) return {};
  switch (*type) {
    case ColumnType::boolean: return Value::boolean(false);
    case ColumnType::integer: return Value::integer(0);
    case ColumnType::time: return Value::time({});
    case ColumnType::text:
    case ColumnType::json: return Value::text("");
    case ColumnType::real:
    case ColumnType::number: break;
  }
  // An Avro field can gain the type of a fraction when the first one comes, and a Protobuf field cannot.
  return type == ColumnType::number && format == OutputSchema::Format::avro ? Value{} : Value::real(0);
}

MaybeType known_type(const OutputColumn& column, const TopicShape& shape) {
  if (column.from != OutputColumn::From::position) return stamp_type(column.from);
  const MaybeType type = column.position < shape.types.size() ? shape.types[column.position] : std::nullopt;
  return type == ColumnType::json ? std::nullopt : type;  // What is nested stays so.
}

}  // namespace

ColumnSerializer::ColumnSerializer(Serializer::Part part, const OutputSchema& schema,
                                   const std::string& topic, const TopicShape& shape,
                                   const MessageColumns& columns, const KafkaWriteOptions& options)
    : types_(options.types),
      times_(options.times),
      zone_(shape.traits.zone),
      serializer_(schema, part, topic, traits_of(part, schema.format, shape, columns)) {}

RecordTraits ColumnSerializer::traits_of(Serializer::Part part, OutputSchema::Format format,
                                         const TopicShape& shape, const MessageColumns& columns) {
  const bool is_key = part == Serializer::Part::key;
  std::vector<Member> example;
  bool has_members = false;
  for (const OutputColumn& column : is_key ? columns.key : columns.payload) {
    if (!is_key && column.from == OutputColumn::From::members) {
      has_members = true;
      continue;
    }
    const auto stated = types_.find(column.name);
    example.push_back(
        {column.name,
         example_of(stated == types_.end() ? known_type(column, shape) : stated->second, format)});
  }
  for (const auto& [name, type] : types_) {
    if (has_members && std::ranges::count(example, name, &Member::name) == 0)
      example.push_back({name, example_of(type, format)});
  }
  return {.example = Value::object(std::move(example)),
          .optional = is_key ? decltype(columns.redundant){} : columns.redundant,
          .spell_time = std::bind_front(&ColumnTimes::spell, &spellings_)};
}

void ColumnSerializer::append(std::string& out, std::vector<Member> members) {
  for (auto& [name, value] : members) {
    const auto type = types_.find(name);
    if (type == types_.end()) continue;
    // A value that is not of its stated type is left for the schema to make room for, or to refuse.
    if (std::optional<Value> converted = convert_(value, type->second, name)) value = std::move(*converted);
  }
  serializer_.append(out, Value::object(std::move(members)));
}

std::vector<Member> payload_members(const std::vector<OutputColumn>& columns, const Row& row,
                                    const Stamp& stamp) {
  const auto is_column = [&](const std::string& name) {
    return std::ranges::any_of(columns, [&](const OutputColumn& column) {
      return column.from != OutputColumn::From::members && column.name == name;
    });
  };
  std::vector<Member> members;
  members.reserve(columns.size());
  for (const OutputColumn& column : columns) {
    if (column.from != OutputColumn::From::members) {
      members.push_back({column.name, part_value(column, row, stamp)});
      continue;
    }
    const Value& object = row.at(column.position);
    if (object.kind() != Value::Kind::object) continue;
    for (const Member& member : object.as_object()) {
      std::string& name = members.emplace_back(member).name;
      while (is_column(name) || (name != member.name && find_member(object, name) != nullptr))
        add_input_prefix(name);
    }
  }
  return members;
}

}  // namespace tidemark::sinks
