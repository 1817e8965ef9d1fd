#include "protobuf/types.hpp"

#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <set>
#include <utility>

#include "protobuf/reader.hpp"
#include "protobuf/spare_fields.hpp"
#include "tidemark/io/detail/value_path.hpp"

namespace tidemark::io::detail::protobuf {
namespace {

using Declared = pb::FieldDescriptor;

std::pair<FieldType::Kind, WireType> encoding_of(const Declared& field) {
  using Kind = FieldType::Kind;
  switch (field.type()) {
    case Declared::TYPE_INT32: return {Kind::int32, WireType::varint};
    case Declared::TYPE_INT64: return {Kind::int64, WireType::varint};
    case Declared::TYPE_UINT32: return {Kind::uint32, WireType::varint};
    case Declared::TYPE_UINT64: return {Kind::uint64, WireType::varint};
    case Declared::TYPE_SINT32: return {Kind::sint32, WireType::varint};
    case Declared::TYPE_SINT64: return {Kind::sint64, WireType::varint};
    case Declared::TYPE_BOOL: return {Kind::boolean, WireType::varint};
    case Declared::TYPE_ENUM: return {Kind::enumeration, WireType::varint};
    case Declared::TYPE_SFIXED32: return {Kind::int32, WireType::fixed32};
    case Declared::TYPE_FIXED32: return {Kind::uint32, WireType::fixed32};
    case Declared::TYPE_FLOAT: return {Kind::float32, WireType::fixed32};
    case Declared::TYPE_SFIXED64: return {Kind::int64, WireType::fixed64};
    case Declared::TYPE_FIXED64: return {Kind::uint64, WireType::fixed64};
    case Declared::TYPE_DOUBLE: return {Kind::float64, WireType::fixed64};
    case Declared::TYPE_MESSAGE: return {Kind::message, WireType::counted};
    case Declared::TYPE_GROUP: return {Kind::message, WireType::group_start};
    default: return {Kind::text, WireType::counted};
  }
}

FieldType::Label label_of(const Declared& field) {
  if (field.is_map()) return FieldType::Label::map;
  if (field.is_repeated()) return FieldType::Label::repeated;
  return field.is_required() ? FieldType::Label::required : FieldType::Label::singular;
}

/// A field that can tell whether it was set is null if it was not, unless the schema gives it a default.
Value absent_value_of(const Declared& field, bool is_in_map) {
  if (field.is_repeated()) return field.is_map() ? Value::object({}) : Value::list({});
  if (field.real_containing_oneof() != nullptr) return {};
  if (field.has_presence() && !field.has_default_value() && !is_in_map) return {};
  switch (field.cpp_type()) {
    case Declared::CPPTYPE_INT32: return Value::integer(field.default_value_int32());
    case Declared::CPPTYPE_INT64: return Value::integer(field.default_value_int64());
    case Declared::CPPTYPE_UINT32: return Value::integer(field.default_value_uint32());
    case Declared::CPPTYPE_UINT64: return unsigned_value(field.default_value_uint64());
    case Declared::CPPTYPE_FLOAT: return Value::real(field.default_value_float());
    case Declared::CPPTYPE_DOUBLE: return Value::real(field.default_value_double());
    case Declared::CPPTYPE_BOOL: return Value::boolean(field.default_value_bool());
    case Declared::CPPTYPE_STRING: return Value::text(field.default_value_string());
    case Declared::CPPTYPE_ENUM:
      return Value::text(field.enum_type()->FindValueByNumber(field.default_value_enum()->number())->name());
    default: return {};
  }
}

FieldType field_type_of(const Declared& declared, std::map<std::string, Symbols>& enums) {
  const auto [kind, wire_type] = encoding_of(declared);
  FieldType field{.name = std::string(declared.name()),
                  .kind = kind,
                  .wire_type = wire_type,
                  .label = label_of(declared),
                  .absent = absent_value_of(declared, declared.containing_type()->map_key() != nullptr)};
  if (const auto* const oneof = declared.real_containing_oneof())
    field.oneof = static_cast<std::size_t>(oneof->index());
  if (const pb::EnumDescriptor* const type = declared.enum_type()) {
    const auto [known, is_new] = enums.try_emplace(std::string(type->full_name()));
    for (int i = 0; is_new && i < type->value_count(); ++i)
      known->second.try_emplace(type->value(i)->number(), type->value(i)->name());
    field.symbols = &known->second;
  }
  for (const Declared* spare : spares_of(declared))
    field.spares.push_back(static_cast<std::size_t>(spare->index()));
  return field;
}

}  // namespace

WireType wire_type_of(const pb::FieldDescriptor& field) { return encoding_of(field).second; }

std::optional<std::size_t> MessageType::find(std::uint64_t number) const {
  // Most types number their fields from 1, without gaps.
  if (number - 1 < numbers.size() && numbers[number - 1].first == number) return numbers[number - 1].second;
  const auto found = std::ranges::lower_bound(numbers, std::pair{number, std::size_t{0}});
  return found != numbers.end() && found->first == number ? std::optional{found->second} : std::nullopt;
}

std::optional<MessageType::Step> MessageType::first_step(std::string_view path) const {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (const auto rest = path_after(fields[i].name, path)) return Step{i, *rest};
  }
  return std::nullopt;
}

