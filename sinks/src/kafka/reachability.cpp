#include "tidemark/sinks/detail/reachability.hpp"

#include "kafka/markers.hpp"

namespace tidemark::io::detail {

// It asks after one topic, which need not exist, so that the brokers do not list them all.
void require_brokers_answer(const KafkaConnection& connection) {
  KafkaClient client(connection, {.required = {{"allow.auto.create.topics", "false"}}});
  client.connect(client.topic(Markers::topic).get());
}

}  // namespace tidemark::io::detail
