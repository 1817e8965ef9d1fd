#include "bind/step.hpp"

#include <algorithm>

#include "bind/contents.hpp"
#include "bind/derived_binding.hpp"
#include "bind/lookup.hpp"
#include "bind/select.hpp"
#include "bind/stream_lookup.hpp"
#include "check/checks.hpp"
#include "errors/refuse.hpp"
#include "plan/kept_headers.hpp"
#include "tidemark/io/message.hpp"
#include "tidemark/jobs/drops.hpp"

// Binds one step in the order in which its options act on a record: explode, lookups, derive, where, dedupe,
// the grouping, and last select.

namespace tidemark::jobs {
namespace {

using AddField = void (BindContext::*)(const std::string& name, const Phrase& value);

void add_fields(const std::vector<Parsed<Assignment>>& items, AddField add, BindContext& records,
                std::string_view option, const Diagnostics& diagnostics) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    const bool is_right = diagnostics.at(option, i).attempt([&] {
      const auto& [name, value] = items[i].tree();
      if (!name) refuse("`{0}` needs a name, as in NAME={0}", items[i].text());
      (records.*add)(*name, value);
    });
    const Assignment* field = items[i].tree_or_null();
    if (!is_right && field != nullptr && field->name) records.define(*field->name, {});
  }
}

/// Asks for all that a step's late records need, so that another run can read them from `address`.
plan::WriteLate::Output bind_late_output(std::string address, Binding& input, BindContext& records) {
  input.keep_late();
  const ResolvedSource* resolved = input.resolved();
  plan::WriteLate::Output output{.address = std::move(address), .adds_time = resolved == nullptr};
  OutputLayout& layout = output.layout;
  layout.times = input.properties().table_times();
  // The output is input to a later run, so every value stays as it was read.
  layout.format.guard_formulas = false;

  std::vector<std::string_view> place;
  if (resolved != nullptr && resolved->has_messages()) {
    place = {Message::topic_field, Message::partition_field, Message::offset_field, Message::key_field,
             Message::time_field};
    layout.key = {std::string(Message::key_field)};
  } else if (resolved != nullptr) {
    place = {Field::file, Field::line_number};
  }
  const auto add_column = [&](std::string_view name) {
    layout.columns.push_back({std::string(name), OutputColumn::From::position, layout.columns.size()});
  };
  output.positions.push_back(records.explodes() ? records.record()
                                                : records.field(std::string(Field::whole_record)));
  layout.columns.push_back({.from = OutputColumn::From::members});
  for (const std::string_view name : place) {
    output.positions.push_back(records.field(std::string(name)));
    add_column(name);
  }
  if (output.adds_time) add_column(time_field);
  const std::size_t before_headers = layout.columns.size();
  if (resolved != nullptr && resolved->has_messages()) keep_headers(layout, output.address, before_headers);
  if (layout.columns.size() > before_headers)
    output.positions.push_back(records.field(std::string(io::detail::header_members_field)));
  add_column("_watermark");
  return output;
}

}  // namespace

StepBinder::StepBinder(const JobSpec& job, const JobSyntax& steps, const StepSyntax& step,
                       std::unique_ptr<Binding> input, StepNames names, Diagnostics diagnostics,
                       const std::vector<LookupTable>& streams)
    : steps_(steps),
      step_(step),
      spec_(step.spec),
      names_(std::move(names)),
      diagnostics_(std::move(diagnostics)),
      input_(with_stream_lookups(job, std::move(input), streams)),
      records_(*input_) {
  const RowProperties& given = input_->properties();
  diagnostics_.at("window").attempt([&] {
    Windows windows = make_windows(spec_.windowing, given.zone);
    if (spec_.windowing.window) windows_ = std::move(windows);
  });
  check_step(spec_, {given.timed, given.has_clock, given.has_results}, diagnostics_);
  bind_fields(job);
  const RowProperties properties = shaped(given, records_);
  if (spec_.windowing.is_windowed() || spec_.dedupe)
    check_time_is_kept(properties, diagnostics_.at(spec_.dedupe ? "dedupe" : "window"));

  if (!spec_.aggregates.empty()) {
    results_ = aggregation_.emplace(step, records_, keys_, properties, diagnostics_).output();
  } else if (spec_.top && records_.names()) {
    results_ = ranking_.emplace(step, records_, properties, diagnostics_).output();
  } else {
    bind_passing(properties);
  }
  if (const auto& address = spec_.late_output; address && is_named_place(address))
    late_output_ = bind_late_output(*address, *input_, records_);
  results_.name = spec_.name;
  if (!spec_.select.empty()) bind_selection();
}

