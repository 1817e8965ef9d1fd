#include "bind/ranking.hpp"

#include <algorithm>

#include "bind/contents.hpp"
#include "errors/refuse.hpp"
#include "functions/conversions.hpp"

namespace tidemark::jobs {

Expression as_score(const Expression& values) {
  const auto score = [field = values.field()](const Fail& fail, const Value& value) {
    return value.kind() == Value::Kind::time ? value : number_of({value, field}, fail);
  };
  return mapped(Type::any, score, values);
}

plan::Top top_of(plan::Id rows, const StepSpec& spec, Expression score,
                 const std::vector<std::string>& contents, const StepNames& names) {
  const std::size_t count = spec.top.value_or(0);
  const plan::Definition definition{{"key", ""},
                                    {"aggregate", fmt::format("top {} by {}", count, spec.by.value_or(""))},
                                    {"row", listed(contents)}};
  return {{names, definition}, rows, count, std::move(score)};
}

Ranking::Ranking(const StepSyntax& step, BindContext& results, const RowProperties& properties,
                 const Diagnostics& diagnostics)
    : step_(step), spec_(step.spec), input_key_(properties.key), output_{.properties = properties} {
  std::vector<TypedColumn>& columns = output_.own;
  for (TypedColumn column : results.columns()) {
    if (column.name == "rank") continue;
    if (column.from == OutputColumn::From::position) {
      contents_.push_back(column.name);
      positions_.push_back(std::exchange(column.position, positions_.size()));
    }
    columns.push_back(std::move(column));
  }
  const auto rank = std::ranges::find(columns, pane_timing.name, &OutputColumn::name);
  columns.insert(rank, {{"rank", OutputColumn::From::position, contents_.size() + 1}, Type::number});
  output_.properties.event_time_field.reset();
  output_.properties.types["rank"] = ColumnType::integer;
  // In a new window a key may have several rows.
  if (spec_.windowing.window) output_.properties.key = {"rank"};
  output_.properties.row_per_window = output_.properties.row_per_window && !spec_.windowing.window;
  if (const auto& by = step.by)
    diagnostics.at("by").attempt([&] { positions_.push_back(results.argument(*by, Use::as_read)); });
}

plan::Id Ranking::add_to(const JobSyntax& job, plan::Id results, const StepNames& names, plan::Plan& plan,
                         const Diagnostics& diagnostics) const {
  const Expression score = Expression::column(contents_.size(), spec_.by.value_or(""));
  plan::Project narrow{.input = results,
                       .name = names("results"),
                       .projection = {.checks = {as_score(score)}},
                       .sees_windows = false,
                       .bad_to = output_.properties.bad_to};
  for (const std::size_t position : positions_) {
    const std::string& name = narrow.width < contents_.size() ? contents_[narrow.width] : score.field();
    narrow.loads.push_back({name, narrow.width++, Expression::column(position, name)});
  }
  plan::Top top = top_of(plan.add(std::move(narrow), diagnostics), spec_, score, contents_, names);
  top.checks_windows = true;
  top.contents = contents_of_ranking(job, step_, names, contents_, input_key_);
  return plan.add(std::move(top), diagnostics);
}

}  // namespace tidemark::jobs
