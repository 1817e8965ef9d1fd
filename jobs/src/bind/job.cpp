#include "bind/job.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <set>

#include "bind/derived_binding.hpp"
#include "bind/function.hpp"
#include "bind/join.hpp"
#include "bind/sink.hpp"
#include "bind/source.hpp"
#include "bind/step.hpp"
#include "check/checks.hpp"
#include "errors/refuse.hpp"
#include "tidemark/io/detail/names.hpp"

// A job is bound in two passes. In the first, each step and sink asks its inputs for the fields that it
// needs. Only then is it known what the sources must decode, and the second pass writes the plan.

namespace tidemark::jobs {
namespace {

const ResolvedSource& resolve_source(plan::Plan& plan, const JobSpec& job, const SourceSpec& spec,
                                     const Notify& notify) {
  return plan.sources.emplace_back(for_option("input", [&] { return ResolvedSource(job, spec, notify); }));
}

class JobBinder {
 public:
  JobBinder(const JobSpec& job, Mistakes& mistakes, bool needs_inputs)
      : job_(job), mistakes_(mistakes), syntax_(job.steps.begin(), job.steps.end()) {
    check_paths(job, mistakes);
    for (const SourceSpec& source : job.sources) bind_input(source, needs_inputs);
    const auto has_messages = [](const auto& entry) { return entry.second.resolved().has_messages(); };
    check_run(job, std::ranges::any_of(sources_, has_messages), Diagnostics(mistakes, "run"));
    for (const StepSyntax& step : syntax_) bind_step(step);
    for (const SinkSpec& sink : job.sinks) bind_sink(sink);
    if (Diagnostics(mistakes, "sinks").is_clear() && Diagnostics(mistakes, "steps").is_clear())
      warn_of_unread();
  }

  plan::Plan finish() && {
    for (const SourceSpec& spec : job_.sources) {
      if (SourceBinder* source = source_named(spec.name)) source->add_to(plan_);
    }
    for (StepBinder& step : steps_) step.add_to(plan_);
    for (const SinkBinder& sink : sinks_) sink.add_to(plan_);
    for (const auto& [name, source] : sources_) source.add_bad_to(plan_);
    for (const StepBinder& step : steps_) step.add_late_to(plan_);
    return std::move(plan_);
  }

 private:
  SourceBinder* source_named(const std::string& name) {
    const auto found = sources_.find(name);
    return found == sources_.end() ? nullptr : &found->second;
  }

  void bind_input(const SourceSpec& spec, bool needs_inputs) {
    const Diagnostics diagnostics = diagnostics_for(spec, mistakes_);
    diagnostics.require(
        !spec.inputs.empty() || spec.supplier || !needs_inputs || !diagnostics.was_read(),
        job_.file
            ? "there is nothing to read; add it, as in input: clicks.jsonl"
            : "there is nothing to read; give a job file, --input FILE, or --input - for standard input");
    diagnostics.attempt([&] {
      const ResolvedSource& resolved = resolve_source(plan_, job_, spec, mistakes_.notify());
      sources_.try_emplace(spec.name, job_, resolved, names_in(job_, spec.name), diagnostics,
                           mistakes_.notify());
      if (diagnostics.was_read()) check_source(job_, resolved, diagnostics);
    });
  }

  const Relation& bind_step(const StepSyntax& step) {
    const StepSpec& spec = step.spec;
    if (const auto known = outputs_.find(spec.name); known != outputs_.end()) return *known->second;
    const Diagnostics diagnostics = diagnostics_for(spec, mistakes_);
    const StepNames names = names_in(job_, spec.name);
    under_way_.push_back(spec.name);
    auto input =
        spec.join ? bind_join(spec, *spec.join, names, diagnostics) : bind_from(spec, names, diagnostics);
    const std::vector<LookupTable> tables = tables_of(spec, diagnostics);
    if (spec.function) input = results_of(*spec.function, std::move(input), names);
    under_way_.pop_back();
    return *(
        outputs_[spec.name] =
            &steps_.emplace_back(job_, syntax_, step, std::move(input), names, diagnostics, tables).output());
  }

  std::vector<LookupTable> tables_of(const StepSpec& spec, const Diagnostics& diagnostics) {
    std::vector<LookupTable> tables(spec.lookups.size());
    for (std::size_t i = 0; i < tables.size(); ++i) {
      const std::string& name = spec.lookups[i].from;
      if (!name.empty()) tables[i].rows = &relation(name, diagnostics.at("lookup", i).at("from"));
      if (const SourceBinder* source = source_named(name)) tables[i].resolved = &source->resolved();
    }
    return tables;
  }

  std::unique_ptr<Binding> bind_from(const StepSpec& spec, const StepNames& names,
                                     const Diagnostics& diagnostics) {
    diagnostics.require(!spec.from.empty() || !diagnostics.was_read(), "say what it reads, as in from: NAME");
    if (SourceBinder* source = spec.from.size() == 1 ? source_named(spec.from[0]) : nullptr) {
      read_.insert(spec.from[0]);
      return source->branch(names);
    }
    std::vector<const Relation*> inputs;
    for (std::size_t i = 0; i < spec.from.size(); ++i) {
      const Relation* input = &relation(spec.from[i], diagnostics.at("from", i));
      if (input != &unknown_ && std::ranges::count(inputs, input) > 0) {
        diagnostics.at("from", i).add(fmt::format("{} is given twice; remove one", spec.from[i]));
      } else {
        inputs.push_back(input);
      }
    }
    if (inputs.empty()) inputs.push_back(&unknown_);
    const WindowingSpec& windowing = spec.windowing;
    return union_of(std::move(inputs), names("from"),
                    windowing.window ? std::optional{windowing.firing} : std::nullopt);
  }

