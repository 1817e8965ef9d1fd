#include "kafka/direct/connections.hpp"

#include <future>

#include "kafka/direct/fetch_protocol.hpp"
#include "kafka/support.hpp"

namespace tidemark::kafka_test {
namespace {

using namespace std::chrono_literals;
using sources::BrokerConnections;
using sources::FetchRequest;
using sources::ResponseBytes;
using ::testing::HasSubstr;
using Response = std::future<std::optional<ResponseBytes>>;

Response send(BrokerConnections& connections, const std::string& address, const FetchRequest& request = {}) {
  const auto promise = std::make_shared<std::promise<std::optional<ResponseBytes>>>();
  const std::size_t colon = address.find(':');
  connections.send(
      {address.substr(0, colon), std::stoi(address.substr(colon + 1))}, encode(request),
      [promise](std::optional<ResponseBytes> response) { promise->set_value(std::move(response)); });
  return promise->get_future();
}

std::string bytes_of(Response response) {
  const ResponseBytes frame = response.get().value_or(ResponseBytes{});
  return {frame.begin(), frame.end()};
}

TEST(KafkaConnections, FailAllThatWaitsOnARefusalOrOnSilence) {
  for (const bool silent : {false, true}) {
    const testing::ClosedPort broker;
    if (silent) broker.fall_silent();
    BrokerConnections connections({.response_size = 1000, .max_wait = silent ? 20ms : Duration{24h}});
    Response first = send(connections, broker.address());
    Response second = send(connections, broker.address());
    EXPECT_FALSE(first.get());
    EXPECT_FALSE(second.get());
  }
}

TEST(KafkaConnections, DoNotWaitForASilentBrokerWhenTheyGo) {
  const testing::ClosedPort broker;
  broker.fall_silent();
  std::optional<BrokerConnections> connections(
      BrokerConnections::Limits{.response_size = 1000, .max_wait = 24h});
  Response response = send(*connections, broker.address());
  connections.reset();
  EXPECT_THROW(static_cast<void>(response.get()), std::future_error);
}

using KafkaConnectionsToABroker = WithBroker;

TEST_F(KafkaConnectionsToABroker, GiveEachOfManyRequestsItsOwnResponse) {
  Topic topic(broker, 2);
  topic.send({{.payload = "number 0"}, {.payload = "number 1", .partition = 1}});
  BrokerConnections connections({.response_size = 1000, .max_wait = 24h});
  std::vector<std::pair<FetchRequest, Response>> sent;
  for (std::int32_t id = 0; id < 500; ++id) {
    const FetchRequest request{.id = id, .topic = topic.name(), .partition = id % 2, .max_bytes = 500};
    sent.emplace_back(request, send(connections, broker, request));
  }
  for (auto& [request, response] : sent) {
    const std::string bytes = bytes_of(std::move(response));
    EXPECT_THAT(decode_response(request, bytes).log,
                HasSubstr("number " + std::to_string(request.partition)));
    for (const FetchRequest& other :
         {FetchRequest{.id = -1, .topic = request.topic, .partition = request.partition},
          FetchRequest{.id = request.id, .topic = "other", .partition = request.partition},
          FetchRequest{.id = request.id, .topic = request.topic, .partition = 2}})
      EXPECT_THROW(static_cast<void>(decode_response(other, bytes)), BadInput);
  }
}

TEST_F(KafkaConnectionsToABroker, RefuseAResponseThatIsTooLargeAndThenConnectAnew) {
  Topic topic(broker);
  topic.send({{std::string(2000, 'x')}});
  topic.send({{"small"}});
  BrokerConnections connections({.response_size = 1000, .max_wait = 24h});
  EXPECT_FALSE(send(connections, broker, {.topic = topic.name(), .max_bytes = 500}).get());
  EXPECT_THAT(bytes_of(send(connections, broker, {.topic = topic.name(), .offset = 1, .max_bytes = 500})),
              HasSubstr("small"));
}

}  // namespace
}  // namespace tidemark::kafka_test
