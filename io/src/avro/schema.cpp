#include "avro/schema.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "changes/connect_types.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark::io::detail::avro {
namespace {

using Kind = Type::Kind;

/// In the order of `Kind`. A union is written as a list, and has no word.
constexpr std::array<std::string_view, 13> kind_words{"null",   "boolean", "int",    "long",  "float",
                                                      "double", "bytes",   "string", "fixed", "enum",
                                                      "record", "array",   "map"};

constexpr std::size_t max_name_size = 512;

std::optional<Kind> kind_of(std::string_view word) {
  if (word == "error") return Kind::record;  // As Avro's protocols call a record that is thrown.
  const std::size_t index = std::ranges::find(kind_words, word) - kind_words.begin();
  return index < kind_words.size() ? std::optional{static_cast<Kind>(index)} : std::nullopt;
}

const Value& required(const Value& json, const char* name) {
  if (const Value* found = find_member(json, name)) return *found;
  throw BadInput(fmt::format(R"({} has no "{}")", excerpt(json), name));
}

const Value& required(const Value& json, const char* name, Value::Kind kind) {
  const Value& found = required(json, name);
  if (found.kind() == kind) return found;
  throw BadInput(fmt::format(R"("{}" cannot be {})", name, excerpt(found)));
}

std::vector<std::string> texts_of(const Value& json) {
  std::vector<std::string> texts;
  for (const Value& item : items_of(json)) texts.emplace_back(text_of(item));
  return texts;
}

std::string full_name(std::string_view name, std::string_view space) {
  if (name.size() + space.size() > max_name_size) {
    throw BadInput(fmt::format("the full name of {} is over {} bytes long", in_quotes(name), max_name_size));
  }
  const bool is_full = space.empty() || name.find('.') != std::string_view::npos;
  return is_full ? std::string(name) : fmt::format("{}.{}", space, name);
}

std::string_view namespace_of(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  return name.substr(0, dot == std::string_view::npos ? 0 : dot);
}

/// Avro says to ignore a logical type that is unknown, or that does not suit the type beneath.
Logical logical_of(const Type& type, const Value& json) {
  using enum Logical::Kind;
  struct Known {
    std::string_view name;
    Kind beneath;
    Logical logical;
  };
  static constexpr std::array known{
      Known{"big-decimal", Kind::bytes, {big_decimal}},
      Known{"date", Kind::int32, {date}},
      Known{"time-millis", Kind::int32, {time_of_day, 3}},
      Known{"time-micros", Kind::int64, {time_of_day, 6}},
      Known{"timestamp-millis", Kind::int64, {timestamp, 3}},
      Known{"timestamp-micros", Kind::int64, {timestamp, 6}},
      Known{"timestamp-nanos", Kind::int64, {timestamp, 9}},
      Known{"local-timestamp-millis", Kind::int64, {local_timestamp, 3}},
      Known{"local-timestamp-micros", Kind::int64, {local_timestamp, 6}},
      Known{"local-timestamp-nanos", Kind::int64, {local_timestamp, 9}},
  };
  const std::string_view name = text_of(member_of(json, "logicalType"));
  if (name == "uuid" && type.kind == Kind::fixed && type.size == 16) return {uuid};
  if (name == "decimal" && (type.kind == Kind::bytes || type.kind == Kind::fixed)) {
    const std::int64_t scale = integer_of(member_of(json, "scale"), 0);
    const auto precision =
        std::clamp<std::int64_t>(integer_of(member_of(json, "precision"), 0), 0, 1'000'000);
    if (scale >= 0 && scale <= max_decimal_scale)
      return {.kind = decimal, .scale = static_cast<int>(scale), .precision = static_cast<int>(precision)};
  }
  for (const Known& entry : known) {
    if (entry.name == name && entry.beneath == type.kind) return entry.logical;
  }
  return {};
}

Logical connect_logical_of(const Type& type, const Value& json) {
  if (type.kind == Kind::record && type.name == variable_scale_decimal)
    return {Logical::Kind::big_decimal, 0, true};
  const bool is_whole = type.kind == Kind::int32 || type.kind == Kind::int64;
  return is_whole ? connect_type(text_of(member_of(json, "connect.name"))) : Logical{};
}

}  // namespace

