#pragma once

#include <functional>
#include <memory>
#include <span>

#include "tidemark/io/detail/kafka_client.hpp"

namespace tidemark::io::detail {

/// Owns a librdkafka handle with all that it calls back, and closes it in a bounded time.
class KafkaHandle {
 public:
  /// Any callback but `on_error` may be empty. See `KafkaClient::Setup`.
  struct Callbacks {
    std::function<void(rd_kafka_resp_err_t, const char* reason)> on_error;
    std::function<void(const rd_kafka_message_t&)> on_delivery;
    KafkaClient::OnRequest on_request;
  };

  /// If librdkafka refuses, `get` gives null and `why` has the reason.
  KafkaHandle(rd_kafka_type_t type, Owned<rd_kafka_conf_t> conf, Callbacks callbacks, std::span<char> why);
  KafkaHandle(const KafkaHandle&) = delete;
  KafkaHandle& operator=(const KafkaHandle&) = delete;
  ~KafkaHandle();

  [[nodiscard]] rd_kafka_t* get() const;

 private:
  struct State;
  std::shared_ptr<State> state_;  // Shared with the thread that closes it.
};

}  // namespace tidemark::io::detail
