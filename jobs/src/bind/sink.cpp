#include "bind/sink.hpp"

#include <algorithm>

#include "bind/context.hpp"
#include "bind/table.hpp"
#include "functions/kernel.hpp"
#include "functions/members.hpp"
#include "tidemark/io/detail/decimal.hpp"
#include "tidemark/io/detail/header_fields.hpp"
#include "tidemark/jobs/addresses.hpp"

// The exact sum of measurements such as 0.12345678901234568 has more digits than a double. SQLite could keep
// it only as a blob, and BigQuery, Parquet, Avro or Protobuf as a type that later rows may not fit. So a
// number that the job has computed, and that is finer than money, goes to those as the nearest double, unless
// its column's type is stated.

namespace tidemark::jobs {
namespace {

Value real_if_fine(const Value& value) {
  constexpr std::int64_t places_of_money = 6;
  const bool is_fine =
      value.kind() == Value::Kind::decimal && io::detail::Decimal::of(value).scale() > places_of_money;
  return is_fine ? Value::real(value.as_real()) : value;
}

Expression with_reals_for(FieldNames names, const Expression& records) {
  const auto amended = [names = std::move(names)](const Value& record) {
    std::vector<Member> members = members_of(record);
    for (auto& [name, value] : members) {
      if (names.contains(name)) value = real_if_fine(value);
    }
    return Value::object(std::move(members));
  };
  return mapped(Type::any, amended, records);
}

}  // namespace

SinkBinder::SinkBinder(const SinkSpec& spec, const Relation& input, StepNames names, Diagnostics diagnostics)
    : spec_(spec),
      input_(input),
      names_(std::move(names)),
      diagnostics_(std::move(diagnostics)),
      columns_(input.columns()),
      partitions_(spec, input, columns_, diagnostics_),
      key_(spec.keys) {
  const bool is_topic = is_kafka_uri(spec.output);
  if (key_.empty() && (is_topic || input.properties.grouped)) key_ = input.properties.key;
  if (input.records != nullptr && (is_topic || !spec.keys.empty())) {
    for (const std::string& name : key_) {
      if (!input.stamp_of(name)) input.records->expose(name);
    }
  }
  if (input.properties.is_table && spec.keys.empty()) key_mirror(spec, input, columns_, key_);
  if (is_topic) ask_for_headers();
  const bool has_schema = is_topic && spec.topic.values.is_used();
  if (!(lacks_long_decimals(spec.output) || is_parquet(spec.output, spec.format) || has_schema) ||
      !spec.table.bigquery_schema.empty())
    return;
  if (input.records != nullptr) rounded_ = input.records->fields_of_type(Type::decimal);
  for (const TypedColumn& column : columns_) {
    if (column.type == Type::decimal) rounded_.insert(column.name);
  }
  std::erase_if(rounded_, [&](const std::string& name) { return spec.table.types.contains(name); });
}

/// Records that pass through may have fields that no step has named, and a message's headers are none of its
/// own.
void SinkBinder::ask_for_headers() {
  if (input_.records == nullptr) return;
  for (const auto& [header, name] : spec_.topic.headers) {
    if (input_.stamp_of(name) || std::ranges::count(columns_, name, &OutputColumn::name) > 0) continue;
    if (io::detail::is_header_field(name) && !input_.is_packed) {
      columns_.push_back(input_.records->column(name));
    } else {
      input_.records->expose(name);
    }
  }
}

void SinkBinder::add_to(plan::Plan& plan) const {
  if (!input_.rows || !diagnostics_.is_clear()) return;
  const RowProperties& properties = input_.properties;
  OutputLayout layout{.columns = {columns_.begin(), columns_.end()},
                      .format = spec_.format,
                      .key = key_,
                      .topic = spec_.topic,
                      .table = spec_.table,
                      .types = properties.types,
                      .times = properties.table_times(),
                      .row_per_window = properties.row_per_window};
  if (is_kafka_uri(spec_.output) || is_parquet(spec_.output, spec_.format)) {
    for (const std::string& name : rounded_) layout.types.emplace(name, ColumnType::number);
  }
  plan::Id rows = *input_.rows;
  if (!partitions_.empty())
    rows = plan.add(partitions_.add_values(rows, names_("partition"), layout), diagnostics_);
  if (!rounded_.empty()) rows = plan.add(rounding(rows, layout), diagnostics_);
  plan.add(plan::Write{rows, spec_.name, names_("write"), spec_.output, std::move(layout)}, diagnostics_);
}

plan::Project SinkBinder::rounding(plan::Id rows, OutputLayout& layout) const {
  plan::Project project{.input = rows, .sees_windows = false};
  for (OutputColumn& column : layout.columns) {
    if (column.from != OutputColumn::From::position && column.from != OutputColumn::From::members) continue;
    Expression values = Expression::column(std::exchange(column.position, project.width), column.name);
    if (column.from == OutputColumn::From::members) values = with_reals_for(rounded_, values);
    if (rounded_.contains(column.name)) values = mapped(Type::any, real_if_fine, values);
    project.loads.push_back({column.name, project.width++, std::move(values)});
  }
  return project;
}

}  // namespace tidemark::jobs
