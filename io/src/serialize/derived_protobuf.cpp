#include <fmt/core.h>
#include <google/protobuf/descriptor.h>

#include <utility>

#include "registry/client.hpp"
#include "serialize/derived_schema.hpp"

namespace tidemark::io::detail::serialize {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

constexpr std::string_view timestamp_type = "google.protobuf.Timestamp";

std::string inner_type_name(std::string_view field) { return fmt::format("{}_Record", field); }

std::string proto_type_of(const DerivedType& place, const std::string& field) {
  using enum DerivedType::Kind;
  switch (place.kinds.front()) {
    case boolean: return "bool";
    case integer: return "int64";
    case real: return "double";
    case time: return fmt::format(".{}", timestamp_type);
    case text: return "string";
    case bytes: return "bytes";
    case list:
    case object: break;
  }
  return inner_type_name(field);
}

void append_message(std::string& out, const DerivedType& record, const std::string& name) {
  out += fmt::format("message {} {{\n", name);
  for (const DerivedType& field : record.fields) {
    if (field.kinds.empty()) continue;
    const bool is_list = field.has(DerivedType::Kind::list);
    const DerivedType& each = is_list ? field.item.front() : field;
    if (each.has(DerivedType::Kind::object)) append_message(out, each, inner_type_name(field.name));
    out += fmt::format("{} {} {} = {};\n", is_list ? "repeated" : "optional", proto_type_of(each, field.name),
                       field.name, field.number);
  }
  out += "}\n";
}

std::optional<DerivedType::Kind> kind_of_field(const FieldDescriptor& field) {
  using enum DerivedType::Kind;
  switch (field.type()) {
    case FieldDescriptor::TYPE_BOOL: return boolean;
    case FieldDescriptor::TYPE_INT64: return integer;
    case FieldDescriptor::TYPE_DOUBLE: return real;
    case FieldDescriptor::TYPE_STRING: return text;
    case FieldDescriptor::TYPE_BYTES: return bytes;
    case FieldDescriptor::TYPE_MESSAGE: break;
    default: return std::nullopt;
  }
  const Descriptor& type = *field.message_type();
  if (type.full_name() == timestamp_type) return time;
  const bool is_own =
      type.containing_type() == field.containing_type() && type.name() == inner_type_name(field.name());
  return is_own ? std::optional{object} : std::nullopt;
}

bool read_message_into(DerivedType& record, const Descriptor& message) {
  for (int i = 0; i < message.field_count(); ++i) {
    const FieldDescriptor& field = *message.field(i);
    const std::optional<DerivedType::Kind> kind = kind_of_field(field);
    if (!kind || field.real_containing_oneof() != nullptr) return false;
    DerivedType& place =
        record.fields.emplace_back(DerivedType{.name = std::string(field.name()), .number = field.number()});
    if (field.is_repeated()) place.kinds.push_back(DerivedType::Kind::list);
    DerivedType& each = field.is_repeated() ? place.item.emplace_back() : place;
    each.kinds.push_back(*kind);
    if (kind == DerivedType::Kind::object && !read_message_into(each, *field.message_type())) return false;
  }
  return message.reserved_range_count() == 0;
}

}  // namespace

// Names such as `key` and `_key` clash in proto3, which tells neither case nor underscores apart.
std::string proto_file_of(const DerivedType& record) {
  std::string message;
  append_message(message, record, record.name);
  const bool has_times = message.find(timestamp_type) != std::string::npos;
  return fmt::format("syntax = \"proto2\";\npackage {};\n{}{}", registry::derived_namespace,
                     has_times ? R"(import "google/protobuf/timestamp.proto";)" : "", message);
}

std::optional<DerivedType> derived_type_of(const Descriptor& message) {
  DerivedType derived_type{.name = std::string(message.name())};
  const bool is_derived =
      message.full_name() == fmt::format("{}.{}", registry::derived_namespace, derived_type.name) &&
      message.file()->message_type_count() == 1 && read_message_into(derived_type, message);
  return is_derived ? std::optional{std::move(derived_type)} : std::nullopt;
}

}  // namespace tidemark::io::detail::serialize
