#include "tidemark/flink/runner.hpp"

#include <filesystem>

#include "launcher.hpp"
#include "tidemark/detail/drops.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/jobs/drops.hpp"
#include "tidemark/jobs/parse.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/sinks/detail/output.hpp"

namespace tidemark::flink {
namespace {

std::string parse_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == 0 || colon == std::string_view::npos || text.find('/') != std::string_view::npos)
    throw InvalidPipeline("expected HOST:PORT, where Flink's dashboard answers");
  static_cast<void>(jobs::parse_integer(text.substr(colon + 1), 1, 65535));
  return std::string(text);
}

std::size_t parse_parallelism(std::string_view text) { return jobs::parse_integer(text, 1, max_parallelism); }

std::string find_jar(const RunnerSettings& settings) {
  namespace fs = std::filesystem;
  std::string jar =
      settings.jar.value_or(fs::read_symlink("/proc/self/exe").replace_filename("tidemark-flink.jar"));
  if (std::error_code ignored; !fs::is_regular_file(jar, ignored))
    throw InvalidPipeline("there is no " + jar +
                          "; make it with `scripts/flink build`, and give its path to --flink-jar");
  return jar;
}

/// The directories were empty, and the next run would be refused if they held parts of a cancelled one.
void remove_parts(const Value& plan) {
  namespace fs = std::filesystem;
  using io::detail::member_of;
  for (const Value& sink : io::detail::items_of(member_of(plan, "sinks"))) {
    const Value& path = member_of(member_of(sink, "directory"), "path");
    if (!path.is_text()) continue;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(to_string(path), ignored)) {
      const std::string name = entry.path().filename();
      if (name.starts_with("part-") || name.starts_with(".part-")) fs::remove(entry.path(), ignored);
    }
  }
}

/// The tasks have held each step to the limit. Only here is the sum known.
void check_whole_job(const RunSummary& summary, const jobs::RunSpec& run) {
  constexpr std::string_view consequence = "Flink has committed the output";
  try {
    run.max_dropped ? detail::check_drops(summary, *run.max_dropped)
                    : jobs::check_some_usable(summary, consequence);
  } catch (const TooManyDrops& error) {
    throw Error(jobs::explain(error, run.max_dropped, consequence));
  }
}

}  // namespace

jobs::Options RunnerChoice::options() {
  Settings& cluster = settings_.cluster;
  const auto set_option = [&cluster](std::string_view text) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string_view::npos) throw InvalidPipeline("expected NAME=VALUE");
    cluster.options[std::string(text.substr(0, equals))] = text.substr(equals + 1);
  };
  jobs::Options all{
      {"flink-address", "HOST:PORT", "A running cluster. Default: one is started for this run, on loopback.",
       jobs::store(cluster.address, parse_address)},
      {"parallelism", "N", "How many copies of each step Flink runs, up to 256. Default: `1`.",
       jobs::store(cluster.parallelism, parse_parallelism)},
      {.name = "flink-option",
       .value = "NAME=VALUE",
       .help = "One of Flink's own settings.",
       .set = set_option,
       .repeatable = true,
       .secret = true},
      {"flink-savepoint", "PATH", "Where to start from, unless `--state` has a checkpoint.",
       jobs::store(cluster.savepoint)},
      {"flink-jar", "FILE", "Default: `tidemark-flink.jar`, beside this program.",
       jobs::store(settings_.jar)},
  };
  for (jobs::Option& option : all) {
    option.set = [this, name = option.name, set = std::move(option.set)](std::string_view text) {
      flag_of_flink_ = name;
      set(text);
    };
  }
  const auto parse_runner = [](std::string_view text) {
    return jobs::parse_choice<bool>(text, {{"local", false}, {"flink", true}});
  };
  all.insert(all.begin(),
             {"runner", "RUNNER", "`local` (the default), or `flink` for an Apache Flink cluster.",
              jobs::store(is_flink_, parse_runner)});
  return all;
}

bool RunnerChoice::is_flink() const {
  if (is_flink_ || !flag_of_flink_) return is_flink_;
  throw InvalidPipeline("--" + std::string(*flag_of_flink_) +
                        " is for Flink; add --runner flink, or remove it");
}

RunSummary run_on_flink(const jobs::JobSpec& job, const RunnerSettings& settings) {
  using io::detail::member_of;
  const Submission submission(job, settings.cluster);
  submission.require_places_for_drops();
  const std::string jar = find_jar(settings);
  const auto summary_file = job.run.summary ? sinks::detail::open_output(*job.run.summary) : nullptr;

  Launcher launcher(jar, driver::interruption_of(job), *job.run.clock);
  const driver::Interruption& interruption = launcher.interruption();
  const Value plan = submission.plan(launcher.result_path());
  Value outcome;
  try {
    outcome = launcher.run(plan);
  } catch (const driver::Signalled&) {
    if (!interruption.has_state && !settings.cluster.savepoint) remove_parts(plan);
    throw;
  }
  const Value& savepoint = member_of(outcome, "savepoint");
  if (savepoint.is_text()) driver::say("stopped with the savepoint " + to_string(savepoint));
  if (savepoint.is_text() && interruption.fails())
    throw driver::Signalled(launcher.last_signal(), interruption.failure());
  if (!member_of(outcome, "finished").is_null())
    driver::say("the job had finished, so nothing was read or written; give it new state to run it again");

  RunSummary summary = submission.summary(member_of(outcome, "counters"));
  summary.interrupted = interruption.closes_windows() ? launcher.last_signal() != 0 : savepoint.is_text();
  if (!savepoint.is_text()) check_whole_job(summary, job.run);
  if (summary_file) {
    summary_file->write(to_string(jobs::to_value(summary)) + '\n');
    summary_file->prepare();
    summary_file->commit();
  }
  return summary;
}

}  // namespace tidemark::flink
