#include <fmt/core.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings.hpp"
#include "document.hpp"
#include "functions.hpp"
#include "queue_source.hpp"
#include "run.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/report/text.hpp"
#include "values.hpp"

// A job as Python has it: a document, to which it adds the frames and functions that no document can hold.

namespace tidemark::python {
namespace {

using jobs::JobSpec;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

template <class Spec>
Spec& part_named(std::vector<Spec>& parts, std::string_view name) {
  const auto found = std::ranges::find(parts, name, &Spec::name);
  if (found == parts.end()) throw InvalidPipeline("a source and a step have one name; rename one");
  return *found;
}

void make_job(JobSpec* place, nb::handle document, std::string path) {
  JobSpec& job = *std::construct_at(place, job_of(document, std::move(path)));
  job.run.engine.on_notice = [](Notice notice) {
    driver::relay_notice(
        {jobs::in_terms_of(jobs::JobFile{.has_arguments = true}, std::string(notice)), notice.level()});
  };
  jobs::settle_defaults(job);
}

void supply_source(JobSpec& job, std::string_view name, std::shared_ptr<InputQueue> queue) {
  jobs::SourceSpec& source = part_named(job.sources, name);
  source.supplier = supplier_of(std::move(queue), source.format, {job, "sources." + source.name});
}

void supply_lookup(JobSpec& job, std::string_view step, std::size_t index,
                   std::shared_ptr<InputQueue> queue) {
  jobs::LookupSpec& lookup = part_named(job.steps, step).lookups.at(index);
  lookup.supplier = supplier_of(std::move(queue), lookup.format, {job, fmt::format("steps.{}.lookup", step)});
}

void apply_function(JobSpec& job, std::string_view step, std::string_view kind, nb::object callable) {
  const auto results = std::make_shared<ResultFields>();
  part_named(job.steps, step).function = function_of(kind, std::move(callable), results);
  auto& before_commit = job.run.engine.before_commit;
  before_commit = [earlier = before_commit, results,
                   judge = MissingFieldJudge(job, fmt::format("steps.{}", step))](const RunSummary& summary) {
    if (earlier) earlier(summary);
    if (results->census) judge(*results->census);
  };
}

std::string draw_job(const JobSpec& job, bool as_graphviz) {
  return (as_graphviz ? to_graphviz : to_mermaid)(jobs::outline_of(job));
}

/// Throws the job's mistakes, and returns what a run would do with its state.
std::vector<std::string> check_job(const JobSpec& job) {
  Pipeline pipeline;
  jobs::build(job, pipeline);
  if (!job.run.engine.state) return {};
  std::vector<std::string> lines = pipeline.check(job.run.engine);
  for (std::string& line : lines) line = report::printable(line);
  return lines;
}

void collect(Run& run, bool panes, bool is_selected) {
  const Collected final_rows = is_selected ? Collected::selected : Collected::results;
  run.collect(panes ? Collected::panes : final_rows);
}

nb::list take_records(Run& run) {
  nb::list dicts;
  for (DictMaker dict_of; const Value& record : run.take_records()) dicts.append(dict_of(record));
  return dicts;
}

}  // namespace

void bind_jobs(nb::module_& module) {
  module.def("set_log_format", [](std::string_view format) { driver::log_format_option().set(format); });

  nb::class_<JobSpec>(module, "Job")
      .def("__init__", make_job)
      .def("supply_source", supply_source)
      .def("supply_lookup", supply_lookup)
      .def("apply_function", apply_function)
      .def("check", check_job, Unlocked())
      .def("draw", draw_job, Unlocked())
      .def("prepare", [](const JobSpec& job) { return std::make_shared<Run>(job); });

  nb::class_<Run>(module, "Run")
      .def("collect", collect)
      .def("offer_records", &Run::offer_records)
      .def("start", &Run::start)
      .def(
          "wait", [](Run& run, double seconds) { return run.wait(Seconds{seconds}); }, Unlocked())
      .def("take_records", take_records)
      .def("interrupt", &Run::interrupt, Unlocked())
      .def("abandon", &Run::abandon, Unlocked())
      .def("status_line", &Run::status_line, Unlocked())
      .def("summary", [](const Run& run) { return to_python(jobs::to_value(run.summary())); })
      .def("table", [](const Run& run) { return run.table() ? nb::cast(*run.table()) : nb::none(); });
}

}  // namespace tidemark::python
