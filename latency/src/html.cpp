#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "schedule.hpp"
#include "tidemark/report/chart.hpp"
#include "wording.hpp"

namespace tidemark::latency {
namespace {

using report::Axis;
using report::element;
using report::Html;
using report::LineChart;

Axis latency_axis() { return {.title = "latency", .label = report::as_duration, .logarithmic = true}; }

std::string name_of(const RunResult& run, const SinkResult& sink, const std::string& timing) {
  return run.sinks.size() > 1 ? sink.name + ": " + timing : timing;
}

/// The axis counts nines, so that the tail has room. A line ends where its samples do.
Html latency_by_percentile(const RunResult& run) {
  const auto share_at = [](double nines) { return 1 - std::pow(10, -nines); };
  LineChart chart{.title = "Latency by percentile",
                  .x = {.title = "percentile",
                        .label = [=](double nines) { return report::as_percent(share_at(nines)); }},
                  .y = latency_axis()};
  constexpr int points_a_nine = 40;
  const auto add_line = [&](const std::string& name, const Distribution& samples) {
    report::Series& series = chart.series.emplace_back(name);
    const double most_nines = std::log10(samples.count());
    for (int point = 0; point <= std::ceil(most_nines * points_a_nine); ++point) {
      const double nines = static_cast<double>(point) / points_a_nine;
      series.points.push_back({nines, samples.at(nines < most_nines ? share_at(nines) : 1)});
    }
    while (chart.x.ticks.empty() || chart.x.ticks.back() < most_nines)
      chart.x.ticks.push_back(static_cast<double>(chart.x.ticks.size()));
  };
  for (const SinkResult& sink : run.sinks) {
    for (const auto& [timing, samples] : latencies_of(sink)) add_line(name_of(run, sink, timing), samples);
  }
  if (run.floor.lateness.count() > 0) add_line(std::string(floor_name), run.floor.lateness);
  return chart.series.empty() ? Html{} : draw(chart);
}

/// One part of the load, that a sweep may vary.
struct Dimension {
  std::string title;
  Axis axis;
  LoadPart part;
  double (*value)(const Workload&);
  void (*plot)(LineChart&, const RunResult&, double x);
};

void add_point(LineChart& chart, const std::string& name, report::Point point) {
  auto series = std::ranges::find(chart.series, name, &report::Series::name);
  if (series == chart.series.end()) series = chart.series.insert(series, {name});
  series->points.insert(std::ranges::upper_bound(series->points, point.x, {}, &report::Point::x), point);
}

void plot_latency(LineChart& chart, const RunResult& run, double x) {
  chart.y = latency_axis();
  for (const SinkResult& sink : run.sinks) {
    for (const auto& [timing, samples] : latencies_of(sink)) {
      for (const auto& [name, share] : std::span(percentiles).first(2))
        add_point(chart, fmt::format("{} {}", name_of(run, sink, timing), name), {x, samples.at(share)});
    }
  }
}

void plot_completeness(LineChart& chart, const RunResult& run, double x) {
  chart.y = {.title = "records", .label = report::as_percent, .from_zero = false};
  const RecordCounts& records = run.records;
  add_point(chart, "on time", {x, records.share(records.on_time)});
  add_point(chart, "on time, or late but kept", {x, records.share(records.on_time + records.late)});
}

std::vector<Dimension> dimensions() {
  return {{"Latency by late share",
           {.title = "records delayed", .label = report::as_percent},
           LoadPart::late,
           [](const Workload& load) { return load.click_settings.value_or(ClickSettings{}).late; },
           plot_latency},
          {"Latency by rate",
           {.title = "records a second", .logarithmic = true},
           LoadPart::rate,
           [](const Workload& load) { return load.rate; },
           plot_latency},
          {"Completeness against delay",
           {.title = "watermark delay", .label = report::as_duration, .is_duration = true},
           LoadPart::watermark_delay,
           [](const Workload& load) { return Seconds{load.watermark_delay.value_or(Duration{})}.count(); },
           plot_completeness},
          {"Completeness against lateness",
           {.title = "allowed lateness", .label = report::as_duration, .is_duration = true},
           LoadPart::lateness,
           [](const Workload& load) { return Seconds{load.lateness.value_or(Duration{})}.count(); },
           plot_completeness}};
}

/// The parts of `load`, other than `swept`, that are not the same in all runs.
std::string what_sets_apart(const Workload& load, LoadPart swept, const std::vector<RunResult>& runs) {
  LoadParts parts = parts_of(load);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const auto agrees = [&](const RunResult& run) { return parts_of(run.load)[part] == parts[part]; };
    if (part == swept || std::ranges::all_of(runs, agrees)) parts[part].clear();
  }
  // A replay that is played faster ends sooner.
  if (swept == LoadPart::rate && !load.click_settings) parts[LoadPart::duration].clear();
  return describe(parts);
}

/// A chart for each set of runs that differ in `dimension` alone.
Html sweeps_over(const Dimension& dimension, const std::vector<RunResult>& runs) {
  const auto is_swept = [&](const RunResult& run) {
    return dimension.value(run.load) != dimension.value(runs.front().load);
  };
  if (std::ranges::none_of(runs, is_swept)) return {};
  std::vector<LineChart> charts;
  for (const RunResult& run : runs) {
    const std::string apart = what_sets_apart(run.load, dimension.part, runs);
    const std::string title = apart.empty() ? dimension.title : dimension.title + ": " + apart;
    auto chart = std::ranges::find(charts, title, &LineChart::title);
    if (chart == charts.end()) chart = charts.insert(chart, {.title = title, .x = dimension.axis});
    dimension.plot(*chart, run, dimension.value(run.load));
  }
  Html drawn;
  for (const LineChart& chart : charts) drawn += draw(chart);
  return drawn;
}

Html section_on(const RunResult& run, std::size_t number) {
  Html verdicts;
  for (const std::string& verdict : verdicts_on(run)) verdicts += element("li", verdict);
  const TableRows rows = table_of(run);
  return element("h2", fmt::format("Run {}: {}", number, describe(run.load))) + element("ul", verdicts) +
         (rows.size() > 1 ? report::table(rows) : Html{}) + latency_by_percentile(run);
}

}  // namespace

std::string to_html(const Results& results) {
  Html steps;
  for (const std::string& step : results.steps) steps += element("li", step);
  Html body = element("ul", steps) + element("p", element("strong", describe_highest_rate(results)));
  body +=
      element("p",
              "A result's latency runs from the scheduled time of the record or tick that made it due until "
              "its sink has it, so falling behind counts. The watermark wait comes before that: from the end "
              "of a window until its on-time pane is due, on the stream's own clock. The floor is how late "
              "the machine woke a thread that did nothing else.");
  Html charts;
  for (const Dimension& dimension : dimensions()) charts += sweeps_over(dimension, results.runs);
  body += report::gallery(charts);
  for (std::size_t i = 0; i < results.runs.size(); ++i) body += section_on(results.runs[i], i + 1);
  return report::page("Tidemark benchmark", body);
}

}  // namespace tidemark::latency
