#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tidemark/io/detail/kafka_client.hpp"

// What a sink asks of Kafka's admin interface.

namespace tidemark::sinks {

using io::detail::KafkaClient;

struct AdminAnswer {
  rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::string explanation;  ///< The broker's own words, fit to show. It may have given none.
};

/// Creates a topic with one partition and the brokers' usual replicas. It is no error if the topic is there
/// already.
[[nodiscard]] AdminAnswer create_topic(const KafkaClient& client, const std::string& topic,
                                       const KafkaProperties& settings, Duration timeout);

/// One of a topic's numeric settings. Nothing if the brokers will not say, as without the right to ask.
[[nodiscard]] std::optional<std::int64_t> topic_setting(const KafkaClient& client, const std::string& topic,
                                                        const std::string& name);

}  // namespace tidemark::sinks
