#include "tidemark/driver/monitoring.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "tidemark/driver/drop_report.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/driver/progress.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/jobs/trace.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/watch/diagnosis.hpp"

namespace tidemark::driver {
namespace {

using namespace std::chrono_literals;

constexpr Duration patience = 10s;
constexpr std::uint64_t most_events_drawn = 5000;

/// Reports each cause once for each split.
class StallReporter {
 public:
  StallReporter(const Pipeline& pipeline, const jobs::JobSpec& job) : pipeline_(pipeline), job_(job) {}

  void operator()() {
    const LiveStatus status = pipeline_.live_status();
    const std::vector<watch::Diagnosis> diagnoses = diagnostician_.diagnose(status);
    for (std::size_t input = 0; input < diagnoses.size(); ++input) {
      const auto& [cause, stalled, split, explanation, remedy] = diagnoses[input];
      const bool is_of_one_split = cause == watch::Diagnosis::Cause::quiet_split;
      if (!stalled || !reported_.emplace(input, cause, is_of_one_split ? split : "").second) continue;
      const std::string whose = diagnoses.size() > 1 ? " of " + status.inputs[input].name : "";
      say_as(Level::warning, fmt::format("the watermark{} is stalled. {} {}", whose, explanation,
                                         in_terms_of(job_.file, remedy)));
    }
  }

 private:
  const Pipeline& pipeline_;
  const jobs::JobSpec& job_;
  watch::Diagnostician diagnostician_{patience};
  std::set<std::tuple<std::size_t, watch::Diagnosis::Cause, std::string>> reported_;
};

std::string log_line(const Pipeline& pipeline, bool live) {
  const std::vector<WatermarkStatus> sources = pipeline.watermarks();
  std::string line;
  for (const WatermarkStatus& source : sources) {
    if (source.open_splits > 0 && (live || source.watermark != min_time))
      line += (sources.size() > 1 ? source.name + ": " : "") + jobs::describe(source) + "; ";
  }
  return line + jobs::describe_counts(pipeline.progress());
}

Progress counts_of(const Pipeline& pipeline, const jobs::JobSpec& job) {
  const bool live = jobs::is_live(job);
  const auto describe = [&pipeline, live] { return log_line(pipeline, live); };
  if (job.run.sets_status) return Progress::logged(describe, job.run.status_every);
  const bool writes_standard_output = std::ranges::count(job.sinks, "-", &jobs::SinkSpec::output) > 0;
  if (Progress::can_redraw(writes_standard_output)) return Progress::redrawn(StatusLine{pipeline}, false);
  return Progress::logged(describe, live ? std::optional<Duration>{10s} : std::nullopt);
}

}  // namespace

Progress progress_of(const Pipeline& pipeline, const jobs::JobSpec& job) {
  Progress progress = counts_of(pipeline, job);
  // A paced replay is silent on purpose.
  if (!job.run.engine.speed && !job.run.engine.rate) progress.check_often(StallReporter{pipeline, job});
  return progress;
}

std::unique_ptr<watch::Server> serve(const Pipeline& pipeline, jobs::JobSpec& job) {
  if (!job.run.http) return nullptr;
  RunOptions& engine = job.run.engine;
  engine.measure = true;
  auto server = std::make_unique<watch::Server>(
      pipeline, watch::ServerOptions{.address = *job.run.http,
                                     .state_directory = engine.state ? engine.state->directory : "",
                                     .late_kept_in = late_kept_in(job),
                                     .bad_kept_in = bad_kept_in(job)});
  say("dashboard at " + server->url());
  return server;
}

RunSummary showing_end(watch::Server* server, const std::function<RunSummary()>& work) {
  if (server == nullptr) return work();
  const auto detach = [](watch::Server* ended) { ended->detach(); };
  const std::unique_ptr<watch::Server, decltype(detach)> at_end{server, detach};
  try {
    return work();
  } catch (const std::exception& error) {
    server->show_failure(error.what());
    throw;
  }
}

TraceLog::TraceLog(jobs::JobSpec& job) : key_(job.run.trace), page_(job.run.trace_html) {
  job.run.engine.trace = jobs::trace_of(job, [this](const TraceEvent& event) { take(event); });
}

void TraceLog::take(const TraceEvent& event) {
  elements_ += timeline::is_element(event) && !event.place.split.empty() ? 1 : 0;
  dropped_ += event.kind == TraceEvent::Kind::late ? 1 : 0;
  panes_ += event.kind == TraceEvent::Kind::pane && !event.stamp.retraction ? 1 : 0;
  if (event.kind != TraceEvent::Kind::watermark) say_as(Level::trace, timeline::line_of(event));
  if (!page_ || ++events_ > most_events_drawn) return;
  const std::string title = "Step " + event.step;
  const auto section = std::ranges::find(sections_, title, &timeline::Section::title);
  (section == sections_.end() ? sections_.emplace_back(title) : *section).events.push_back(event);
}

void TraceLog::finish(const RunSummary& summary) const {
  if (key_.empty()) return;
  std::string text =
      elements_ + panes_ == 0
          ? "No record had this key. Give its value alone, as the results spell it."
          : fmt::format("{} with this key, {} dropped as late; {}.", jobs::counted(elements_, "record"),
                        fmt::group_digits(dropped_), jobs::counted(panes_, "pane"));
  if (summary.filtered + summary.bad > 0) {
    text += fmt::format(
        " Records that are bad or filtered before they get a key are not traced; the run had {} "
        "bad and {} filtered.",
        fmt::group_digits(summary.bad), fmt::group_digits(summary.filtered));
  }
  say_as(Level::trace, "trace: " + text);
  if (events_ > most_events_drawn)
    text += " This page has only the start of the story; standard error has all.";
  if (page_)
    page_.write(timeline::page_of(fmt::format("The story of {}", fmt::join(key_, ", ")), text, sections_,
                                  timeline::TimeStyle::dates));
}

}  // namespace tidemark::driver
