#include <memory>

#include "common/click_options.hpp"
#include "common/verb.hpp"
#include "tidemark/detail/clock.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/driver/supervisor.hpp"
#include "tidemark/jobs/connections.hpp"
#include "tidemark/jobs/parse.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/sinks/files.hpp"
#include "tidemark/sinks/kafka.hpp"
#include "tidemark/sources/clicks.hpp"

namespace tidemark::cli {
namespace {

using jobs::store;

constexpr std::string_view generate_examples = R"(Examples:
  A million clicks, of which 5% arrive late by 20 minutes on average:
    tidemark generate --count 1000000 --users 50000 --late 5% --late-by 20m --output clicks.jsonl
  Events as a web tracker sends them:
    tidemark generate --shape tracker --count 100000 --output events.jsonl
  A thousand clicks a second into a topic, as they happen:
    tidemark generate --count 1000000 --rate 1000 --speed 1 --start now --output kafka://localhost:9092/clicks)";

enum class ClickShape : std::uint8_t { flat, tracker };

struct GenerateRequest {
  clicks::Options clicks;
  ClickShape shape = ClickShape::flat;
  bool with_arrival = false;
  bool drain = false;
  std::optional<double> speed;
  std::string output = "-";
  jobs::KafkaSpec kafka;
};

Timestamp parse_start(std::string_view text) {
  return text == "now" ? detail::real_clock().system_time() : jobs::parse_time(text);
}

ClickShape parse_shape(std::string_view text) {
  return jobs::parse_choice<ClickShape>(text, {{"flat", ClickShape::flat}, {"tracker", ClickShape::tracker}});
}

jobs::Options options(GenerateRequest& request) {
  clicks::Options& clicks = request.clicks;
  const auto natural = [](std::string_view text) { return jobs::parse_integer(text, 0); };
  return {
      {"shape", "SHAPE", "`flat` (the default) for six short fields, or `tracker` for nested events.",
       store(request.shape, parse_shape)},
      {"count", "N", "How many clicks. Default: `10000`.", store(clicks.count, natural)},
      {"users", "N", "How many users. All have come after about 20 clicks for each. Default: `1000`.",
       store(clicks.users, parse_users)},
      {"rate", "N", "Clicks in a second of event time. Default: `100`.",
       store(clicks.rate, jobs::parse_positive)},
      {"speed", "X",
       "Writes this many seconds of clicks each second, so `1` keeps to the rate. Default: no waiting.",
       store(request.speed, jobs::parse_positive)},
      {"seed", "N", "The same options and seed give the same bytes on any machine. Default: `1`.",
       store(clicks.seed, natural)},
      {"start", "TIME", "The time of the first click, or `now`. Default: `2025-01-01`.",
       store(clicks.start, parse_start)},
      {"late", "SHARE",
       "How many clicks arrive late, such as `5%`. It changes only their order. Default: `0%`.",
       store(clicks.late_share, jobs::parse_share)},
      {"late-by", "DELAY",
       "A mean such as `20m`, with a long tail, or an even spread such as `1s..10m`. Default: `1m`.",
       store(clicks.late_by, parse_delay)},
      {"arrival", "", "Adds the field `arrival`, or a tracker's `receivedAt`.",
       [&request](std::string_view) { request.with_arrival = true; }},
      {"output", "URI",
       "`kafka://HOST:PORT/TOPIC`, keyed by user, or a `.jsonl` or `.csv` file, perhaps with `.gz` or "
       "`.zst`. Default: `-`, standard output.",
       store(request.output)},
      {"drain", "", "Makes SIGINT and SIGTERM keep the clicks so far. Otherwise they fail the command.",
       [&request](std::string_view) { request.drain = true; }},
  };
}

KafkaTopic<> topic_of(const GenerateRequest& request, const std::string& key) {
  const KafkaUri uri = jobs::parse_output_topic(request.output);
  return kafka_topic(request.kafka.connection_to(uri.brokers), uri.topics.front(),
                     {.key = {key}, .notify = driver::say});
}

template <class Destination>
void write_clicks(const Stream<clicks::Click>& all, bool with_arrival, const Destination& destination) {
  if (with_arrival) {
    all.write(destination);
  } else {
    all.map([](const clicks::Click& click) {
         return std::tuple{click.userId, click.timestamp, click.click, click.type, click.page, click.country};
       })
        .write(destination.columns({"userId", "timestamp", "click", "type", "page", "country"}));
  }
}

void add_clicks(Pipeline& pipeline, const GenerateRequest& request) {
  const auto all = pipeline.read(clicks::generate(request.clicks));
  if (is_kafka_uri(request.output)) {
    write_clicks(all, request.with_arrival, topic_of(request, "userId"));
  } else {
    write_clicks(all, request.with_arrival, ColumnFile{request.output});
  }
}

void add_tracker_events(Pipeline& pipeline, const GenerateRequest& request) {
  const auto all = pipeline.read(clicks::generate_tracked(request.clicks, request.with_arrival));
  const std::vector<OutputColumn> members{{.from = OutputColumn::From::members}};
  if (is_kafka_uri(request.output)) {
    const KafkaTopic<> to = topic_of(request, "anonymousId");
    all.write(row_kafka_topic(to.connection, to.topic, members, to.options));
  } else if (format_of(request.output).value_or(Format::jsonl) == Format::jsonl) {
    all.write(row_output_file(request.output, members));
  } else {
    throw InvalidPipeline(
        "a tracker's events are nested, so only JSON holds them; give --output a .jsonl file");
  }
}

ExitStatus generate(const GenerateRequest& request) {
  if (!is_kafka_uri(request.output) &&
      (!request.kafka.empty() || request.output.find("://") != std::string::npos)) {
    throw InvalidPipeline(
        "--output is no topic; write one as kafka://HOST:PORT/TOPIC, or give a path and no Kafka flags");
  }
  Pipeline pipeline;
  (request.shape == ClickShape::tracker ? add_tracker_events : add_clicks)(pipeline, request);
  const auto describe = [&pipeline] {
    return "generated " + jobs::counted(pipeline.progress().read, "click");
  };
  driver::Supervisor supervisor(pipeline, driver::Progress::redrawn(describe, request.output == "-"),
                                {.drains = request.drain});
  const RunOptions paced{.speed = request.speed, .before_commit = supervisor.commit_gate()};
  supervisor.run([&] { return pipeline.run(paced); });
  if (request.output != "-") driver::say(describe() + " in " + request.output);
  return ExitStatus::done;
}

}  // namespace

Verb generate_verb() {
  const auto request = std::make_shared<GenerateRequest>();
  return {.name = "generate",
          .summary = "Write a made-up click stream, in order of arrival",
          .examples = generate_examples,
          .groups = {{"Generating", options(*request)}, {"Connecting to Kafka", options(request->kafka)}},
          .run = [request] { return generate(*request); }};
}

}  // namespace tidemark::cli
