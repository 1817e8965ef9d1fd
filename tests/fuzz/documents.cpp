#include "fuzz/target.hpp"
#include "tidemark/jobs/job_file.hpp"
#include "tidemark/jobs/script.hpp"
#include "tidemark/pipeline.hpp"

// Job files and scripts.

namespace tidemark::fuzz {
namespace {

using namespace jobs;

/// Building a job looks at what it reads, which must be no server or file that the fuzzer has thought of.
void confine(JobSpec& job) {
  static const std::string records = scratch_file(
      "in.jsonl",
      R"({"ts":"2025-01-01","user":"a","ad":1,"id":1,"impression":1,"click":1,"order":1,"total":1,)"
      R"("page":"/","type":"view"})");
  static const std::string table = scratch_file("table.csv", "ad,campaign,price\n1,spring,2\n");
  for (SourceSpec& source : job.sources) {
    source.inputs = {records};
    source.schema_registry.clear();
    source.bad_output = source.record = std::nullopt;
  }
  for (StepSpec& step : job.steps) {
    for (LookupSpec& lookup : step.lookups) {
      if (lookup.from.empty() || !lookup.inputs.empty()) lookup.inputs = {table};
    }
    step.late_output.reset();
  }
  for (SinkSpec& sink : job.sinks) sink.output = &sink == job.sinks.data() ? "-" : "/dev/null";
  job.kafka = {};
  job.google = {};
  job.run = {};
}

/// A line for `--set`, and then the file.
bool run_job_file(std::string_view input) {
  // These keys open the file that they name.
  for (const char* key : {"-schema", "kafka-config"}) {
    if (input.find(key) != std::string_view::npos) return false;
  }
  std::vector<std::string> settings{std::string(take_line(input))};
  std::erase(settings, "");
  const auto environment = [](const std::string& name) {
    return name == "X" ? std::optional{name} : std::nullopt;
  };
  return accepts<InvalidPipeline>([&] {
    JobSpec job = read_job(scratch_file("job.yaml", input), settings, environment);
    confine(job);
    Pipeline pipeline;
    build(job, pipeline);
  });
}

Inputs job_file_seeds() {
  Inputs seeds = project_files("examples/jobs", ".yaml");
  for (std::string& seed : seeds) seed.insert(0, "\n");
  seeds.emplace_back(R"yaml(steps.b.agg=[sum(ad), n=count()]
sources: {a: &a {input: "${X}$${", time: ts}, c: {<<: *a}}
steps: {b: {from: [a, c], explode: "w=split(user, ',')", derive: {x: ad + 1}, key: w, having: n > 1}}
sinks: {d: {from: b}})yaml");
  return seeds;
}

bool run_script(std::string_view input) {
  return accepts<InvalidPipeline>([&] { return parse_scripts(std::string(input), "script.yaml"); });
}

Inputs script_seeds() {
  return {R"(name: a
window: session:10ms
trigger: watermark(early=count(1))
lateness: 5ms
mode: retracting
script:
  - add: [{key: a, time: 3, value: 1}]
  - clock: 1s
  - watermark: 20
    expect: [{key: a, values: [1]}]
---
script: []
)"};
}

}  // namespace

constexpr Harness harness::job_file{run_job_file, job_file_seeds};
constexpr Harness harness::script{run_script, script_seeds};

}  // namespace tidemark::fuzz
