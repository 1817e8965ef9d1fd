#include "checks.hpp"
#include "drops.hpp"
#include "origin.hpp"
#include "outputs.hpp"
#include "projection.hpp"
#include "step.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/pipeline.hpp"

namespace tidemark::jobs {
namespace {

std::vector<std::string> message_key(const JobSpec& job) {
  if (!is_kafka_uri(job.sink.output)) return {};
  return job.sink.keys.empty() ? job.step.keys : job.sink.keys;
}

void handle_bad(const Input<Row>& records, const JobSpec& job, const Origin& origin, const Outputs& outputs,
                const Notify& notify) {
  if (job.sink.bad_output) {
    write_bad(records.bad(), *job.sink.bad_output, origin, outputs);
  } else {
    (origin.has_messages() || is_live(job.source) ? report_each : report_first)(records.bad(), notify);
  }
}

}  // namespace

void build(const JobSpec& job, Pipeline& pipeline) {
  const Notify notify = job.run.engine.on_notice ? job.run.engine.on_notice : [](std::string_view) {};
  const Origin origin(job, notify);
  check_options(job, origin);
  check_paths(job, origin);
  warn_of_surprises(job, origin, notify);

  Projection projection(origin, notify);
  Step step(job.step, job.source.zone, projection, message_key(job));
  std::optional<LateOutput> late;
  if (job.sink.late_output) late.emplace(*job.sink.late_output, origin, projection);

  auto source = origin.source(projection.fields());
  ReadOptions<Row> options = projection.read_options(*source);
  auto journal = job.source.record ? origin.journal(*job.source.record, *source) : nullptr;
  const Input<Row> records = pipeline.read(std::move(source), std::move(options)).named("read");
  if (journal) records.record(std::move(journal));
  projection.remember_units(pipeline);

  const Outputs outputs(job.kafka, notify);
  const Table results = step.apply(records);
  // Checkpoints know sinks by their order, so the only one that may be absent comes last.
  results.rows.write(outputs.sink(job.sink.output, {results.columns, job.sink.format, message_key(job)}));
  handle_bad(records, job, origin, outputs, notify);
  if (late) late->write(step.late(), records, projection, outputs);
}

}  // namespace tidemark::jobs
