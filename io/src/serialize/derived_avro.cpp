#include <fmt/core.h>

#include <utility>

#include "avro/schema.hpp"
#include "registry/client.hpp"
#include "serialize/derived_schema.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark::io::detail::serialize {
namespace {

Value union_json(const DerivedType& place, const std::string& record_name);

Value record_json(const DerivedType& record, const std::string& name) {
  std::vector<Value> fields;
  fields.reserve(record.fields.size());
  for (const DerivedType& field : record.fields) {
    fields.push_back(Value::object({{"name", Value::text(field.name)},
                                    {"type", union_json(field, fmt::format("{}__{}", name, field.name))},
                                    {"default", {}}}));
  }
  return Value::object({{"type", Value::text("record")},
                        {"name", Value::text(name)},
                        {"namespace", Value::text(registry::derived_namespace)},
                        {"fields", Value::list(std::move(fields))}});
}

Value branch_json(DerivedType::Kind kind, const DerivedType& place, const std::string& record_name) {
  using enum DerivedType::Kind;
  switch (kind) {
    case boolean: return Value::text("boolean");
    case integer: return Value::text("long");
    case real: return Value::text("double");
    case time:
      return Value::object({{"type", Value::text("long")}, {"logicalType", Value::text("timestamp-millis")}});
    case text: return Value::text("string");
    case bytes: return Value::text("bytes");
    case list:
      return Value::object({{"type", Value::text("array")},
                            {"items", union_json(place.item.front(), record_name + "__item")}});
    case object: break;
  }
  return record_json(place, record_name);
}

Value union_json(const DerivedType& place, const std::string& record_name) {
  std::vector<Value> branches{Value::text("null")};
  for (const DerivedType::Kind kind : place.kinds) branches.push_back(branch_json(kind, place, record_name));
  return Value::list(std::move(branches));
}

std::optional<DerivedType::Kind> kind_of_branch(const avro::Type& type) {
  using From = avro::Type::Kind;
  using enum DerivedType::Kind;
  if (type.logical) {
    const bool is_millis = type.logical.kind == Logical::Kind::timestamp && type.logical.scale == 3;
    return is_millis ? std::optional{time} : std::nullopt;
  }
  switch (type.kind) {
    case From::boolean: return boolean;
    case From::int64: return integer;
    case From::float64: return real;
    case From::string: return text;
    case From::bytes: return bytes;
    case From::array: return list;
    case From::record: return object;
    default: return std::nullopt;
  }
}

bool read_record_into(DerivedType& record, const avro::Type& type, const std::string& name);

bool read_union_into(DerivedType& place, const avro::Type& type, const std::string& record_name) {
  if (type.branches.empty() || type.branches.front()->kind != avro::Type::Kind::null) return false;
  for (const avro::Type* branch : std::span(type.branches).subspan(1)) {
    const std::optional<DerivedType::Kind> kind = kind_of_branch(*branch);
    if (!kind || place.has(*kind)) return false;
    place.kinds.push_back(*kind);
    if (kind == DerivedType::Kind::object && !read_record_into(place, *branch, record_name)) return false;
    if (kind == DerivedType::Kind::list &&
        !read_union_into(place.item.emplace_back(), *branch->items, record_name + "__item"))
      return false;
  }
  return true;
}

/// A record's name tells its place, so none can contain itself.
bool read_record_into(DerivedType& record, const avro::Type& type, const std::string& name) {
  return type.name == name && std::ranges::all_of(type.fields, [&](const avro::Type::Field& field) {
           return read_union_into(record.fields.emplace_back(DerivedType{.name = field.name}), *field.type,
                                  fmt::format("{}__{}", name, field.name));
         });
}

}  // namespace

std::string avro_schema_of(const DerivedType& record) { return to_json(record_json(record, record.name)); }

std::optional<DerivedType> derived_type_of(const avro::Type& record) {
  DerivedType derived_type{.name = record.name.substr(record.name.rfind('.') + 1)};
  const bool is_derived =
      record.kind == avro::Type::Kind::record &&
      read_record_into(derived_type, record,
                       fmt::format("{}.{}", registry::derived_namespace, derived_type.name));
  return is_derived ? std::optional{std::move(derived_type)} : std::nullopt;
}

}  // namespace tidemark::io::detail::serialize
