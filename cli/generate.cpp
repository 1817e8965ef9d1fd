#include <memory>

#include "console.hpp"
#include "supervisor.hpp"
#include "tidemark/jobs/parse.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/sinks/files.hpp"
#include "tidemark/sources/clicks.hpp"
#include "verb.hpp"

namespace tidemark::cli {
namespace {

using jobs::store;

constexpr std::string_view examples = R"(Examples:
  A million clicks, of which 5% arrive late by 20 minutes on average:
    tidemark generate --count 1000000 --users 50000 --late 5% --late-by 20m --output clicks.jsonl)";

struct Request {
  clicks::Options clicks;
  bool with_arrival = false;
  std::string output = "-";
};

clicks::Delay parse_delay(std::string_view text) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos) return clicks::ExponentialDelay{jobs::parse_duration(text)};
  return clicks::UniformDelay{jobs::parse_duration(text.substr(0, dots)),
                              jobs::parse_duration(text.substr(dots + 2))};
}

double parse_rate(std::string_view text) {
  const Value rate = to_number_or_null(Value::text(text));
  if (rate.is_null())
    throw InvalidPipeline("expected a number of clicks a second, but found `" + std::string(text) + '`');
  return rate.as_real();
}

jobs::Options options(Request& request) {
  clicks::Options& clicks = request.clicks;
  const auto natural = [](std::string_view text) { return jobs::parse_integer(text, 0); };
  return {
      {"count", "N", "How many clicks. Default: `10000`.", store(clicks.count, natural)},
      {"users", "N", "How many users. All have come after about 20 clicks for each. Default: `1000`.",
       store(clicks.users,
             [](std::string_view text) { return jobs::parse_integer(text, 1, clicks::max_users); })},
      {"rate", "N", "Clicks in a second of event time. They are written without waiting. Default: `100`.",
       store(clicks.rate, parse_rate)},
      {"seed", "N", "The same options and seed give the same bytes on any machine. Default: `1`.",
       store(clicks.seed, natural)},
      {"start", "TIME", "The time of the first click. Default: `2025-01-01`.",
       store(clicks.start, [](std::string_view text) { return jobs::parse_time(text); })},
      {"late", "SHARE",
       "How many clicks arrive late, such as `5%`. It changes only their order. Default: `0%`.",
       store(clicks.late_share, jobs::parse_share)},
      {"late-by", "DELAY",
       "A mean such as `20m`, with a long tail, or an even spread such as `1s..10m`. Default: `1m`.",
       store(clicks.late_by, parse_delay)},
      {"arrival", "", "Adds the field `arrival`.",
       [&request](std::string_view) { request.with_arrival = true; }},
      {"output", "PATH",
       "A `.jsonl` or `.csv` file, perhaps with `.gz` or `.zst`. Default: `-`, standard output.",
       store(request.output)},
  };
}

ExitStatus generate(const Request& request) {
  Pipeline pipeline;
  const auto all = pipeline.read(clicks::generate(request.clicks));
  const ColumnFile file{request.output};
  if (request.with_arrival) {
    all.write(file);
  } else {
    all.map([](const clicks::Click& click) {
         return std::tuple{click.userId, click.timestamp, click.click, click.type, click.page, click.country};
       })
        .write(file.named({"userId", "timestamp", "click", "type", "page", "country"}));
  }
  const auto progress = [](const RunSummary& summary) {
    return "generated " + jobs::counted(summary.read, "click");
  };
  Supervisor supervisor(pipeline, progress, request.output == "-");
  const RunSummary summary = pipeline.run({.before_commit = supervisor.commit_gate()});
  if (request.output != "-") say(progress(summary) + " in " + request.output);
  return ExitStatus::done;
}

}  // namespace

Verb generate_verb() {
  const auto request = std::make_shared<Request>();
  return {.name = "generate",
          .summary = "Write a made-up click stream, in order of arrival",
          .examples = examples,
          .groups = {{"Generating", options(*request)}},
          .run = [request] { return generate(*request); }};
}

}  // namespace tidemark::cli