bool MessageType::has(std::string_view path) const {
  if (is_free_form()) return true;
  const std::optional<Step> step = first_step(path);
  if (!step) return false;
  const FieldType& field = fields[step->field];
  if (step->rest.empty() || field.label == FieldType::Label::map) return true;
  return field.message != nullptr && !field.is_list_or_map() && field.message->has(step->rest);
}

std::vector<std::string> MessageType::names() const {
  constexpr std::size_t most_names = 2'000;
  std::vector<std::string> paths;
  std::set<const MessageType*> listed{this};
  std::deque<std::pair<const MessageType*, std::string>> queue{{this, ""}};
  for (; !queue.empty() && paths.size() < most_names; queue.pop_front()) {
    for (const FieldType& field : queue.front().first->fields) {
      paths.push_back(queue.front().second + field.name);
      if (field.message == nullptr || field.is_list_or_map()) continue;
      if (field.message->well_known == WellKnown::none && listed.insert(field.message).second)
        queue.emplace_back(field.message, paths.back() + '.');
    }
  }
  return paths;
}

TypeGraph::TypeGraph(const pb::Descriptor& root) {
  std::vector<const pb::Descriptor*> declared;  // For each of the messages.
  std::map<const pb::Descriptor*, const MessageType*> known;
  const auto type_for = [&](const pb::Descriptor* descriptor) {
    const MessageType*& type = known[descriptor];
    if (type != nullptr) return type;
    declared.push_back(descriptor);
    type = &messages_.emplace_back();
    return type;
  };
  type_for(&root);
  for (std::size_t next = 0; next < declared.size(); ++next) {
    const pb::Descriptor& descriptor = *declared[next];
    MessageType& type = messages_[next];
    type.name = descriptor.full_name();
    type.well_known = well_known_named(type.name);
    type.oneofs = static_cast<std::size_t>(descriptor.oneof_decl_count());
    for (int i = 0; i < descriptor.field_count(); ++i) {
      const Declared& field = *descriptor.field(i);
      type.numbers.emplace_back(field.number(), type.fields.size());
      type.fields.push_back(field_type_of(field, enums_));
      if (field.message_type() != nullptr) type.fields.back().message = type_for(field.message_type());
    }
    std::ranges::sort(type.numbers);
    for (const FieldType& field : type.fields) {
      for (const std::size_t spare : field.spares) type.fields[spare].is_spare = true;
    }
  }
}

}  // namespace tidemark::io::detail::protobuf
