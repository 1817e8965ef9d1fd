#include <algorithm>
#include <memory>

#include "console.hpp"
#include "page_file.hpp"
#include "profile/report.hpp"
#include "status_line.hpp"
#include "supervisor.hpp"
#include "tidemark/jobs/parse.hpp"
#include "tidemark/jobs/source_rows.hpp"
#include "tidemark/jobs/trace.hpp"
#include "verb.hpp"

namespace tidemark::cli {
namespace {

constexpr std::string_view profile_examples = R"(Examples:
  What delay does this file need?
    tidemark profile --input clicks.jsonl --time timestamp
  The last day of a topic, for 99.9% of its records, with a page to share:
    tidemark profile --input kafka://localhost:9092/clicks --time ts --start -1d \
        --completeness 99.9% --html profile.html)";

struct ProfileRequest {
  jobs::JobSpec job = jobs::single_step_job();
  double completeness = 0.99;
  bool json = false;
  std::optional<std::string> html;
};

/// Those of `run`, but for the ones that a profile is there to choose, and those that write.
jobs::Options reading_options(jobs::SourceSpec& source) {
  constexpr std::array left_out{"watermark-delay", "max-future", "idle-advance", "group",      "record",
                                "record-keep",     "bad-output", "changes",      "primary-key"};
  jobs::Options all = options(source);
  std::erase_if(all,
                [&](const jobs::Option& option) { return std::ranges::count(left_out, option.name) > 0; });
  return all;
}

jobs::Options report_options(ProfileRequest& request) {
  return {
      {"completeness", "SHARE", "How many records the recommended delay should wait for. Default: `99%`.",
       jobs::store(request.completeness, jobs::parse_share)},
      {"json", "", "Prints one JSON object instead of tables.",
       [&request](std::string_view) { request.json = true; }},
      {"html", "FILE", "Also writes the report as a page.", jobs::store(request.html, jobs::parse_page_path)},
      {"drain", "", "Makes SIGINT and SIGTERM report on what has been read, as they do with `--follow`.",
       [&request](std::string_view) { request.job.run.drain = true; }}};
}

Profile profile_of(jobs::JobSpec job) {
  jobs::SourceSpec& source = job.sources.front();
  const bool reads_topics = !source.follow && jobs::is_live(source);
  if (reads_topics) source.stop = "latest";
  source.watermark_delay = Duration{};
  source.max_future.reset();
  source.on_bad = source.on_bad.value_or(OnBad::skip);
  const Interruption interruption = interruption_of(job);
  job.run.interrupted = interruption.waits.get_token();
  job.run.engine.on_notice = say;

  Pipeline pipeline;
  static_cast<void>(jobs::read_source(job, source, {}, pipeline));
  Profiler profiler;
  job.run.engine.on_record = [&profiler](const Sighting& record) { profiler.see(record); };
  Supervisor supervisor(pipeline, Progress::redrawn(StatusLine{pipeline}, false), interruption);
  job.run.engine.before_commit = supervisor.commit_gate();
  const RunSummary summary = supervisor.run([&] { return jobs::run(pipeline, job.run); });
  Profile profile = std::move(profiler).finish();
  profile.bad = summary.bad;
  return profile;
}

ExitStatus profile(const ProfileRequest& request) {
  const PageFile page{request.html};
  const Profile found = profile_of(request.job);
  if (page) page.write(profile_html(found, request.completeness));
  print((request.json ? profile_json : profile_text)(found, request.completeness));
  return ExitStatus::done;
}

}  // namespace

Verb profile_verb() {
  const auto request = std::make_shared<ProfileRequest>();
  return {.name = "profile",
          .summary = "Measure how far out of order events are, and recommend a watermark delay",
          .examples = profile_examples,
          .groups = {{"Reading", reading_options(request->job.sources.front())},
                     {"Connecting to Kafka", options(request->job.kafka)},
                     {"Connecting to Google Cloud", options(request->job.google)},
                     {"Reporting", report_options(*request)}},
          .run = [request] { return profile(*request); }};
}

}  // namespace tidemark::cli