std::unique_ptr<Binding> StepBinder::with_stream_lookups(const JobSpec& job, std::unique_ptr<Binding> input,
                                                         const std::vector<LookupTable>& streams) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    if (streams[i].rows == nullptr) continue;
    auto records = std::make_unique<RecordsSoFar>(std::move(input));
    bind_up_to_lookup(job, i, records->context);
    records->properties = shaped(records->input->properties(), records->context);
    std::vector<const Phrase*> key;
    for (const LookupKey& part : step_.lookups[i]) key.push_back(&part.value);
    ++count;
    const StepNames names(names_(count == 1 ? "lookup" : fmt::format("lookup.{}", count)));
    input =
        look_up(std::move(records),
                {spec_.lookups[i], step_.lookups[i], streams[i], names, formulas_behind(steps_, step_, key),
                 spec_.windowing.firing.allowed_lateness, job.run.engine},
                diagnostics_.at("lookup", i));
    lookups_bound_ = i + 1;
  }
  return input;
}

/// Binds what has yet to be bound before the lookup numbered `end`: the explodes, and lookups in files.
void StepBinder::bind_up_to_lookup(const JobSpec& job, std::size_t end, BindContext& records) {
  if (lookups_bound_ == 0) add_fields(step_.explode, &BindContext::explode, records, "explode", diagnostics_);
  for (std::size_t i = lookups_bound_; i < end; ++i) {
    tables_.push_back(
        bind_lookup(job, spec_.lookups[i], step_.lookups[i], records, diagnostics_.at("lookup", i)));
    tables_.back().name = names_(fmt::format("lookup.{}", i));
  }
}

void StepBinder::bind_fields(const JobSpec& job) {
  bind_up_to_lookup(job, spec_.lookups.size(), records_);
  add_fields(step_.derive, &BindContext::derive, records_, "derive", diagnostics_);
  if (const auto& condition = step_.where) {
    const Diagnostics diagnostics = diagnostics_.at("where");
    diagnostics.attempt(
        [&] { records_.keep_if(*condition, [&](Notice notice) { diagnostics.warn(notice); }); });
  }
  if (const auto& id = spec_.dedupe) diagnostics_.at("dedupe").attempt([&] { id_ = records_.field(*id); });
  for (std::size_t i = 0; i < spec_.keys.size(); ++i)
    diagnostics_.at("key", i).attempt([&] { keys_.push_back(records_.field(spec_.keys[i])); });
}

RowProperties StepBinder::shaped(RowProperties properties, const BindContext& records) const {
  const auto is_replaced = [&](const std::string& field) { return records.defines(field); };
  properties.has_other_time = properties.has_other_time || records.defines(time_field);
  std::erase_if(properties.types, [&](const auto& type) { return is_replaced(type.first); });
  if (properties.event_time_field && is_replaced(*properties.event_time_field))
    properties.event_time_field.reset();
  if (const auto& where = step_.where; where && properties.is_table) {
    const std::string formulas = formulas_behind(steps_, step_, {&*where});
    properties.filters += fmt::format("({}{}{})", where->text(), formulas.empty() ? "" : " with ", formulas);
  }
  // Several rows of a window may now have one key, and would overwrite each other in a table.
  if (properties.grouped && (records.explodes() || std::ranges::any_of(properties.key, is_replaced))) {
    properties.row_per_window = false;
    properties.key.clear();
    if (spec_.top) properties.key.emplace_back("rank");
  }
  return properties;
}

void StepBinder::bind_passing(const RowProperties& properties) {
  const Firing& firing = spec_.windowing.firing;
  const bool shows_panes = firing.trigger || firing.allowed_lateness || firing.mode;
  const bool windowed = spec_.windowing.is_windowed();
  results_ = {.properties = properties, .records = &records_};
  if (windowed) results_.own = {window_start, window_end};

  // A record's session is known only once that fires, and so is its pane.
  if ((windows_ && windows_->merges()) || (shows_panes && (windowed || firing.trigger))) {
    held_record_ = records_.record();
    results_.properties.has_results = false;
    results_.properties.event_time_field.reset();
    results_.is_packed = true;
    results_.own.insert(results_.own.begin(), TypedColumn{{.from = OutputColumn::From::members}});
    if (shows_panes) results_.own.insert(results_.own.end(), {pane_timing, pane_index});
  }
  // Its rows are no longer one for each key and window.
  if (windows_ || held_record_ || records_.explodes() || !spec_.keys.empty()) {
    results_.properties.grouped = results_.properties.row_per_window = false;
    results_.properties.key = spec_.keys;
  }
}

