// Takes the place of this folder in a build without librdkafka.

#include "tidemark/io/detail/absent.hpp"

#include "tidemark/sources/kafka.hpp"

namespace tidemark {

std::unique_ptr<sources::detail::BatchSource> sources::detail::kafka_batches(
    const KafkaConnection& /*connection*/, const std::vector<std::string>& /*topics*/,
    const KafkaReadOptions& /*options*/) {
  io::detail::refuse_absent_kafka();
}

std::unique_ptr<Source<Row>> row_kafka(const KafkaConnection& /*connection*/,
                                       const std::vector<std::string>& /*topics*/,
                                       const std::vector<Field>& /*fields*/,
                                       const KafkaReadOptions& /*options*/) {
  io::detail::refuse_absent_kafka();
}

}  // namespace tidemark
