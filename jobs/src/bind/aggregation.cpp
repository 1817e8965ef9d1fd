#include "bind/aggregation.hpp"

#include <algorithm>

#include "bind/contents.hpp"
#include "bind/ranking.hpp"
#include "errors/refuse.hpp"
#include "functions/conversions.hpp"
#include "tidemark/io/detail/names.hpp"

// A row of results holds its keys, its aggregates, its window's start and end, and then its rank.

namespace tidemark::jobs {

std::string named_twice(const std::string& column) {
  return fmt::format(
      "two columns would be named \"{}\"; give each key once, and name aggregates as in total=sum(price)",
      column);
}

Aggregation::Aggregation(const StepSyntax& step, BindContext& records, const std::vector<std::size_t>& keys,
                         RowProperties properties, const Diagnostics& diagnostics)
    : step_(step), properties_(std::move(properties)) {
  const StepSpec& spec = step.spec;
  for (const std::string& key : spec.keys) {
    const std::size_t index = keys_.size();
    keys_.push_back({{key, OutputColumn::From::position, index},
                     keys.size() == spec.keys.size() ? records.type_at(keys[index]) : Type::any});
  }
  for (std::size_t i = 0; i < step.aggregates.size(); ++i) {
    if (diagnostics.at("agg", i).attempt(
            [&] { aggregates_.push_back(bind_aggregate(step.aggregates[i].tree(), records)); }))
      continue;
    // It stands in for the one that is wrong, so that its name is not held against those who use it.
    const std::string& text = step.aggregates[i].text();
    aggregates_.push_back(
        {.name = text.substr(0, text.find_first_of("=(")), .aggregate = aggregate_named("count").bind({})});
  }
  check_names(diagnostics.at("agg"));
  if (!spec.windowing.is_windowed() && std::ranges::any_of(aggregates_, &BoundAggregate::follows_event_time))
    check_time_is_kept(properties_, diagnostics.at("agg"));
  // Rows that differ only in their times must be told apart when one of them is retracted.
  if (properties_.is_table && properties_.timed &&
      std::ranges::any_of(aggregates_, &BoundAggregate::follows_event_time))
    diagnostics.at("agg").attempt([&] { keep_time(records.field(std::string(time_field))); });
  if (const auto& having = step.having)
    diagnostics.at("having").attempt([&] { having_ = as_truth(bind_to_results(*having)); });
  if (const auto& by = step.by) diagnostics.at("by").attempt([&] { by_ = bind_to_results(*by); });

  properties_.has_other_time = std::ranges::count(aggregates_, time_field, &BoundAggregate::name) > 0;
  properties_.has_results = properties_.grouped = true;
  properties_.is_table = false;
  properties_.event_time_field.reset();
  properties_.key = spec.keys;
  properties_.row_per_window = spec.keys.empty();
  std::erase_if(properties_.types,
                [&](const auto& type) { return std::ranges::count(spec.keys, type.first) == 0; });
  for (const BoundAggregate& aggregate : aggregates_) {
    if (aggregate.column_type) properties_.types[aggregate.name] = *aggregate.column_type;
  }
  if (spec.top) properties_.types["rank"] = ColumnType::integer;
}

/// The aggregates that need it have it as a further argument, so that a change of the others keeps it.
void Aggregation::keep_time(std::size_t position) {
  for (BoundAggregate& aggregate : aggregates_) {
    if (aggregate.follows_event_time) aggregate.positions.push_back(position);
  }
}

void Aggregation::check_names(const Diagnostics& diagnostics) const {
  const std::vector<TypedColumn> all = columns();
  for (const OutputColumn& column : all)
    diagnostics.require(std::ranges::count(all, column.name, &OutputColumn::name) == 1,
                        named_twice(column.name));
}

std::vector<TypedColumn> Aggregation::visible_columns() const {
  std::vector<TypedColumn> columns = keys_;
  for (const BoundAggregate& aggregate : aggregates_)
    columns.push_back({{aggregate.name, OutputColumn::From::position, columns.size()}, aggregate.type});
  columns.insert(columns.end(), {window_start, window_end});
  return columns;
}

std::vector<TypedColumn> Aggregation::columns() const {
  std::vector<TypedColumn> columns = visible_columns();
  std::rotate(columns.begin() + std::ssize(keys_), columns.end() - 2, columns.end());
  if (step_.spec.top)
    columns.push_back({{"rank", OutputColumn::From::position, columns.size()}, Type::number});
  columns.insert(columns.end(), {pane_timing, pane_index});
  return columns;
}

plan::Id Aggregation::add_results(const JobSyntax& job, plan::Id panes, const StepNames& names,
                                  plan::Plan& plan, const Diagnostics& diagnostics) const {
  if (!having_ && !step_.spec.top) return plan.add(plan::Forward{panes, names("results")}, diagnostics);
  plan::Project results{.input = panes,
                        .name = names("results"),
                        .projection = {.condition = having_},
                        .bad_to = properties_.bad_to};
  for (const TypedColumn& column : visible_columns())
    results.loads.push_back({column.name, results.width++, reader_of(column)});
  if (const auto& having = step_.having) plan.labels.push_back({results.name, "having " + having->text()});
  if (!step_.spec.top || !by_) return plan.add(std::move(results), diagnostics);

  results.projection.checks.push_back(as_score(*by_));
  std::vector<std::string> contents = step_.spec.keys;
  for (const BoundAggregate& aggregate : aggregates_) contents.push_back(aggregate.call);
  plan::Top top = top_of(plan.add(std::move(results), diagnostics), step_.spec, *by_, contents, names);
  top.contents = contents_of_top(job, step_, std::get<plan::Group>(plan.nodes[panes].op));
  return plan.add(std::move(top), diagnostics);
}

Expression Aggregation::bind_to_results(const Phrase& phrase) const {
  const std::vector<TypedColumn> columns = visible_columns();
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &OutputColumn::name);
  const auto column = [&](const std::string& name) {
    const std::size_t position = std::ranges::find(names, name) - names.begin();
    if (position == names.size())
      refuse("the results have no column \"{}\"; {}", name, suggest_name(name, names));
    return Expression::column(position, name, columns[position].type);
  };
  if (std::ranges::count(names, phrase.text()) > 0) return column(phrase.text());
  try {
    return bind_expression(phrase, {column, properties_.zone});
  } catch (const InvalidPipeline&) {
    for (std::size_t i = 0; i < aggregates_.size(); ++i) {
      const AggregateCall* call = step_.aggregates[i].tree_or_null();
      if (call != nullptr && phrase.text().find(call->written) != std::string::npos)
        refuse("refer to {} by its name, \"{}\"", call->written, aggregates_[i].name);
    }
    throw;
  }
}

}  // namespace tidemark::jobs
