#include <algorithm>
#include <memory>

#include "common/click_options.hpp"
#include "common/job_arguments.hpp"
#include "common/verb.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/driver/page_file.hpp"
#include "tidemark/jobs/checks.hpp"
#include "tidemark/latency/sweep.hpp"

namespace tidemark::cli {
namespace {

using jobs::store;

constexpr std::string_view bench_examples = R"(Examples:
  The latency of sessions when 5% of clicks are late:
    tidemark bench --key userId --window session:30m --agg 'count()' --lateness 1h --mode accumulating \
        --late 5% --late-by 1s..1h
  The same over a range of late shares and rates, with plots:
    tidemark bench --key userId --window session:30m --agg 'count()' --lateness 1h --mode accumulating \
        --late 0,1%,10%,30% --late-by 1s..1h --rate 100k,500k --html report.html
  What each watermark delay would do to a job, on a recording of its input:
    tidemark bench job.yaml --set sources.clicks.input=clicks.rec --watermark-delay 1s,10s,1m,10m)";

struct BenchRequest {
  JobArguments arguments;
  latency::Sweep sweep;
  std::optional<std::string> json;
  std::optional<std::string> html;
};

/// An `Option::set` for values with commas between them.
template <class List, class Parse>
auto store_list(List& list, Parse parse) {
  return [&list, parse](std::string_view text) {
    for (std::size_t start = 0, comma = 0; comma != std::string_view::npos; start = comma + 1) {
      comma = text.find(',', start);
      list.push_back(parse(text.substr(start, comma - start)));
    }
  };
}

auto set_to(bool& target, bool value) {
  return [&target, value](std::string_view) { target = value; };
}

double parse_rate(std::string_view text) {
  const double unit = text.ends_with('M') ? 1e6 : 1e3;
  const bool has_unit = text.ends_with('M') || text.ends_with('k');
  return has_unit ? unit * jobs::parse_positive(text.substr(0, text.size() - 1)) : jobs::parse_positive(text);
}

Duration parse_length(std::string_view text) {
  const Duration length = jobs::parse_duration(text);
  if (length == Duration{}) throw InvalidPipeline("give a duration above zero");
  return length;
}

jobs::Options load_options(latency::Sweep& sweep) {
  const auto parse_seed = [](std::string_view text) { return jobs::parse_integer(text, 0); };
  return {
      {"rate", "N,...", "Records a second, such as `500`, `100k` or `1M`. Default: `100k`.",
       store_list(sweep.rates, parse_rate)},
      {"duration", "DURATION,...", "How long a run takes, unless a replay ends sooner. Default: `10s`.",
       store_list(sweep.durations, parse_length)},
      {"speed", "X",
       "Seconds of the stream in each second. Default: for clicks, enough that a run spans ten windows or "
       "delays; for a replay, what gives the rate.",
       store(sweep.speed, jobs::parse_positive)},
      {"watermark-delay", "DELAY,...", "For every source. Default: its own, or else `5s`.",
       store_list(sweep.watermark_delays, jobs::parse_duration)},
      {"lateness", "DURATION,...",
       "For every step with a window, a join or a dedupe. Default: its own, or else `0`.",
       store_list(sweep.latenesses, jobs::parse_duration)},
      {"generate", "", "Gives the job generated clicks even if its input could be replayed.",
       set_to(sweep.generates, true)},
      {"late", "SHARE,...", "How many clicks arrive late, such as `5%`. Default: `0%`.",
       store_list(sweep.late_shares, jobs::parse_share)},
      {"late-by", "DELAY,...",
       "A mean such as `20m`, with a long tail, or an even spread. Default: `1s..10m`.",
       store_list(sweep.late_delays, parse_delay)},
      {"seed", "N,...", "The same options and seed give the same clicks. Default: `1`.",
       store_list(sweep.seeds, parse_seed)},
      {"users", "N", "Default: one for every 20 clicks.", store(sweep.users, parse_users)},
  };
}

jobs::Options measuring_options(BenchRequest& request) {
  latency::Conditions& conditions = request.sweep.conditions;
  return {
      {"warm-up", "DURATION", "Leaves out the results that are due this early in a run. Default: `0`.",
       store(conditions.warm_up, jobs::parse_duration)},
      {"stall", "DURATION", "Blocks each sink for this long, a quarter of the way through a run.",
       store(conditions.stall, jobs::parse_duration)},
      {"real-outputs", "",
       "Has each run write to the job's outputs. Otherwise results are formatted and discarded.",
       set_to(conditions.writes, true)},
      {"no-probes", "", "Skips the extra runs that look for the highest rate.",
       set_to(request.sweep.probes, false)},
      {"json", "PATH", "Where the figures go, as JSON.", store(request.json)},
      {"html", "PATH", "Where a report with plots goes.", store(request.html)},
  };
}

void check_reports(const BenchRequest& request, const jobs::JobSpec& job) {
  if (request.json == "-" && request.html == "-")
    throw InvalidPipeline("--json and --html both go to standard output; give one of them a file");
  std::vector<std::string> paths;
  if (request.json) paths.push_back(*request.json);
  if (request.html) paths.push_back(*request.html);
  if (!paths.empty()) jobs::check_report_paths(job, paths);
}

ExitStatus benchmark(const BenchRequest& request) {
  jobs::JobSpec job = request.arguments.job();
  check_reports(request, job);
  const auto has_output = [](const jobs::SinkSpec& sink) { return sink.output != "-"; };
  if (!request.sweep.conditions.writes && std::ranges::any_of(job.sinks, has_output))
    driver::say("the job's outputs are left alone; --real-outputs writes to them");

  const driver::PageFile json(request.json);
  const driver::PageFile html(request.html);
  const auto show = [&](const std::string& text) {
    if (request.json != "-" && request.html != "-") driver::print(text + '\n');
  };

  const latency::Results results =
      run_sweep(std::move(job), request.sweep, [&](const latency::RunResult& run) { show(to_text(run)); });
  show(describe_highest_rate(results));
  if (json) json.write(to_json(results));
  if (html) html.write(to_html(results));
  return ExitStatus::done;
}

}  // namespace

Verb bench_verb() {
  const auto request = std::make_shared<BenchRequest>();
  Verb verb{.name = "bench",
            .summary = "Measure a job's latency under a steady load, and the highest rate that it sustains",
            .examples = bench_examples,
            .run = [request] { return benchmark(*request); }};
  request->arguments.declare_in(verb);
  for (auto& group : verb.groups) {
    std::erase_if(group.options, [](const jobs::Option& option) {
      return option.name == "rate" || option.name == "speed" || option.name == "watermark-delay" ||
             option.name == "lateness";
    });
  }
  verb.groups.insert(verb.groups.begin(), {{"The load", load_options(request->sweep)},
                                           {"Measuring", measuring_options(*request)}});
  return verb;
}

}  // namespace tidemark::cli
