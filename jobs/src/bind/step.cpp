#include "bind/step.hpp"

#include <algorithm>

#include "bind/contents.hpp"
#include "bind/gather.hpp"
#include "bind/late.hpp"
#include "bind/lookup.hpp"
#include "bind/select.hpp"
#include "bind/stream_lookup.hpp"
#include "refuse.hpp"
#include "spec/checks.hpp"
#include "tidemark/jobs/drops.hpp"

namespace tidemark::jobs {
namespace {

using AddField = void (BindContext::*)(const std::string& name, const Phrase& value);

void add_fields(const std::vector<Parsed<Assignment>>& items, AddField add, BindContext& records,
                std::string_view option, const Blame& blame) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    const bool is_right = blame.at(option, i).attempt([&] {
      const auto& [name, value] = items[i].tree();
      if (!name) refuse("`{0}` needs a name, as in NAME={0}", items[i].text());
      (records.*add)(*name, value);
    });
    const Assignment* field = items[i].tree_or_null();
    if (!is_right && field != nullptr && field->name) records.define(*field->name, {});
  }
}

}  // namespace

StepBinder::StepBinder(const JobSpec& job, const JobSyntax& steps, const StepSyntax& step,
                       std::unique_ptr<Binding> input, Names names, Blame blame,
                       const std::vector<LookupTable>& streams)
    : steps_(steps),
      step_(step),
      spec_(step.spec),
      names_(std::move(names)),
      blame_(std::move(blame)),
      input_(with_stream_lookups(job, std::move(input), streams)),
      records_(*input_) {
  const Flow& given = input_->flow();
  blame_.at("window").attempt([&] {
    Windows windows = make_windows(spec_.windowing, given.zone);
    if (spec_.windowing.window) windows_ = std::move(windows);
  });
  check_step(spec_, {given.timed, given.has_clock, given.has_results}, blame_);
  bind_fields(job);
  const Flow flow = shaped(given, records_);
  if (spec_.windowing.is_windowed() || spec_.dedupe)
    check_time_is_kept(flow, blame_.at(spec_.dedupe ? "dedupe" : "window"));

  if (!spec_.aggregates.empty()) {
    results_ = aggregation_.emplace(step, records_, keys_, flow, blame_).output();
  } else if (spec_.top && records_.names()) {
    results_ = ranking_.emplace(step, records_, flow, blame_).output();
  } else {
    bind_passing(flow);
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
    records->flow = shaped(records->input->flow(), records->context);
    std::vector<const Phrase*> key;
    for (const LookupKey& part : step_.lookups[i]) key.push_back(&part.value);
    ++count;
    const Names names(names_(count == 1 ? "lookup" : fmt::format("lookup.{}", count)));
    input =
        look_up(std::move(records),
                {spec_.lookups[i], step_.lookups[i], streams[i], names, formulas_behind(steps_, step_, key),
                 spec_.windowing.firing.allowed_lateness, job.run.engine},
                blame_.at("lookup", i));
    lookups_bound_ = i + 1;
  }
  return input;
}

/// Binds what has yet to be bound before the lookup numbered `end`: the explodes, and lookups in files.
void StepBinder::bind_up_to_lookup(const JobSpec& job, std::size_t end, BindContext& records) {
  if (lookups_bound_ == 0) add_fields(step_.explode, &BindContext::explode, records, "explode", blame_);
  for (std::size_t i = lookups_bound_; i < end; ++i) {
    tables_.push_back(bind_lookup(job, spec_.lookups[i], step_.lookups[i], records, blame_.at("lookup", i)));
    tables_.back().name = names_(fmt::format("lookup.{}", i));
  }
}

void StepBinder::bind_fields(const JobSpec& job) {
  bind_up_to_lookup(job, spec_.lookups.size(), records_);
  add_fields(step_.derive, &BindContext::derive, records_, "derive", blame_);
  if (const auto& condition = step_.where) {
    const Blame blame = blame_.at("where");
    blame.attempt([&] { records_.keep_if(*condition, [&](auto text) { blame.warn(std::string(text)); }); });
  }
  if (const auto& id = spec_.dedupe) blame_.at("dedupe").attempt([&] { id_ = records_.field(*id); });
  for (std::size_t i = 0; i < spec_.keys.size(); ++i)
    blame_.at("key", i).attempt([&] { keys_.push_back(records_.field(spec_.keys[i])); });
}

