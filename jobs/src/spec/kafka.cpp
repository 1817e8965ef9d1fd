#include "tidemark/jobs/kafka.hpp"

#include <filesystem>

#include "refuse.hpp"
#include "tidemark/io/detail/topic_pattern.hpp"

namespace tidemark::jobs {
namespace {

KafkaProperties read_config(std::string_view path) {
  // The reader's own message would repeat the path, which may be a password given to the wrong flag.
  if (std::error_code error;
      path.find('=') != std::string_view::npos && !std::filesystem::exists(path, error))
    refuse("there is no such file; to give a single property, use --kafka-option");
  return read_kafka_properties(std::string(path));
}

}  // namespace

KafkaConnection KafkaSpec::connection_to(std::string brokers) const {
  KafkaProperties properties = overrides;
  properties.insert(from_file.begin(), from_file.end());
  return {std::move(brokers), std::move(properties)};
}

Options options(KafkaSpec& spec) {
  const auto set_property = [&spec](std::string_view text) {
    auto [name, value] = parse_kafka_property(text);
    spec.overrides[name] = std::move(value);
  };
  return {{"kafka-config", "FILE", "Lines of `NAME=VALUE` with librdkafka's properties, as for TLS and SASL.",
           store(spec.from_file, read_config)},
          {.name = "kafka-option",
           .value = "NAME=VALUE",
           .help = "One property, which overrides the file. Keep passwords in the file, where `ps` does not "
                   "show them.",
           .set = set_property,
           .repeatable = true,
           .secret = true}};
}

KafkaUri parse_output_topic(std::string_view uri) {
  KafkaUri parts = parse_kafka_uri(uri);
  if (parts.topics.size() > 1 || io::detail::is_topic_pattern(parts.topics.front()))
    refuse("an output is one topic; name only one");
  return parts;
}

}  // namespace tidemark::jobs
