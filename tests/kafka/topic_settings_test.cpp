#include "kafka/support.hpp"
#include "kafka/topic_admin.hpp"
#include "tidemark/testing/state.hpp"

namespace tidemark::kafka_test {
namespace {

class KafkaTopicSettings : public WithBroker {
 protected:
  static constexpr std::size_t users = 300;

  /// Writes a pane for each user, all at once.
  void count_into(const Topic& output, std::optional<StateOptions> state) const {
    Topic input(broker);
    std::vector<StoredMessage> messages(users);
    for (std::size_t i = 0; i < users; ++i) messages[i].payload = event(1, "user " + std::to_string(i));
    input.send(messages);
    CountJob(broker, {input.name()}, {.read = to_the_end, .output = output.name(), .state = std::move(state)})
        .finish();
    output.settle();
  }

  [[nodiscard]] io::detail::KafkaClient client() const { return {broker, {}}; }
};

TEST_F(KafkaTopicSettings, SmallRowsFitATopicThatTakesOnlySmallBatches) {
  for (const bool exactly_once : {false, true}) {
    const Topic output(broker, 1, {{"max.message.bytes", "2000"}});
    count_into(output, exactly_once ? std::optional{testing::state_in_memory()} : std::nullopt);
    EXPECT_EQ(output.messages().size(), users) << exactly_once;
  }
}

TEST_F(KafkaTopicSettings, TheMarkersSegmentsAreAsLargeAsConfluentCloudRequires) {
  count_into(Topic(broker), testing::state_in_memory());
  EXPECT_GE(sinks::topic_setting(client(), "_tidemark_commits", "segment.bytes").value_or(0), 50 << 20);
}

TEST_F(KafkaTopicSettings, ARefusalHasTheBrokersExplanation) {
  const auto answer = sinks::create_topic(client(), Topic(broker).name() + "-new", {{"segment.bytes", "1"}},
                                          std::chrono::seconds{30});
  EXPECT_EQ(answer.error, RD_KAFKA_RESP_ERR_INVALID_CONFIG);
  EXPECT_THAT(answer.explanation, says({"segment.bytes", "at least"}));
}

}  // namespace
}  // namespace tidemark::kafka_test
