#include "experiment.hpp"

#include <cmath>
#include <deque>
#include <filesystem>
#include <limits>

#include "isolation.hpp"
#include "paced_source.hpp"
#include "tidemark/detail/step_log.hpp"
#include "tidemark/jobs/hooks.hpp"
#include "timed_sink.hpp"
#include "timers.hpp"

// Measures one job under one workload, in three passes over the same input. The first notes when each record
// is due. The second, unpaced, notes the stream's clock at each step. The third gives each record to the job
// when it is due, and times each result from when it was due, so a stall counts against every record that it
// delays.

namespace tidemark::latency {
namespace {

using namespace std::chrono_literals;

constexpr double unpaced = std::numeric_limits<double>::infinity();

Distribution distribution_of(const Samples& samples) {
  return Distribution{{samples.begin(), samples.end()}};
}

SinkResult result_of(const std::string& name, const SinkSamples& samples) {
  SinkResult sink{.name = name, .wait = distribution_of(samples.waits)};
  std::ranges::transform(samples.latencies, sink.latencies.begin(), distribution_of);
  return sink;
}

std::unique_ptr<Source<Row>> open_source(const std::map<std::string, GeneratedClicks>& generated,
                                         const std::string& name, const std::vector<Field>& fields,
                                         const jobs::Hooks::MakeSource& usual) {
  return generated.empty() ? usual() : generated.at(name).play(fields);
}

}  // namespace

struct Experiment::Outcome {
  RunSummary summary;
  Seconds elapsed{};  ///< Until the last record was through, without the closing of the last windows.
  Seconds lag{};
  bool sustained = false;
  Floor floor;
  std::map<std::string, SinkSamples> samples;
};

Experiment::Experiment(jobs::JobSpec job, const Workload& load) : job_(std::move(job)), load_(load) {
  for (jobs::SourceSpec& source : job_.sources) {
    if (load.watermark_delay) source.watermark_delay = load.watermark_delay;
  }
  if (load.click_settings) generate(*load.click_settings);
  schedule_sources();
  dry_run();
}

void Experiment::generate(const ClickSettings& click_settings) {
  const double rate = load_.rate / static_cast<double>(job_.sources.size());
  constexpr double sparsest = 1e-3;
  if (rate / load_.speed < sparsest)
    throw InvalidPipeline(
        "clicks would be over 1,000 seconds of the stream apart; raise --rate, or lower --speed");
  clicks::Options options{.count = std::llround(std::ceil(rate * Seconds{load_.duration}.count())),
                          .users = click_settings.users,
                          .rate = rate / load_.speed,
                          .seed = click_settings.seed,
                          .late_share = click_settings.late,
                          .late_by = click_settings.late_by};
  for (const jobs::SourceSpec& source : job_.sources) {
    generated_.try_emplace(source.name, options);
    ++options.seed;
  }
  stream_start_ = options.start;
}

void Experiment::schedule_sources() {
  const auto take_down = [this](const std::string& name, const std::vector<Field>& fields,
                                const ReadOptions<Row>& options, const jobs::Hooks::MakeSource& usual) {
    schedules_[name] = schedule_of(*open_source(generated_, name, fields, usual), options);
    return open_source(generated_, name, fields, usual);
  };
  Pipeline never_run;
  jobs::build(isolated(job_, false), never_run, {.source = take_down});
  // Whatever the job has to say of itself, it has now said.
  job_.run.engine.on_notice = nullptr;

  std::size_t records = 0;
  for (const auto& [name, schedule] : schedules_) {
    records += schedule.records;
    const auto first = std::ranges::upper_bound(schedule.clocks, min_time);
    if (first == schedule.clocks.end()) continue;
    stream_start_ = std::min(stream_start_, *first);
    end_ = std::max(end_, schedule.clocks.back());
  }
  if (end_ <= stream_start_)
    throw InvalidPipeline("the input spans no time, so it has no pace; check --time, or give more records");
  if (!load_.click_settings) {
    const double own_rate = static_cast<double>(records) / length(1).count();
    if (load_.speed == 0) load_.speed = load_.rate / own_rate;
    load_.duration = std::chrono::ceil<Duration>(std::min<Seconds>(load_.duration, length(load_.speed)));
  }
  end_ = std::min(load_.click_settings ? max_time : end_, after(load_.duration, load_.speed));
}

void Experiment::dry_run() {
  std::uint64_t passed_on = 0;
  std::uint64_t behind = 0;
  std::mutex mutex;
  const auto note = [&](const detail::StepLog& log) {
    const std::scoped_lock lock{mutex};
    steps_.resize(std::max(steps_.size(), log.first_step + log.clocks.size() - 1), min_time);
    for (std::size_t after = 1; after < log.clocks.size(); ++after) {
      const bool ends = log.watermarks[after] == max_time && log.watermarks[after - 1] != max_time;
      Timestamp& step = steps_[log.first_step + after - 1];
      step = std::max(step, ends ? max_time : log.clocks[after]);
    }
    passed_on += log.records.size();
    for (std::size_t i = 0; i < log.records.size(); ++i)
      behind += log.records.times[i] < log.watermarks[log.records.moments[i].step()] ? 1 : 0;
  };
  jobs::JobSpec job = isolated(job_, false);
  job.run.engine.state.reset();
  const auto log_steps = [&](const std::string&, const Input<Row>& records) {
    detail::log_steps(records.port(), note);
  };
  const RunSummary summary = play(job, unpaced, {}, {.read = log_steps}).summary;
  if (summary.read == 0)
    throw InvalidPipeline("no record arrives within the run; raise --speed or --duration");
  if (summary.bad == summary.read) throw Error("every record is bad; `run` with --on-bad stop shows why");

  read_ = summary.read;
  const std::uint64_t dropped = std::min(summary.all_late(), passed_on);
  behind = std::max(behind, dropped);
  records_ = {.on_time = passed_on - behind, .late = behind - dropped, .dropped = dropped};
  if (!load_.click_settings) load_.rate = static_cast<double>(read_) / length(load_.speed).count();
}

Timestamp Experiment::after(Seconds time, double speed) const {
  return stream_start_ + std::chrono::round<Duration>(std::min<Seconds>(time * speed, max_duration / 2));
}

Experiment::Outcome Experiment::play(const jobs::JobSpec& job, double speed, const Conditions& conditions,
                                     jobs::Hooks hooks) const {
  Outcome outcome;
  std::optional<BareTimer> timer;
  if (speed != unpaced) timer.emplace(length(speed) - conditions.warm_up);
  Pace pace{*job.run.clock, stream_start_, speed, [&](SteadyTime start) {
              if (timer) timer->start(start + conditions.warm_up);
            }};
  std::map<std::string, SourceLag> source_lags;
  hooks.source = [&](const std::string& name, const std::vector<Field>& fields, const ReadOptions<Row>&,
                     const jobs::Hooks::MakeSource& usual) {
    return paced(open_source(generated_, name, fields, usual), schedules_.at(name), end_, pace,
                 source_lags[name]);
  };
  if (speed != unpaced) {
    hooks.sink = [&](const std::string& name, std::unique_ptr<Sink<Row>> usual) {
      const SinkTiming timing{steps_, pace, after(conditions.warm_up, speed),
                              stream_start_ + (end_ - stream_start_) / 4, conditions.stall};
      return timed(std::move(usual), timing, outcome.samples[name]);
    };
  }
  Pipeline pipeline;
  jobs::build(job, pipeline, hooks);
  outcome.summary = run_afresh(pipeline, job);
  if (timer) outcome.floor = timer->finish();

  for (const auto& [name, source_lag] : source_lags) {
    outcome.lag = std::max(outcome.lag, source_lag.least_lag);
    outcome.elapsed = std::max<Seconds>(outcome.elapsed, source_lag.finished - pace.started_at());
  }
  outcome.sustained = outcome.lag <= std::max<Seconds>(length(speed) / 100, 5ms);
  return outcome;
}

RunResult Experiment::measure(const Conditions& conditions) const {
  jobs::JobSpec job = isolated(job_, conditions.writes);
  // Each run needs a series of rolled files to itself. Beside the job's own, it is on the same disk.
  std::deque<TemporaryDirectory> series;
  for (jobs::SinkSpec& sink : job.sinks) {
    const bool is_folder = sink.output.ends_with('/');
    if (sink.output.find("://") != std::string::npos ||
        !(is_folder || sink.format.roll.size || sink.format.roll.every))
      continue;
    const std::filesystem::path own = is_folder ? sink.output.substr(0, sink.output.size() - 1) : sink.output;
    sink.output =
        std::filesystem::path(series.emplace_back(own.native() + ".bench-").path()) / own.filename();
    if (is_folder) sink.output += '/';
  }
  const Outcome outcome = play(job, load_.speed, conditions, {});
  RunResult run{load_, records_, outcome.lag.count(), outcome.sustained, outcome.floor};
  for (const auto& [name, samples] : outcome.samples) run.sinks.push_back(result_of(name, samples));
  return run;
}

std::optional<double> Experiment::highest_rate() const {
  const jobs::JobSpec job = isolated(job_, false);
  const Seconds fastest = play(job, unpaced, {}, {}).elapsed;
  for (const double share : {0.95, 0.9, 0.8, 0.65, 0.5, 0.25}) {
    const Seconds time = fastest / share;
    if (play(job, length(1) / time, {}, {}).sustained) return static_cast<double>(read_) / time.count();
  }
  return std::nullopt;
}

}  // namespace tidemark::latency
