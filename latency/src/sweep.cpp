#include "tidemark/latency/sweep.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "experiment.hpp"
#include "isolation.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/io/kafka.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/sources/recording.hpp"

// Expands the lists of `tidemark bench` into workloads, and runs an experiment for each.

namespace tidemark::latency {
namespace {

using namespace std::chrono_literals;

constexpr double default_rate = 100'000;
constexpr Duration default_duration = 10s;
constexpr Duration default_watermark_delay = 5s;
constexpr clicks::UniformDelay default_late_delay{1s, 10min};
constexpr double clicks_a_user = 20;
constexpr double most_clicks = 100e6;

bool can_be_replayed(const jobs::SourceSpec& source) {
  return !source.inputs.empty() && !jobs::is_live(source);
}
bool is_recorded(const jobs::SourceSpec& source) { return is_recording(source.inputs.front()); }

void read_clicks(jobs::SourceSpec& source) {
  const bool keeps_time = source.time && !source.time->starts_with('_');
  source = {.name = source.name,
            .time = keeps_time ? source.time : "timestamp",
            .time_format = "ms",
            .zone = source.zone,
            .arrival = source.arrival,
            .watermark_delay = source.watermark_delay.value_or(default_watermark_delay)};
}

/// Records each source that is no recording yet, and has the job read that in its place.
void record_inputs(jobs::JobSpec& job, const std::string& directory) {
  if (std::ranges::all_of(job.sources, is_recorded)) return;
  jobs::JobSpec recorder = isolated(job, false);
  recorder.run.engine.state.reset();
  for (std::size_t i = 0; i < job.sources.size(); ++i) {
    jobs::SourceSpec& source = job.sources[i];
    if (is_recorded(source)) continue;
    if (source.time && !source.watermark_delay) source.watermark_delay = default_watermark_delay;
    recorder.sources[i].watermark_delay = source.watermark_delay;
    source.inputs = {recorder.sources[i].record.emplace(fmt::format("{}/{}.rec", directory, i))};
    source.start = source.stop = std::nullopt;
  }
  Pipeline pipeline;
  jobs::build(recorder, pipeline);
  run_afresh(pipeline, recorder);
}

/// In a job file, the steps that only pass records on or inherit their windows are left as they are.
void allow_lateness(jobs::JobSpec& job, Duration lateness) {
  bool taken = false;
  for (jobs::StepSpec& step : job.steps) {
    std::optional<Duration>& own = step.windowing.firing.allowed_lateness;
    if (job.file && !own && !step.windowing.is_windowed() && !step.join && !step.dedupe) continue;
    own = lateness;
    taken = true;
  }
  if (!taken)
    throw InvalidPipeline("--lateness: no step of the job has a window, a join or a dedupe; remove it");
}

/// Replaces each load with one for each of `values`, or for `fallback`.
template <class T, class Set>
void vary(std::vector<Workload>& loads, const std::vector<T>& values, std::type_identity_t<T> fallback,
          Set set) {
  std::vector<Workload> varied;
  for (const Workload& load : loads) {
    for (const T& value : values.empty() ? std::vector{fallback} : values)
      set(varied.emplace_back(load), value);
  }
  loads = std::move(varied);
}

/// The longest that the job or the load makes a result wait, as far as their options tell.
Duration longest_wait(const jobs::JobSpec& job, const Workload& load) {
  Duration longest{};
  for (const jobs::SourceSpec& source : job.sources)
    longest = std::max(longest, load.watermark_delay.value_or(source.watermark_delay.value_or(Duration{})));
  std::vector<Window> windows;
  for (const jobs::StepSpec& step : job.steps) {
    if (step.windowing.is_windowed()) make_windows(step.windowing)->assign(clicks::Options{}.start, windows);
  }
  for (const Window& window : windows) longest = std::max(longest, window.end - window.start);
  if (!load.click_settings || load.click_settings->late == 0) return longest;
  const clicks::Delay& delay = load.click_settings->late_by;
  const auto* range = std::get_if<clicks::UniformDelay>(&delay);
  return std::max(longest, range != nullptr ? range->most : std::get<clicks::ExponentialDelay>(delay).mean);
}

/// One speed for all loads, so that they can be compared.
double speed_for(const jobs::JobSpec& job, const std::vector<Workload>& loads) {
  constexpr int waits_in_a_run = 10;
  double speed = 1;
  for (const Workload& load : loads)
    speed = std::max(speed, std::ceil(waits_in_a_run * Seconds{longest_wait(job, load)} / load.duration));
  return speed;
}

void add_click_settings(std::vector<Workload>& loads, const jobs::JobSpec& job, const Sweep& sweep) {
  double most = 0;
  for (const Workload& load : loads) most = std::max(most, load.rate * Seconds{load.duration}.count());
  if (most > most_clicks) {
    throw InvalidPipeline(fmt::format(
        "a run would hold {:.0f} clicks in memory, and the limit is {:.0f}; lower --rate or --duration", most,
        most_clicks));
  }
  const std::int64_t users = sweep.users.value_or(std::ceil(most / clicks_a_user));
  vary(loads, sweep.seeds, 1,
       [&](Workload& load, std::uint64_t seed) { load.click_settings = {.seed = seed, .users = users}; });
  vary(loads, sweep.late_delays, default_late_delay,
       [](Workload& load, const clicks::Delay& delay) { load.click_settings->late_by = delay; });
  vary(loads, sweep.late_shares, 0, [](Workload& load, double share) { load.click_settings->late = share; });

  const double speed = sweep.speed ? *sweep.speed : speed_for(job, loads);
  for (Workload& load : loads) load.speed = speed;
}

std::vector<Workload> loads_of(const jobs::JobSpec& job, const Sweep& sweep, bool generates) {
  std::vector<Workload> loads{{.speed = sweep.speed.value_or(0)}};
  vary(loads, sweep.durations, default_duration, [](Workload& load, Duration time) { load.duration = time; });
  vary(loads, sweep.rates, default_rate, [](Workload& load, double rate) { load.rate = rate; });
  if (!sweep.watermark_delays.empty())
    vary(loads, sweep.watermark_delays, {},
         [](Workload& load, Duration delay) { load.watermark_delay = delay; });
  if (!sweep.latenesses.empty())
    vary(loads, sweep.latenesses, {}, [](Workload& load, Duration lateness) { load.lateness = lateness; });
  if (generates) add_click_settings(loads, job, sweep);
  for (const Workload& load : loads) {
    if (sweep.conditions.warm_up >= load.duration)
      throw InvalidPipeline("--warm-up would leave out the whole run; make it shorter than --duration");
  }
  return loads;
}

std::string describe(const jobs::StepSpec& step) {
  std::string line = step.aggregates.empty() ? "records" : fmt::to_string(fmt::join(step.aggregates, ", "));
  if (!step.keys.empty()) line += fmt::format(" by {}", fmt::join(step.keys, ", "));
  if (step.windowing.window) line += " in " + *step.windowing.window;
  if (step.where) line += " where " + *step.where;
  return line;
}

void check_replay(const Sweep& sweep) {
  if (!sweep.late_shares.empty() || !sweep.late_delays.empty() || !sweep.seeds.empty() || sweep.users) {
    throw InvalidPipeline(
        "--late, --late-by, --seed and --users shape generated clicks, but the job's own input is replayed; "
        "remove them, or add --generate");
  }
  if (sweep.speed && !sweep.rates.empty())
    throw InvalidPipeline("a replay's --rate follows from its --speed; give only one");
}

}  // namespace

Results run_sweep(jobs::JobSpec job, const Sweep& sweep,
                  const std::function<void(const RunResult&)>& on_run) {
  const bool generates = sweep.generates || !std::ranges::all_of(job.sources, can_be_replayed);
  if (generates) {
    const auto has_input = [](const jobs::SourceSpec& source) { return !source.inputs.empty(); };
    if (!sweep.generates && std::ranges::any_of(job.sources, has_input))
      driver::say(
          "live input is not read: every source gets generated clicks; to use your own data, give a "
          "recording");
    std::ranges::for_each(job.sources, read_clicks);
  } else {
    check_replay(sweep);
  }
  const std::vector<Workload> loads = loads_of(job, sweep, generates);
  // The run that records the inputs must drop no more than any other.
  if (!sweep.latenesses.empty()) allow_lateness(job, std::ranges::max(sweep.latenesses));
  std::optional<TemporaryDirectory> recordings;
  if (!generates)
    record_inputs(job, recordings.emplace(std::filesystem::temp_directory_path() / "tidemark-bench-").path());

  Results results;
  for (const jobs::StepSpec& step : job.steps)
    results.steps.push_back((job.file ? step.name + ": " : "") + describe(step));
  for (const Workload& load : loads) {
    if (load.lateness) allow_lateness(job, *load.lateness);
    const Experiment experiment(job, load);
    job.run.engine.on_notice = nullptr;
    const RunResult& run = results.runs.emplace_back(experiment.measure(sweep.conditions));
    on_run(run);
    if (run.sustained)
      results.highest_rate = std::max<std::optional<double>>(results.highest_rate, run.load.rate);
    if (sweep.probes && results.runs.size() == 1)
      results.highest_rate = std::max(results.highest_rate, experiment.highest_rate());
  }
  return results;
}

}  // namespace tidemark::latency
