#include "bigquery/schema.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark::sinks {

using detail::common_type;
using detail::type_of;
using io::detail::advice;
using io::detail::in_users_terms;
using io::detail::is_real_in_full;
using io::detail::items_of;
using io::detail::member_of;
using io::detail::outgrows_real;
using io::detail::text_of;
using io::detail::to_json;

namespace {

/// Rows are already written when their types widen, so the result must take both as they are in JSON.
MaybeType widened(MaybeType a, MaybeType b) {
  return a == ColumnType::json || b == ColumnType::json ? ColumnType::json : common_type(a, b);
}

/// For a column whose type is not yet known.
Value as_it_is(const Value& value, MaybeType so_far, const ColumnTimes& times) {
  static const FieldType timestamp = FieldType::of(ColumnType::time);
  if (value.kind() == Value::Kind::time) return timestamp.converted(value, "", times);
  return so_far == ColumnType::json ? value : quoted_if_long(value);
}

/// Whether a FLOAT would change a number that is not merely a double printed in full.
bool loses_digits_as_float(const Value& value) {
  const Value number = to_number_or_null(value);
  if (!outgrows_real(number)) return false;
  const double real = number.as_real();
  return !std::isfinite(real) || (Decimal::of(number) != Decimal::of(Value::real(real)) &&
                                  Decimal::of(number) != Decimal(fmt::format("{:.16e}", real)));
}

bool is_allowed_name(const std::string& name) {
  constexpr std::ptrdiff_t most_characters = 300;
  const auto starts_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
  return !name.empty() && name.find_first_of(R"(!"$()*,./;?@[\]^`{}~)") == std::string::npos &&
         std::ranges::count_if(name, starts_character) <= most_characters;
}

std::string quoted_name(const std::string& name) { return excerpt(Value::text(name)); }

}  // namespace

bool is_reserved_name(std::string_view name) {
  constexpr std::array prefixes{
      "_TABLE_",        "_FILE_",       "_PARTITION",        "_ROW_TIMESTAMP",         "__ROOT__",
      "_COLIDENTIFIER", "_CHANGE_TYPE", "_CHANGE_TIMESTAMP", "_CHANGE_SEQUENCE_NUMBER"};
  return std::ranges::any_of(
      prefixes, [&](std::string_view prefix) { return is_same_name(prefix, name.substr(0, prefix.size())); });
}

BigQuerySchema::BigQuerySchema(std::string table, ColumnTypes declared)
    : table_(std::move(table)), declared_(std::move(declared)) {}

void BigQuerySchema::adopt(const Value& fields) {
  const auto is_field = [](const Value& field) {
    return member_of(field, "name").is_text() && member_of(field, "type").is_text();
  };
  if (items_of(fields).empty() || !std::ranges::all_of(items_of(fields), is_field)) {
    throw InvalidPipeline(fmt::format(
        R"(the schema for {} is not a list of columns; write it like [{{"name": "word", "type": "STRING"}}])",
        table_));
  }
  fields_.clear();
  for (const Value& field : items_of(fields)) {
    const std::string_view mode = text_of(member_of(field, "mode"));
    TableField& added = add(std::string(text_of(member_of(field, "name"))));
    added.type = FieldType::of_field(field);
    added.required = is_same_name(mode, "REQUIRED");
    added.has_default = member_of(field, "defaultValueExpression").is_text();
  }
  fixed_ = fields;
}

bool BigQuerySchema::can_have(const std::string& name) const {
  return fixed_.is_null() || position_of(name) < fields_.size();
}

void BigQuerySchema::expect(const std::string& name, MaybeType type) { field_for(name, type); }

void BigQuerySchema::append_member(std::string& out, const std::string& name, const Value& value,
                                   const ColumnTimes& times) try {
  TableField& field = field_for(name, std::nullopt);
  if (!field.type) field.evidence.add(value);
  const Value stored =
      field.type ? field.type->converted(value, name, times) : as_it_is(value, field.evidence.type, times);
  if (field.type && field.type->type == ColumnType::real && !may_round_ && loses_digits_as_float(value) &&
      !declared_.contains(name)) {
    throw BadInput(advice(
        "its type is FLOAT, which would round it; write to a table where it is BIGNUMERIC, as --column-type "
        "{0}=number makes it, or give --column-type {0}=real to round",
        name));
  }
  field.is_in_row = true;
  if (field.required && stored.is_null()) throw BadInput("it is required");

  out += field.json_name;
  const std::size_t start = out.size();
  append_json(out, stored);
  if (stored.is_text() && out[start] != '"')
    throw BadInput(in_users_terms("it is not UTF-8, so its input needs --encoding"));
} catch (const BadInput& error) {
  throw Error(fmt::format("cannot write {} to the column {} of {}: {}", excerpt(value), quoted_name(name),
                          table_, error.what()));
}

void BigQuerySchema::end_row() {
  for (TableField& field : fields_) {
    if (std::exchange(field.is_in_row, false) || !field.required || field.has_default) continue;
    throw Error(
        fmt::format("cannot write a row to {}: it has no {}, which the schema requires; add that, or "
                    "make the column NULLABLE",
                    table_, quoted_name(field.name)));
  }
}

const Value& BigQuerySchema::fix() {
  if (!fixed_.is_null()) return fixed_;
  std::vector<Value> list;
  for (TableField& field : fields_) {
    if (!field.type) field.type = FieldType::of(field.evidence.verdict());
    list.push_back(
        Value::object({{"name", Value::text(field.name)}, {"type", Value::text(field.type->name)}}));
  }
  return fixed_ = Value::list(std::move(list));
}

std::size_t BigQuerySchema::position_of(const std::string& name) const {
  return std::ranges::find_if(fields_,
                              [&](const TableField& field) { return is_same_name(field.name, name); }) -
         fields_.begin();
}

BigQuerySchema::TableField& BigQuerySchema::field_for(const std::string& name, MaybeType type) {
  if (const auto known = positions_.find(name); known != positions_.end()) return fields_[known->second];
  if (const std::size_t position = positions_[name] = position_of(name); position < fields_.size())
    return fields_[position];

  if (!fixed_.is_null()) {
    std::vector<std::string> names(fields_.size());
    std::ranges::transform(fields_, names.begin(), &TableField::name);
    throw InvalidPipeline(
        advice("the schema of {} has no column {}; add it, or leave it out with --select; {}", table_,
               quoted_name(name), suggest_name(name, names)));
  }
  if (!is_allowed_name(name)) {
    throw InvalidPipeline(
        advice("BigQuery allows no column the name {}; give it another with --select", quoted_name(name)));
  }
  if (const auto declared = declared_.find(name); declared != declared_.end()) type = declared->second;
  TableField& field = add(name);
  if (type) field.type = FieldType::of(*type);
  return field;
}

BigQuerySchema::TableField& BigQuerySchema::add(const std::string& name) {
  return fields_.emplace_back(TableField{name, to_json(Value::text(name)) + ':'});
}

void BigQuerySchema::Evidence::add(const Value& value) {
  static const FieldType widest = FieldType::of(ColumnType::number);
  type = widened(type, type_of(value));
  if (!value.is_number() || (value.kind() == Value::Kind::real && !std::isfinite(value.as_real()))) return;
  if (outgrows_real(value)) {
    has_long_number = true;
    has_exact_number = has_exact_number || !is_real_in_full(value);
  }
  // A real has 17 digits at most.
  const double size = std::abs(value.as_real());
  const bool surely_fits = value.kind() != Value::Kind::decimal && size > 1e-20 && size < 1e38;
  if (!surely_fits && !widest.holds(Decimal::of(value))) exceeds_decimals = true;
}

ColumnType BigQuerySchema::Evidence::verdict() const {
  if (type != ColumnType::number) return type.value_or(ColumnType::text);
  if (has_long_number && !exceeds_decimals) return ColumnType::number;
  return has_exact_number ? ColumnType::text : ColumnType::real;
}

}  // namespace tidemark::sinks