Flow StepBinder::shaped(Flow flow, const BindContext& records) const {
  const auto is_replaced = [&](const std::string& field) { return records.defines(field); };
  flow.has_other_time = flow.has_other_time || records.defines(time_field);
  std::erase_if(flow.types, [&](const auto& type) { return is_replaced(type.first); });
  if (flow.event_time_field && is_replaced(*flow.event_time_field)) flow.event_time_field.reset();
  if (const auto& where = step_.where; where && flow.is_table) {
    const std::string formulas = formulas_behind(steps_, step_, {&*where});
    flow.filters += fmt::format("({}{}{})", where->text(), formulas.empty() ? "" : " with ", formulas);
  }
  // Several rows of a window may now have one key, and would overwrite each other in a table.
  if (flow.grouped && (records.explodes() || std::ranges::any_of(flow.key, is_replaced))) {
    flow.row_per_window = false;
    flow.key.clear();
    if (spec_.top) flow.key.emplace_back("rank");
  }
  return flow;
}

void StepBinder::bind_passing(const Flow& flow) {
  const Firing& firing = spec_.windowing.firing;
  const bool shows_panes = firing.trigger || firing.allowed_lateness || firing.mode;
  const bool windowed = spec_.windowing.is_windowed();
  results_ = {.flow = flow, .records = &records_};
  if (windowed) results_.own = {window_start, window_end};

  // A record's session is known only once that fires, and so is its pane.
  if ((windows_ && windows_->merges()) || (shows_panes && (windowed || firing.trigger))) {
    held_record_ = records_.record();
    results_.flow.has_results = false;
    results_.flow.event_time_field.reset();
    results_.is_packed = true;
    results_.own.insert(results_.own.begin(), TypedColumn{{.from = Column::From::members}});
    if (shows_panes) results_.own.insert(results_.own.end(), {pane_timing, pane_index});
  }
  // Its rows are no longer one for each key and window.
  if (windows_ || held_record_ || records_.explodes() || !spec_.keys.empty()) {
    results_.flow.grouped = results_.flow.row_per_window = false;
    results_.flow.key = spec_.keys;
  }
}

void StepBinder::bind_selection() {
  if (results_.own.empty()) {
    results_ = select(step_.select, records_, results_.flow, blame_);
    results_.name = spec_.name;
    return;
  }
  results_input_ = gather_from({&results_}, names_("select"));
  selected_ = select(step_.select, results_context_.emplace(*results_input_), results_.flow, blame_);
  selected_->name = spec_.name;
}

void StepBinder::add_to(plan::Plan& plan) {
  plan.tables.insert(plan.tables.end(), tables_.begin(), tables_.end());
  // What was misspelt in the file would be reported again, as if it were missing.
  if (!blame_.was_read() || !blame_.at("window").is_clear() || !blame_.at("top").is_clear()) return;
  planned_input_ = input_->add_to(plan, blame_);
  if (!planned_input_) return;
  if (const auto& where = spec_.where) plan.labels.push_back({planned_input_->step, "where " + *where});

  plan::Id records = planned_input_->rows;
  if (step_.dedupe && id_ && blame_.at("dedupe").is_clear())
    records = stages_.emplace_back(plan.add(dedupe_of(records, *step_.dedupe, *id_), blame_));
  const plan::Id windowed = plan.add(plan::Window{records, windows_, spec_.windowing.firing}, blame_);
  results_.rows = add_results(windowed, plan);
  if (!selected_) return;
  if (const auto chosen = results_input_->add_to(plan, blame_)) selected_->rows = chosen->rows;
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
  if (input_->flow().is_table) group.definition["filter"] = results_.flow.filters;
  if (std::ranges::count(results_.own, "retract", &Column::name) > 0)
    group.if_retracts = named_twice("retract");
  return group;
}

plan::Id StepBinder::add_results(plan::Id records, plan::Plan& plan) {
  const auto add_group = [&](const std::vector<BoundAggregate>& aggregates) {
    return stages_.emplace_back(plan.add(group_of(records, aggregates), blame_));
  };
  if (aggregation_)
    return aggregation_->add_results(steps_, add_group(aggregation_->aggregates()), names_, plan, blame_);
  if (ranking_) return ranking_->add_to(steps_, records, names_, plan, blame_);
  if (!held_record_) return records;
  const BoundAggregate all{.call = "whole records",
                           .aggregate = aggregate_named("collect").bind({.positions = {*held_record_}})};
  return plan.add(plan::Release{add_group({all}), names_("release")}, blame_);
}

void StepBinder::add_late_to(plan::Plan& plan) const {
  const Blame blame = blame_.at("late-output");
  if (!planned_input_ || !blame.is_clear()) return;
  plan.add(plan::WriteLate{planned_input_->rows, planned_input_->joins, stages_, names_, late_output_,
                           spec_.late_output == no_output, records_.positions(), records_.numeric_fields()},
           blame);
}

}  // namespace tidemark::jobs
