#include <fmt/core.h>

#include <algorithm>

#include "schedule.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/report/axis.hpp"
#include "tidemark/report/text.hpp"
#include "wording.hpp"

namespace tidemark::latency {
namespace {

using report::as_duration;
using report::as_number;
using report::as_percent;

std::vector<std::string> row_of(const std::string& name, const Distribution& samples) {
  std::vector<std::string> row{name, std::to_string(samples.count())};
  for (const Percentile& percentile : percentiles) row.push_back(as_duration(samples.at(percentile.share)));
  return row;
}

}  // namespace

std::vector<Latency> latencies_of(const SinkResult& sink) {
  std::vector<Latency> all;
  for (const Timing timing : {Timing::early, Timing::on_time, Timing::late, Timing::unknown}) {
    const Distribution& samples = sink.latencies[static_cast<std::size_t>(timing)];
    if (samples.count() > 0)
      all.push_back({std::string(timing == Timing::unknown ? "record" : to_string(timing)), samples});
  }
  return all;
}

LoadParts parts_of(const Workload& load) {
  LoadParts parts;
  parts[LoadPart::rate] = as_number(load.rate) + " records a second";
  parts[LoadPart::duration] = "for " + as_duration(Seconds{load.duration}.count());
  if (const auto& click_settings = load.click_settings) {
    parts[LoadPart::seed] = fmt::format("seed {}", click_settings->seed);
    parts[LoadPart::late] = as_percent(click_settings->late) + " delayed";
    parts[LoadPart::late_by] = "by " + spell_delay(click_settings->late_by);
  }
  if (load.watermark_delay)
    parts[LoadPart::watermark_delay] = "watermark delay " + to_string(*load.watermark_delay);
  if (load.lateness) parts[LoadPart::lateness] = "lateness " + to_string(*load.lateness);
  return parts;
}

std::string describe(const LoadParts& parts) {
  std::string line;
  for (const std::string& part : parts) {
    if (!part.empty()) line += (line.empty() ? "" : ", ") + part;
  }
  return line;
}

std::string describe(const Workload& load) {
  LoadParts parts = parts_of(load);
  if (load.click_settings && load.click_settings->late == 0) parts[LoadPart::late_by].clear();
  return fmt::format("{}, at speed {}", describe(parts), as_number(load.speed));
}

std::vector<std::string> verdicts_on(const RunResult& run) {
  const RecordCounts& records = run.records;
  std::vector<std::string> lines{
      fmt::format("{}: {} on time, {} late, {} dropped", jobs::counted(records.all(), "record"),
                  as_percent(records.share(records.on_time)), as_percent(records.share(records.late)),
                  as_percent(records.share(records.dropped))),
      run.sustained ? "The rate was sustained."
                    : fmt::format("The rate was NOT sustained: the job ended at least {} behind.",
                                  as_duration(run.lag))};
  if (run.floor.disturbed) {
    lines.push_back(fmt::format(
        "The machine DISTURBED this run: it made a bare timer up to {} late; run again when it is quiet.",
        as_duration(run.floor.lateness.at(1))));
  }
  if (std::ranges::all_of(run.sinks, [](const SinkResult& sink) { return latencies_of(sink).empty(); }))
    lines.emplace_back(
        "No result came before the input ended; raise --speed or --duration, so that windows close.");
  return lines;
}

std::string describe_highest_rate(const Results& results) {
  if (!results.highest_rate) return "No rate was sustained.";
  return fmt::format("The highest rate sustained was {} records a second.", as_number(*results.highest_rate));
}

TableRows table_of(const RunResult& run) {
  TableRows rows{{"latency", "count"}};
  for (const Percentile& percentile : percentiles) rows.front().emplace_back(percentile.name);
  for (const SinkResult& sink : run.sinks) {
    const std::string prefix = run.sinks.size() > 1 ? sink.name + ": " : "";
    for (const auto& [timing, samples] : latencies_of(sink)) rows.push_back(row_of(prefix + timing, samples));
    if (sink.wait.count() > 0) rows.push_back(row_of(prefix + "watermark wait (stream time)", sink.wait));
  }
  if (run.floor.lateness.count() > 0) rows.push_back(row_of(std::string(floor_name), run.floor.lateness));
  return rows;
}

std::string to_text(const RunResult& run) {
  std::string text = describe(run.load) + '\n';
  const TableRows rows = table_of(run);
  if (rows.size() > 1) text += report::aligned(rows, 1, rows.front().size());
  for (const std::string& verdict : verdicts_on(run)) text += verdict + '\n';
  return text;
}

}  // namespace tidemark::latency