void StepBinder::bind_selection() {
  if (results_.own.empty()) {
    results_ = select(step_.select, records_, results_.properties, diagnostics_);
    results_.name = spec_.name;
    return;
  }
  results_input_ = union_of({&results_}, names_("select"));
  selected_ =
      select(step_.select, results_context_.emplace(*results_input_), results_.properties, diagnostics_);
  selected_->name = spec_.name;
}

void StepBinder::add_to(plan::Plan& plan) {
  plan.tables.insert(plan.tables.end(), tables_.begin(), tables_.end());
  // What was misspelt in the file would be reported again, as if it were missing.
  if (!diagnostics_.was_read() || !diagnostics_.at("window").is_clear() || !diagnostics_.at("top").is_clear())
    return;
  planned_input_ = input_->add_to(plan, diagnostics_);
  if (!planned_input_) return;
  if (const auto& where = spec_.where) plan.labels.push_back({planned_input_->step, "where " + *where});

  plan::Id records = planned_input_->rows;
  if (step_.dedupe && id_ && diagnostics_.at("dedupe").is_clear())
    records = stages_.emplace_back(plan.add(dedupe_of(records, *step_.dedupe, *id_), diagnostics_));
  const plan::Id windowed =
      plan.add(plan::WindowInto{records, windows_, spec_.windowing.firing}, diagnostics_);
  results_.rows = add_results(windowed, plan);
  if (!selected_) return;
  if (const auto chosen = results_input_->add_to(plan, diagnostics_)) selected_->rows = chosen->rows;
}

plan::Dedupe StepBinder::dedupe_of(plan::Id records, const Phrase& field, std::size_t position) const {
  const Duration within = spec_.dedupe_within.value_or(Duration{});
  const plan::Definition definition{{"key", field.text()},
                                    {"formula", formulas_behind(steps_, step_, {&field})},
                                    {"duration", to_string(within)}};
  return {{names_, definition, late_output_.has_value()},
          records,
          position,
          within,
          spec_.windowing.firing.allowed_lateness};
}

plan::Group StepBinder::group_of(plan::Id records, const std::vector<BoundAggregate>& aggregates) const {
  plan::Group group{
      {names_, {}, late_output_.has_value()}, records, keys_, {}, spec_.empty_windows, spec_.top.has_value()};
  std::vector<const Phrase*> used;
  std::vector<std::string> calls;
  used.reserve(step_.keys.size());
  for (const Phrase& key : step_.keys) used.push_back(&key);
  for (const BoundAggregate& aggregate : aggregates) {
    group.aggregates.push_back(aggregate.aggregate);
    calls.push_back(aggregate.call);
    used.insert(used.end(), aggregate.used.begin(), aggregate.used.end());
  }
  group.definition = {{"key", listed(spec_.keys)},
                      {"aggregate", listed(calls)},
                      {"formula", formulas_behind(steps_, step_, used)}};
  group.contents = contents_of(steps_, step_, group, aggregates);
  if (input_->properties().is_table) group.definition["filter"] = results_.properties.filters;
  if (std::ranges::count(results_.own, "retract", &OutputColumn::name) > 0)
    group.if_retracts = named_twice("retract");
  return group;
}

plan::Id StepBinder::add_results(plan::Id records, plan::Plan& plan) {
  const auto add_group = [&](const std::vector<BoundAggregate>& aggregates) {
    return stages_.emplace_back(plan.add(group_of(records, aggregates), diagnostics_));
  };
  if (aggregation_)
    return aggregation_->add_results(steps_, add_group(aggregation_->aggregates()), names_, plan,
                                     diagnostics_);
  if (ranking_) return ranking_->add_to(steps_, records, names_, plan, diagnostics_);
  if (!held_record_) return records;
  const BoundAggregate all{.call = "whole records",
                           .aggregate = aggregate_named("collect").bind({.positions = {*held_record_}})};
  return plan.add(plan::Release{add_group({all}), names_("release")}, diagnostics_);
}

void StepBinder::add_late_to(plan::Plan& plan) const {
  const Diagnostics diagnostics = diagnostics_.at("late-output");
  if (!planned_input_ || !diagnostics.is_clear()) return;
  plan.add(plan::WriteLate{planned_input_->rows, planned_input_->joins, stages_, names_, late_output_,
                           spec_.late_output == no_output, records_.positions(), records_.numeric_fields()},
           diagnostics);
}

}  // namespace tidemark::jobs