std::string describe(const Type& type) {
  if (type.kind == Kind::choice) return "union";
  const std::string_view word = kind_words.at(static_cast<std::size_t>(type.kind));
  return type.name.empty() ? std::string(word) : fmt::format("{} {}", word, in_quotes(type.name));
}

Schema::Schema(std::string_view json, const std::vector<std::string>& references, bool connect_types)
    : connect_types_(connect_types) {
  for (const std::string& reference : references) parse_document(reference);
  root_ = parse_document(json);
}

const Type* Schema::parse_document(std::string_view text) {
  if (text.size() > max_schema_size)
    throw BadInput(fmt::format("it is over {} MB long", max_schema_size >> 20U));
  // Python writes these bare, which is not JSON, and Java in quotes.
  static const RE2 not_finite(R"(("default"\s*:\s*)(NaN|-?Infinity))");
  std::string quoted(text);
  RE2::GlobalReplace(&quoted, not_finite, R"(\1"\2")");
  const std::optional<Value> json = parse_json(quoted);
  if (!json) throw BadInput(fmt::format("it is not JSON, or is nested over {} levels deep", max_nesting - 1));
  return parse(*json, "");
}

const Type* Schema::parse(const Value& json, std::string_view space) {
  if (json.kind() == Value::Kind::list) return parse_union(json, space);
  const Value& word = json.is_text() ? json : required(json, "type");
  if (!word.is_text()) return parse(word, space);
  const std::optional<Kind> kind = kind_of(word.as_text());
  if (!kind || (json.is_text() && *kind > Kind::string)) return find(word.as_text(), space);

  Type& type = types_.emplace_back(Type{.kind = *kind});
  switch (*kind) {
    case Kind::fixed:
      define(type, json, space);
      type.size = required(json, "size", Value::Kind::integer).as_integer();
      if (type.size > max_record_size) throw BadInput(describe(type) + " has an impossible size");
      break;
    case Kind::enumeration:
      define(type, json, space);
      type.symbols = texts_of(required(json, "symbols", Value::Kind::list));
      type.default_symbol = member_of(json, "default");
      break;
    case Kind::record:
      define(type, json, space);
      parse_fields(type, required(json, "fields", Value::Kind::list));
      break;
    case Kind::array: type.items = parse(required(json, "items"), space); break;
    case Kind::map: type.items = parse(required(json, "values"), space); break;
    default: break;
  }
  type.logical = logical_of(type, json);
  if (connect_types_ && !type.logical) type.logical = connect_logical_of(type, json);
  return &type;
}

const Type* Schema::parse_union(const Value& json, std::string_view space) {
  Type& type = types_.emplace_back(Type{.kind = Kind::choice});
  for (const Value& branch : json.as_list()) {
    type.branches.push_back(parse(branch, space));
    if (type.branches.back()->kind == Kind::choice) throw BadInput("a union has a union as a branch");
  }
  return &type;
}

void Schema::define(Type& type, const Value& json, std::string_view space) {
  if (const Value& own = member_of(json, "namespace"); own.is_text()) space = own.as_text();
  type.name = full_name(required(json, "name", Value::Kind::text).as_text(), space);
  type.aliases = texts_of(member_of(json, "aliases"));
  named_[type.name] = &type;
}

void Schema::parse_fields(Type& record, const Value& json) {
  for (const Value& field : json.as_list()) {
    const Value* default_json = find_member(field, "default");
    record.fields.push_back({.name = std::string(required(field, "name", Value::Kind::text).as_text()),
                             .aliases = texts_of(member_of(field, "aliases")),
                             .type = parse(required(field, "type"), namespace_of(record.name)),
                             .default_json = default_json ? std::optional{*default_json} : std::nullopt});
  }
}

const Type* Schema::find(std::string_view name, std::string_view space) const {
  auto found = named_.find(full_name(name, space));
  if (found == named_.end()) found = named_.find(name);
  if (found == named_.end()) throw BadInput(fmt::format("there is no type {}", in_quotes(name)));
  return found->second;
}

SharedSchema given_schema(std::string_view json, std::string_view what, bool connect_types) {
  try {
    return json.empty() ? nullptr
                        : std::make_shared<const Schema>(json, std::vector<std::string>{}, connect_types);
  } catch (const BadInput& error) {
    throw InvalidPipeline(fmt::format("{} is not an Avro schema: {}; correct it", what, error.what()));
  }
}

}  // namespace tidemark::io::detail::avro
