#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include "cli/broker.hpp"
#include "kafka/jobs.hpp"
#include "kafka/topic.hpp"

namespace tidemark::kafka_test {

using testing::MockBroker;
using testing::StoredMessage;
using testing::Topic;
using Offsets = std::vector<std::int64_t>;

/// A test that needs the shared broker.
class WithBroker : public ::testing::Test {
 protected:
  void SetUp() override {
    if (broker.empty()) GTEST_SKIP() << "TIDEMARK_TEST_KAFKA names no broker; scripts/test starts one";
  }

  const std::string broker = testing::shared_broker().value_or("");
};

inline const KafkaReadOptions to_the_end{.stop = KafkaOffset::latest};

/// So that the messages are still on the broker while the run is held up.
inline const KafkaProperties small_batches{{"batch.num.messages", "10"}};
inline const KafkaProperties small_fetches{{"max.partition.fetch.bytes", "1024"},
                                           {"queued.min.messages", "1"}};

inline Timestamp at(std::int64_t seconds) { return Timestamp{std::chrono::seconds{seconds}}; }

inline std::string event(std::int64_t seconds, const std::string& user = "a") {
  return R"({"user":")" + user + R"(","time":)" + std::to_string(seconds) + '}';
}

/// Events of the user `a` at these seconds, with the time of sending as their Kafka time.
inline std::vector<StoredMessage> events(std::int32_t partition, const std::vector<std::int64_t>& seconds) {
  std::vector<StoredMessage> messages;
  messages.reserve(seconds.size());
  for (const std::int64_t time : seconds)
    messages.push_back({.payload = event(time), .partition = partition});
  return messages;
}

inline Lines payloads_of(const Topic& topic) {
  Lines payloads;
  for (const StoredMessage& message : topic.messages()) payloads.push_back(message.payload.value_or("none"));
  return payloads;
}

/// The message of the `E` that the action throws.
template <class E = Error>
std::string failure(const std::function<void()>& action) {
  try {
    action();
  } catch (const E& error) {
    return error.what();
  }
  return "nothing was thrown";
}

template <class E = Error>
std::string failure_of(const KafkaConnection& connection, const std::string& topic,
                       const CountOptions& options = {.read = to_the_end}) {
  return failure<E>([&] { CountJob(connection, {topic}, options).finish(); });
}

/// Matches text that has all these parts.
inline ::testing::Matcher<std::string> says(std::initializer_list<std::string> parts) {
  std::vector<::testing::Matcher<std::string>> matchers;
  for (const std::string& part : parts) matchers.emplace_back(::testing::HasSubstr(part));
  return ::testing::AllOfArray(matchers);
}

}  // namespace tidemark::kafka_test
