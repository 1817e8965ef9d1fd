#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>

#include "common/job_arguments.hpp"
#include "common/verb.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/driver/page_file.hpp"
#include "tidemark/driver/progress.hpp"
#include "tidemark/driver/supervisor.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/jobs/hooks.hpp"
#include "tidemark/jobs/parse.hpp"
#include "tidemark/jobs/trace.hpp"
#include "tidemark/profile/report.hpp"

namespace tidemark::cli {
namespace {

constexpr std::string_view profile_examples = R"(Examples:
  What delay does this file need?
    tidemark profile --input clicks.jsonl --time timestamp
  The last day of a topic, for 99.9% of its records, with a page to share:
    tidemark profile --input kafka://localhost:9092/clicks --time ts --start -1d \
        --completeness 99.9% --html profile.html
  One source of a job file:
    tidemark profile job.yaml --source clicks)";

struct ProfileRequest {
  JobArguments arguments;
  std::optional<std::string> source;
  std::optional<double> completeness;
  bool json = false;
  bool drain = false;
  std::optional<std::string> html;
};

/// Keeps only the flags of `run` that say how to read. It leaves out the ones that a profile is there to
/// choose, and the ones that write.
void keep_reading_options(std::vector<OptionGroup>& groups) {
  constexpr std::array left_out{"watermark-delay", "max-future",  "idle-advance", "group",
                                "record",          "record-keep", "bad-output"};
  std::erase_if(groups, [](const OptionGroup& group) {
    const std::string_view title = group.title;
    return title != "With a job file" && title != "Reading" && !title.starts_with("Connecting");
  });
  for (OptionGroup& group : groups) {
    std::erase_if(group.options,
                  [&](const jobs::Option& option) { return std::ranges::count(left_out, option.name) > 0; });
  }
}

jobs::Options report_options(ProfileRequest& request) {
  return {
      {"source", "NAME", "Which source of the job file to profile, if it has several.",
       jobs::store(request.source)},
      {"completeness", "SHARE",
       "How many records the recommended delay should wait for. Default: `99%`, but none of a long tail.",
       jobs::store(request.completeness, jobs::parse_share)},
      {"json", "", "Prints one JSON object instead of tables.",
       [&request](std::string_view) { request.json = true; }},
      {"html", "FILE", "Also writes the report as a page.", jobs::store(request.html, jobs::parse_page_path)},
      {"drain", "", "Makes SIGINT and SIGTERM report on what has been read, as they do with `--follow`.",
       [&request](std::string_view) { request.drain = true; }}};
}

jobs::SourceSpec chosen_source(const jobs::JobSpec& job, const std::optional<std::string>& name) {
  if (name && !job.file) throw InvalidPipeline("--source chooses from a job file; name one, or give --input");
  if (!name && job.sources.size() == 1) return job.sources.front();
  std::vector<std::string> names;
  for (const jobs::SourceSpec& source : job.sources) {
    if (source.name == name) return source;
    names.push_back(source.name);
  }
  if (!name) throw InvalidPipeline("say which source to profile, with --source; " + suggest_name("", names));
  throw InvalidPipeline(
      fmt::format(R"(--source: the job has no source "{}"; {})", *name, suggest_name(*name, names)));
}

/// A job file may be that of a running job, whose state, offsets and outputs a profile must leave alone. It
/// reads what is there now.
void only_look(jobs::SourceSpec& source) {
  source.follow = source.incremental = source.idle_advance = false;
  source.group.reset();
  source.record_keep.reset();
  source.bad_output.reset();
  source.on_bad = OnBad::skip;
  if (source.start == "latest" || source.start == "committed") source.start.reset();
}

/// The job, with only the source that is to be profiled.
jobs::JobSpec job_to_profile(const ProfileRequest& request) {
  jobs::JobSpec job = request.arguments.job();
  if (job.file && (!job.file->mistakes.empty() || job.sources.empty())) {
    Pipeline unused;
    jobs::build(job, unused);  // It throws the file's mistakes, with their places.
  }
  job.sources = {chosen_source(job, request.source)};
  if (job.file) only_look(job.sources.front());
  job.run = {.drain = request.drain};
  return job;
}

profile::Profile profile_of(jobs::JobSpec job) {
  jobs::SourceSpec& source = job.sources.front();
  const bool reads_topics = !source.follow && jobs::is_live(source);
  if (reads_topics) source.stop = "latest";
  source.watermark_delay = Duration{};
  source.max_future.reset();
  source.on_bad = source.on_bad.value_or(OnBad::skip);
  const driver::Interruption interruption = driver::interruption_of(job);
  job.run.interrupted = interruption.waits.get_token();
  job.run.engine.on_notice = driver::say;

  Pipeline pipeline;
  static_cast<void>(jobs::read_source(job, source, {}, pipeline));
  profile::Profiler profiler;
  job.run.engine.on_record = [&profiler](const Sighting& record) {
    // A change that moves no watermark, such as Debezium's tombstone, has no time here.
    if (record.time != min_time) profiler.see(record);
  };
  driver::Supervisor supervisor(pipeline, driver::Progress::redrawn(driver::StatusLine{pipeline}, false),
                                interruption);
  job.run.engine.before_commit = supervisor.commit_gate();
  const RunSummary summary = supervisor.run([&] { return jobs::run(pipeline, job.run); });
  profile::Profile found = std::move(profiler).finish();
  found.bad = summary.bad;
  return found;
}

ExitStatus report_profile(const ProfileRequest& request) {
  const driver::PageFile page{request.html};
  const jobs::JobSpec job = job_to_profile(request);
  const profile::Question question{request.completeness,
                                   job.file ? std::optional{job.sources.front().name} : std::nullopt};
  const profile::Profile found = profile_of(job);
  if (page) page.write(profile::to_html(found, question));
  driver::print((request.json ? profile::to_json : profile::to_text)(found, question));
  return ExitStatus::done;
}

}  // namespace

Verb profile_verb() {
  const auto request = std::make_shared<ProfileRequest>();
  Verb verb{.name = "profile",
            .summary = "Measure how far out of order events are, and recommend a watermark delay",
            .examples = profile_examples,
            .run = [request] { return report_profile(*request); }};
  request->arguments.declare_in(verb);
  keep_reading_options(verb.groups);
  verb.groups.push_back({"Reporting", report_options(*request)});
  return verb;
}

}  // namespace tidemark::cli
