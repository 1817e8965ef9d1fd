#include "step.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "expression/values.hpp"
#include "key.hpp"
#include "projection.hpp"
#include "refuse.hpp"
#include "tidemark/io/names.hpp"
#include "tidemark/keyed_stream.hpp"

// A row of results holds its keys, its aggregates, its window's start and end, and then its rank.
// Checkpoints store the names and definitions of the steps `dedupe`, `aggregate` and `top`.

namespace tidemark::jobs {
namespace {

using From = Column::From;

const Column window_start{"window_start", From::window_start};
const Column window_end{"window_end", From::window_end};

KeyedStream<Key, Row> keyed(Stream<Row> rows, std::vector<std::size_t> positions) {
  return rows.key_by([positions = std::move(positions)](const Row& row) { return Key{&row, positions}; });
}

std::string listed(const std::vector<std::string>& items) {
  return fmt::format("{}", fmt::join(items, ", "));
}

std::vector<std::string> calls_of(const std::vector<Aggregate>& aggregates) {
  std::vector<std::string> calls(aggregates.size());
  std::ranges::transform(aggregates, calls.begin(), &Aggregate::call);
  return calls;
}

Row joined(const Keyed<Row, Row>& pane) {
  // For a few values this is much quicker than a copy and an insertion.
  Row row;
  for (const Value& value : pane.key) row.push_back(value);
  for (const Value& value : pane.value) row.push_back(value);
  return row;
}

Stream<Row> results_where(Stream<Keyed<Row, Row>> panes, Expression condition) {
  return panes.process<Row>(
      [condition = std::move(condition)](const Keyed<Row, Row>& pane, Emitter<Row>& out) {
        Row row = joined(pane);
        const Window window = out.stamp().window;
        for (const Timestamp bound : {window.start, window.end})
          row.push_back(window.is_global() ? Value{} : Value::time(bound));
        if (condition.truth(row) == true) out.emit(std::move(row));
      });
}

auto best_of(Stream<Row> results, std::size_t count, Expression by) {
  // `top` skips a NaN.
  const auto score = [by = std::move(by)](const Row& row) -> long double {
    Value value = by(row);
    if (value.kind() == Value::Kind::time) return value.as_time().time_since_epoch().count();
    value = to_number(value, by.field());
    return value.is_null() ? std::numeric_limits<long double>::quiet_NaN() : widened(value);
  };
  return results.combine(top(count, score));
}

std::vector<Row> ranked(std::vector<Row> best) {
  std::int64_t rank = 0;
  for (Row& row : best) row.push_back(Value::integer(++rank));
  return best;
}

Stream<Row> exposing(const Stream<Row>& records, std::size_t whole_record, std::vector<Column> fields) {
  const auto expose = [whole_record, fields = std::move(fields)](Row row) {
    for (const Column& field : fields) {
      const auto present = row[whole_record].as_object();
      if (row[field.position].is_null() || std::ranges::count(present, field.name, &Member::name) > 0)
        continue;
      std::vector<Member> members(present.begin(), present.end());
      members.push_back({field.name, row[field.position]});
      row[whole_record] = Value::object(std::move(members));
    }
    return row;
  };
  return records.map(expose).named("message key");
}

void require_distinct_names(const std::vector<Column>& columns) {
  for (const Column& column : columns) {
    if (std::ranges::count(columns, column.name, &Column::name) == 1) continue;
    refuse(
        "two columns would be named \"{}\"; give each key once, and name aggregates as in --agg "
        "'total=sum(price)'",
        column.name);
  }
}

}  // namespace

Step::Step(const StepSpec& spec, const std::string& zone, Projection& projection,
           const std::vector<std::string>& exposed)
    : spec_(spec),
      zone_(zone),
      windows_(blaming("window", [&] { return make_windows(spec.windowing, zone); })) {
  if (spec.where) blaming("where", [&] { projection.keep_if(*spec.where); });
  if (spec.dedupe) id_ = projection.field(*spec.dedupe);
  for (const std::string& key : spec.keys) keys_.push_back(projection.field(key));
  for (const std::string& text : spec.aggregates) {
    aggregates_.push_back(blaming("agg", [&] { return parse_aggregate(text, projection); }));
  }
  if (!aggregates_.empty()) return;
  whole_record_ = projection.field(std::string(Field::whole_record));
  for (const std::string& name : exposed) exposed_.push_back({name, From::position, projection.field(name)});
}

Table Step::apply(Stream<Row> records) {
  if (id_) records = deduplicate(records, *id_);
  return whole_record_ ? pass_through(records, *whole_record_) : aggregate(records);
}

std::optional<Stream<Late<Row>>> Step::late() const {
  if (firsts_ && panes_) return flatten(firsts_->late(), panes_->late());
  if (firsts_) return firsts_->late();
  return panes_ ? std::optional{panes_->late()} : std::nullopt;
}

Stream<Row> Step::deduplicate(Stream<Row> records, std::size_t id) {
  records = records.with_firing({.allowed_lateness = spec_.windowing.firing.allowed_lateness});
  const auto whose_id_is = [&](bool absent, std::string name) {
    return records.filter([id, absent](const Row& row) { return is_absent(row[id]) == absent; })
        .named(std::move(name));
  };
  const Duration within = spec_.dedupe_within.value_or(Duration{});
  const auto firsts = keyed(whose_id_is(false, "with id"), {id})
                          .deduplicate(within)
                          .named("dedupe")
                          .defined_by("key", spec_.dedupe.value_or(""))
                          .defined_by("duration", to_string(within));
  firsts_ = firsts;
  return flatten<Row>(firsts, whose_id_is(true, "without id"));
}

Step::Panes Step::combine(Stream<Row> records, std::vector<Aggregate> aggregates) {
  const auto windowed = keyed(records, keys_).window(windows_, spec_.windowing.firing);
  const std::string calls = listed(calls_of(aggregates));
  const auto combine_with = [&](auto combiner) { return windowed.combine(std::move(combiner)); };
  const auto panes = with_combiner(std::move(aggregates), combine_with)
                         .named("aggregate")
                         .defined_by("key", listed(spec_.keys))
                         .defined_by("aggregate", calls);
  panes_ = panes;
  return panes;
}

Table Step::pass_through(Stream<Row> records, std::size_t whole_record) {
  if (!exposed_.empty()) records = exposing(records, whole_record, exposed_);
  const Firing& firing = spec_.windowing.firing;
  const bool shows_panes = firing.trigger || firing.allowed_lateness || firing.mode;
  const bool windowed = spec_.windowing.is_windowed();
  std::vector<Column> columns{{.from = From::members, .position = whole_record}};
  if (windowed) columns.insert(columns.end(), {window_start, window_end});

  // A record's session is known only once that fires, and so is its pane.
  if (!windows_->merges() && !(shows_panes && (windowed || firing.trigger))) {
    return {windowed ? records.window(windows_) : records, columns};
  }
  columns.front().position = 0;
  if (shows_panes) add_pane_columns(columns);
  const auto release = [](const Keyed<Row, Row>& pane, Emitter<Row>& out) {
    for (const Value& record : pane.value[0].as_list()) out.emit({record});
  };
  return {combine(records, {{"records", collect().bind<Value>(), whole_record, "whole records"}})
              .process<Row>(release)
              .named("release"),
          columns};
}

Table Step::aggregate(Stream<Row> records) {
  const std::vector<Column> columns = result_columns();
  const Panes panes = combine(records, aggregates_);
  if (!spec_.having && !spec_.top) return {panes.map(joined).named("results"), columns};

  Expression condition = Expression::constant(Value::boolean(true));
  if (spec_.having) condition = blaming("having", [&] { return compile_for_results(*spec_.having); });
  const Stream<Row> results = results_where(panes, condition).named("results");
  if (!spec_.top || !spec_.by) return {results, columns};
  std::vector<std::string> contents = spec_.keys;
  std::ranges::move(calls_of(aggregates_), std::back_inserter(contents));
  const auto best =
      best_of(results, *spec_.top, blaming("by", [&] { return compile_for_results(*spec_.by); }))
          .named("top")
          .defined_by("key", "")
          .defined_by("aggregate", fmt::format("top {} by {}", *spec_.top, *spec_.by))
          .defined_by("row", listed(contents));
  return {best.flat_map(ranked).named("rank"), columns};
}

std::vector<Column> Step::result_columns() const {
  std::vector<Column> columns;
  std::size_t position = 0;
  columns.reserve(spec_.keys.size() + aggregates_.size());
  for (const std::string& key : spec_.keys) columns.push_back({key, From::position, position++});
  columns.insert(columns.end(), {window_start, window_end});
  for (const Aggregate& aggregate : aggregates_)
    columns.push_back({aggregate.name, From::position, position++});
  if (spec_.top) columns.push_back({"rank", From::position, position + 2});
  add_pane_columns(columns);
  require_distinct_names(columns);
  return columns;
}

void Step::add_pane_columns(std::vector<Column>& columns) const {
  columns.insert(columns.end(), {{"timing", From::timing}, {"pane", From::pane}});
  if (spec_.windowing.firing.mode == Mode::retracting) columns.push_back({"retract", From::retract});
}

Expression Step::compile_for_results(const std::string& text) const {
  std::vector<std::string> names = spec_.keys;
  for (const Aggregate& aggregate : aggregates_) names.push_back(aggregate.name);
  names.insert(names.end(), {window_start.name, window_end.name});
  const auto column = [&](const std::string& name) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
      refuse("the results have no column \"{}\"; {}", name, suggest_name(name, names));
    return Expression::at(found - names.begin(), name);
  };
  if (std::ranges::count(names, text) > 0) return column(text);
  try {
    return compile(text, {column, zone_});
  } catch (const InvalidPipeline&) {
    for (std::size_t i = 0; i < aggregates_.size(); ++i) {
      const std::string& written = spec_.aggregates[i];
      const std::string call = written.substr(written.rfind('=', written.find('(')) + 1);
      if (text.find(call) != std::string::npos)
        refuse("refer to {} by its name, \"{}\"", call, aggregates_[i].name);
    }
    throw;
  }
}

}  // namespace tidemark::jobs
