#pragma once

#include <boost/container/vector.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "tidemark/io/detail/kafka_client.hpp"

namespace tidemark::sources {

using io::detail::BrokerAddress;

/// Unlike the standard vector, it can make room without filling it.
using ResponseBytes = boost::container::vector<char>;

/// Plain connections to brokers, one to each, made when they are needed and served by one thread.
class BrokerConnections {
 public:
  struct Limits {
    std::size_t response_size = 0;
    Duration max_wait;  ///< For each response, from the one before.
  };

  /// Called on that thread, with nothing if the connection has failed or has passed a limit.
  using OnResponse = std::function<void(std::optional<ResponseBytes>)>;

  explicit BrokerConnections(Limits limits);

  /// Drops the requests that are still unanswered.
  ~BrokerConnections();

  /// Does not wait for the responses to earlier requests. Safe on any thread.
  void send(BrokerAddress broker, std::string request, OnResponse on_response);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tidemark::sources
