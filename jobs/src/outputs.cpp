#include "outputs.hpp"

#include "tidemark/sinks/files.hpp"
#include "tidemark/sinks/kafka.hpp"

namespace tidemark::jobs {

std::unique_ptr<Sink<Row>> Outputs::sink(const std::string& address, Layout layout) const {
  if (!is_kafka_uri(address)) return row_file(address, std::move(layout.columns), layout.format);
  const KafkaUri uri = parse_output_topic(address);
  return row_kafka_topic(kafka_.connection_to(uri.brokers), uri.topics.front(), std::move(layout.columns),
                         {.key = std::move(layout.key), .format = layout.format, .notify = notify_});
}

std::optional<Format> implied_format(const std::string& address) {
  return is_kafka_uri(address) ? std::nullopt : format_of(address);
}

}  // namespace tidemark::jobs