  std::unique_ptr<Binding> bind_join(const StepSpec& step, const JoinSpec& spec, const StepNames& names,
                                     const Diagnostics& outer) {
    const Diagnostics diagnostics = outer.at("join");
    outer.at("from").require(step.from.empty(),
                             "a join names what it reads with left and right; remove from");
    const auto side = [&](std::string_view option, const std::string& name) {
      diagnostics.require(!name.empty() || !diagnostics.was_read(),
                          fmt::format("add its {0} side, as in {0}: NAME", option));
      return name.empty() ? &unknown_ : &relation(name, diagnostics.at(option));
    };
    const Relation* left = side("left", spec.left);
    const Relation* right = side("right", spec.right);
    if (left == &unknown_ || right == &unknown_) return union_of({&unknown_}, names("from"));
    diagnostics.at("right").require(left != right,
                                    "both sides would have one name; to join a stream with itself, read it "
                                    "in a step of another name, and join that");
    return join_of(syntax_, spec, *left, *right, step.windowing.firing.allowed_lateness, names, diagnostics);
  }

  /// What the source or step of that name gives.
  const Relation& relation(const std::string& name, const Diagnostics& diagnostics) {
    read_.insert(name);
    if (const auto known = outputs_.find(name); known != outputs_.end()) return *known->second;
    if (source_named(name) != nullptr) return *(outputs_[name] = &unshaped(name, {name}, name, diagnostics));
    if (const auto first = std::ranges::find(under_way_, name); first != under_way_.end()) {
      diagnostics.add(fmt::format("these steps read each other in a circle: {}; start from a source",
                                  listed({first, under_way_.end()})));
      return unknown_;
    }
    if (const auto step = std::ranges::find(job_.steps, name, &StepSpec::name); step != job_.steps.end())
      return bind_step(syntax_[step - job_.steps.begin()]);
    std::vector<std::string> names;
    std::ranges::transform(job_.sources, std::back_inserter(names), &SourceSpec::name);
    std::ranges::transform(job_.steps, std::back_inserter(names), &StepSpec::name);
    diagnostics.require(
        std::ranges::count(names, name) > 0,
        fmt::format("there is no source or step \"{}\"; {}", name, suggest_name(name, names)));
    return unknown_;
  }

  /// The output of a step that the job does not spell out, which only reads.
  const Relation& unshaped(const std::string& name, const std::vector<std::string>& from,
                           const std::string& part, const Diagnostics& diagnostics) {
    const StepSyntax& step =
        implied_syntax_.emplace_back(implied_.emplace_back(StepSpec{.name = name, .from = from}));
    const StepNames names = names_in(job_, part);
    auto input = bind_from(step.spec, names, diagnostics);
    return steps_.emplace_back(job_, syntax_, step, std::move(input), names, diagnostics).output();
  }

  void bind_sink(const SinkSpec& spec) {
    const Diagnostics diagnostics = diagnostics_for(spec, mistakes_);
    check_sink(job_, spec, diagnostics);
    const Relation& input = spec.from.size() == 1
                                ? relation(spec.from[0], diagnostics.at("from", 0))
                                : unshaped(spec.name, spec.from, spec.name + ".write", diagnostics);
    diagnostics.attempt([&] { sinks_.emplace_back(spec, input, names_in(job_, spec.name), diagnostics); });
  }

  void warn_of_unread() {
    const auto warn = [&](const auto& part) {
      if (!read_.contains(part.name))
        diagnostics_for(part, mistakes_).warn("WARNING: no step or sink reads this");
    };
    std::ranges::for_each(job_.sources, warn);
    std::ranges::for_each(job_.steps, warn);
  }

  const JobSpec& job_;
  Mistakes& mistakes_;
  JobSyntax syntax_;
  plan::Plan plan_;
  Relation unknown_ = Relation::unknown();
  std::map<std::string, SourceBinder> sources_;
  std::deque<StepSpec> implied_;
  std::deque<StepSyntax> implied_syntax_;
  std::deque<StepBinder> steps_;  ///< Each comes after those that it reads.
  std::deque<SinkBinder> sinks_;
  std::map<std::string, const Relation*> outputs_;
  std::vector<std::string> under_way_;
  std::set<std::string> read_;
};

}  // namespace

plan::Plan bind_job(const JobSpec& job, Mistakes& mistakes, bool needs_inputs) {
  return JobBinder(job, mistakes, needs_inputs).finish();
}

SourcePlan bind_source(const JobSpec& job, const SourceSpec& source, const std::vector<std::string>& fields,
                       Mistakes& mistakes) {
  SourcePlan result;
  const Diagnostics diagnostics = diagnostics_for(source, mistakes);
  diagnostics.require(!source.inputs.empty(), "there is nothing to read; give --input FILE");
  diagnostics.at("changes").require(!source.changes || fields.empty(),
                                    "this reads the fields of records as they are; remove --changes");
  diagnostics.attempt([&] {
    const ResolvedSource& resolved = resolve_source(result.plan, job, source, mistakes.notify());
    SourceBinder binder(job, resolved, names_in(job, source.name), diagnostics, mistakes.notify());
    diagnostics.require(resolved.has_event_times(),
                        "the records have no event times; name their field with --time");
    check_source(job, resolved, diagnostics);
    const std::unique_ptr<Binding> branch = binder.branch(StepNames());
    BindContext records(*branch);
    for (const std::string& name : fields) result.positions.push_back(records.field(name));
    binder.add_to(result.plan);
  });
  return result;
}

}  // namespace tidemark::jobs
