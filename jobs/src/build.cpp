#include "checks.hpp"
#include "projection.hpp"
#include "step.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/sinks/files.hpp"

namespace tidemark::jobs {
namespace {

using From = Column::From;

std::vector<Column> in_order(std::initializer_list<std::string_view> names) {
  std::vector<Column> columns;
  for (const std::string_view name : names)
    columns.push_back({std::string(name), From::position, columns.size()});
  return columns;
}

void write_bad(const Stream<BadRecord>& records, const std::string& path) {
  const auto to_row = [](const BadRecord& bad) {
    return Row{Value::text(bad.place.split), Value::integer(bad.place.number), Value::text(bad.reason),
               Value::text(bad.bytes)};
  };
  records.map(to_row)
      .named("bad records")
      .write(row_file(path, in_order({"file", "line", "reason", "record"})));
}

void report_first(const Stream<BadRecord>& records, const Notify& notify) {
  records.for_each([notify, reported = false](const BadRecord& bad) mutable {
    if (!std::exchange(reported, true))
      notify("skipping bad records, first " + to_string(bad.place) + ": " + bad.reason);
  });
}

/// JSON has no cells, and an `NA` in it would no longer read as a null number.
Value with_nulls(const Value& record, const FieldNames& numeric) {
  std::vector<Member> members(record.as_object().begin(), record.as_object().end());
  for (auto& [name, value] : members) {
    if (is_missing(value) && numeric.contains(name)) value = {};
  }
  return Value::object(std::move(members));
}

Stream<Row> late_rows(const Stream<Late<Row>>& records, std::size_t whole_record, FieldNames numeric) {
  return records.map([whole_record, numeric = std::move(numeric)](const Late<Row>& late) {
    return Row{Value::text(late.place.split), Value::integer(late.place.number), Value::time(late.watermark),
               with_nulls(late.value[whole_record], numeric)};
  });
}

std::unique_ptr<Sink<Row>> late_file(const std::string& path) {
  std::vector<Column> columns = in_order({Field::file, Field::line_number, "_watermark"});
  columns.insert(columns.begin(), {.from = From::members, .position = columns.size()});
  // The file is input to a later run, so every value stays as it was read.
  return row_file(path, std::move(columns), {.guard_formulas = false});
}

}  // namespace

void build(const JobSpec& job, Pipeline& pipeline) {
  check_options(job);
  check_paths(job);

  const Notify notify = job.run.engine.on_notice ? job.run.engine.on_notice : [](std::string_view) {};
  warn_of_surprises(job, notify);

  Projection projection(job.source, notify);
  Step step(job.step, job.source.zone, projection);
  const std::size_t whole_record =
      job.sink.late_output ? projection.field(std::string(Field::whole_record)) : 0;

  const Input<Row> records = pipeline.read(projection.source(), projection.read_options()).named("read");
  const Table results = step.apply(records);
  results.rows.write(row_file(job.sink.output, results.columns, job.sink.format));
  if (job.sink.bad_output) {
    write_bad(records.bad(), *job.sink.bad_output);
  } else if (job.source.on_bad == OnBad::skip) {
    report_first(records.bad(), notify);
  }
  if (job.sink.late_output) {
    const auto late = step.late();
    const FieldNames numeric =
        format_of(*job.sink.late_output) == Format::csv ? FieldNames{} : projection.numeric_fields();
    const Stream<Row> rows =
        late ? late_rows(*late, whole_record, numeric) : records.filter([](const Row&) { return false; });
    rows.named("late records").write(late_file(*job.sink.late_output));
  }
}

}  // namespace tidemark::jobs
