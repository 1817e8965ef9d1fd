#include "tidemark/flink/submission.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include <algorithm>
#include <filesystem>

#include "job_codec.hpp"
#include "job_graph.hpp"
#include "limits.hpp"
#include "tidemark/jobs/resolved_source.hpp"

// Describes a job's fragments, sources and sinks as the JSON from which `Plan.java` builds a Flink job.

namespace tidemark::flink {
namespace {

constexpr std::int64_t plan_version = 1;

Value text(std::string_view words) { return Value::text(words); }
Value number(std::size_t count) { return Value::integer(static_cast<std::int64_t>(count)); }
Value absolute(const std::string& path) { return text(std::filesystem::absolute(path).native()); }

template <class Items, class Make>
Value list_of(const Items& items, const Make& make) {
  std::vector<Value> values(items.size());
  std::ranges::transform(items, values.begin(), make);
  return Value::list(std::move(values));
}

template <class T, class Make>
Value unless_absent(const std::optional<T>& value, const Make& make) {
  return value ? make(*value) : Value{};
}

Value object_of(const std::map<std::string, std::string>& entries) {
  std::vector<Member> members;
  members.reserve(entries.size());
  for (const auto& [name, value] : entries) members.push_back({name, text(value)});
  return Value::object(std::move(members));
}

Value base64(std::string_view bytes) {
  namespace iterators = boost::archive::iterators;
  using Digit = iterators::base64_from_binary<iterators::transform_width<std::string_view::iterator, 6, 8>>;
  std::string digits(Digit(bytes.begin()), Digit(bytes.end()));
  return text(digits.append((3 - bytes.size() % 3) % 3, '='));
}

Value position(const KafkaPosition& where) {
  if (const auto* time = std::get_if<Timestamp>(&where))
    return text(std::to_string(std::max(time->time_since_epoch(), Duration{}).count()));
  if (where == KafkaPosition{KafkaOffset::committed}) return text("committed");
  return text(where == KafkaPosition{KafkaOffset::latest} ? "latest" : "earliest");
}

Value topics(const jobs::ResolvedSource& resolved, const KafkaUri& uri, const jobs::KafkaSpec& kafka) {
  const KafkaReadOptions options = resolved.kafka_options();
  const auto milliseconds = [](Duration time) { return Value::integer(time.count()); };
  return Value::object({{"brokers", text(uri.brokers)},
                        {"topics", list_of(uri.topics, text)},
                        {"properties", object_of(kafka.connection_to(uri.brokers).properties)},
                        {"group", unless_absent(resolved.spec().group, text)},
                        {"start", position(options.start)},
                        {"stop", unless_absent(options.stop, position)},
                        {"idleTimeoutMs", unless_absent(resolved.spec().idle_timeout, milliseconds)}});
}

void add_input(std::vector<Member>& fragment, const jobs::JobSpec& job, const jobs::SourceSpec& source) {
  const jobs::ResolvedSource resolved(job, source, nullptr);
  if (const auto& uri = resolved.topics()) {
    fragment.push_back({"kafka", topics(resolved, *uri, job.kafka)});
    return;
  }
  const std::vector<std::string> paths = files_among(source.inputs);
  const auto file = [](const std::string& path) {
    return Value::object({{"path", absolute(path)}, {"name", text(path)}});
  };
  // One file is read by one subtask, and others that waited for it would hold its watermark.
  fragment.insert(fragment.end(),
                  {{"files", list_of(paths, file)}, {"serial", Value::boolean(paths.size() == 1)}});
}

Member destination(const SinkAdapter& adapter, const jobs::KafkaSpec& kafka) {
  const std::string& address = adapter.address();
  if (address == "-") return {"stdout", Value::object({{"header", text(adapter.header())}})};
  if (!is_kafka_uri(address)) {
    return {"directory", Value::object({{"path", absolute(address)},
                                        {"suffix", text(adapter.suffix())},
                                        {"header", text(adapter.header())}})};
  }
  const KafkaUri uri = jobs::parse_output_topic(address);
  return {"kafka", Value::object({{"brokers", text(uri.brokers)},
                                  {"topic", text(uri.topics.front())},
                                  {"properties", object_of(kafka.connection_to(uri.brokers).properties)}})};
}

Value state(const StateOptions& options) {
  return Value::object({{"directory", absolute(options.directory)},
                        {"checkpointEveryMs", Value::integer(options.checkpoint_every.count())},
                        {"exactlyOnce", Value::boolean(options.delivery == Delivery::exactly_once)}});
}

/// Flink prints a savepoint's place as a URI, such as `file:/state/savepoints/savepoint-1`.
Value savepoint(const std::string& place) {
  return place.find(":/") == std::string::npos ? absolute(place) : text(place);
}

}  // namespace

Submission::Submission(jobs::JobSpec job, Settings settings)
    : job_(std::move(job)), settings_(std::move(settings)) {
  check_limits(job_, settings_);
  job_graph_ = std::make_unique<JobGraph>(job_);
}

Submission::~Submission() = default;

void Submission::require_places_for_drops() const { check_drops_have_places(job_); }

Value Submission::plan(const std::string& result_path) const {
  std::vector<Value> fragments;
  std::vector<Value> sinks;
  std::map<std::string, std::size_t> sink_numbers;
  for (const JobGraph::Part& part : job_graph_->parts()) {
    std::vector<Value> outputs(part.feeds.size());
    std::ranges::transform(part.feeds, outputs.begin(),
                           [](std::size_t next) { return Value::object({{"fragment", number(next)}}); });
    for (const auto& [name, adapter] : part.destinations) {
      const auto [known, is_new] = sink_numbers.try_emplace(name, sinks.size());
      if (is_new) sinks.push_back(Value::object({{"name", text(name)}, destination(*adapter, job_.kafka)}));
      outputs.push_back(Value::object({{"sink", number(known->second)}}));
    }
    std::vector<Member> fragment{{"name", text(part.name)},
                                 {"counters", list_of(part.counters, text)},
                                 {"outputs", Value::list(std::move(outputs))}};
    if (part.adapter != nullptr) add_input(fragment, job_, job_.sources[part.source]);
    fragments.push_back(Value::object(std::move(fragment)));
  }
  return Value::object({{"version", Value::integer(plan_version)},
                        {"name", text(job_.file ? job_.file->path : "tidemark")},
                        {"job", base64(encode_job(job_))},
                        {"result", absolute(result_path)},
                        {"address", unless_absent(settings_.address, text)},
                        {"parallelism", number(settings_.parallelism)},
                        {"options", object_of(settings_.options)},
                        {"live", Value::boolean(is_live(job_))},
                        {"state", unless_absent(job_.run.engine.state, state)},
                        {"savepoint", unless_absent(settings_.savepoint, savepoint)},
                        {"fragments", Value::list(std::move(fragments))},
                        {"sinks", Value::list(std::move(sinks))}});
}

RunSummary Submission::summary(const Value& counters) const {
  detail::NamedCounts tally;
  for (const auto& [name, count] : counters.as_object()) tally[name] = count.as_integer();
  return detail::summary_of(job_graph_->graph(), tally);
}

}  // namespace tidemark::flink
