#include "origin.hpp"

#include <algorithm>
#include <chrono>

#include "refuse.hpp"
#include "tidemark/jobs/parse.hpp"
#include "tidemark/sources/files.hpp"
#include "tidemark/sources/kafka.hpp"

namespace tidemark::jobs {
namespace {

std::optional<KafkaUri> topics_among(const std::vector<std::string>& inputs) {
  if (std::ranges::none_of(inputs, is_kafka_uri)) return std::nullopt;
  if (!std::ranges::all_of(inputs, is_kafka_uri))
    refuse("a run reads topics or files, not both; send the files to a topic first, with --output kafka://…");
  KafkaUri all = parse_kafka_uri(inputs.front());
  for (const std::string& input : std::span(inputs).subspan(1)) {
    const KafkaUri next = parse_kafka_uri(input);
    if (next.brokers != all.brokers)
      refuse("a run reads one cluster, but {} is not {}; give all topics the same brokers", next.brokers,
             all.brokers);
    all.topics.insert(all.topics.end(), next.topics.begin(), next.topics.end());
  }
  return all;
}

KafkaPosition parse_position(std::string_view text, const std::string& zone, std::string_view words) {
  if (text == "earliest") return KafkaOffset::earliest;
  if (text == "latest") return KafkaOffset::latest;
  if (text == "committed") return KafkaOffset::committed;
  if (text.starts_with('-'))
    return std::chrono::floor<Duration>(std::chrono::system_clock::now()) - parse_duration(text.substr(1));
  static_cast<void>(TimeReader({}, {.zone = zone}));  // So that a wrong zone is not taken for a wrong time.
  try {
    return parse_time(text, {.zone = zone});
  } catch (const InvalidPipeline&) {
    refuse("expected {}, a time such as 2025-01-31T12:00:00Z or an age such as -7d, but found `{}`", words,
           text);
  }
}

}  // namespace

bool is_live(const SourceSpec& source) {
  return std::ranges::any_of(source.inputs, is_kafka_uri) && !source.stop;
}

Origin::Origin(const JobSpec& job, Notify notify)
    : job_(job),
      notify_(std::move(notify)),
      topics_(blaming("input", [&] { return topics_among(job.source.inputs); })) {}

std::unique_ptr<Source<Row>> Origin::source(const std::vector<Field>& fields) const {
  return topics_ ? messages(*topics_, fields) : row_files(spec().inputs, fields, spec().format);
}

std::unique_ptr<Source<Row>> Origin::messages(const KafkaUri& uri, const std::vector<Field>& fields) const {
  const SourceSpec& source = spec();
  KafkaReadOptions options{.group = source.group.value_or(""), .format = source.format};
  if (const auto& start = source.start) {
    options.start =
        blaming("start", [&] { return parse_position(*start, source.zone, "earliest, latest, committed"); });
  }
  if (const auto& stop = source.stop)
    options.stop = blaming("stop", [&] { return parse_position(*stop, source.zone, "latest"); });
  return row_kafka(job_.kafka.connection_to(uri.brokers), uri.topics, fields, options);
}

}  // namespace tidemark::jobs
