// Takes the place of the Kafka sink in a build without librdkafka.

#include "tidemark/io/detail/absent.hpp"

#include "tidemark/sinks/detail/reachability.hpp"
#include "tidemark/sinks/kafka.hpp"

namespace tidemark {

std::unique_ptr<sinks::detail::TopicWriter> sinks::detail::topic_writer(
    const KafkaConnection& /*connection*/, const std::string& /*topic*/,
    const KafkaWriteOptions& /*options*/) {
  io::detail::refuse_absent_kafka();
}

void sinks::detail::require_brokers_answer(const KafkaConnection& /*connection*/) {
  io::detail::refuse_absent_kafka();
}

// NOLINTBEGIN(performance-unnecessary-value-param): the header declares it for both builds.
std::unique_ptr<Sink<Row>> row_kafka_topic(const KafkaConnection& /*connection*/,
                                           const std::string& /*topic*/,
                                           std::vector<OutputColumn> /*columns*/,
                                           const KafkaWriteOptions& /*options*/) {
  io::detail::refuse_absent_kafka();
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace tidemark
