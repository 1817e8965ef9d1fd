#include <algorithm>
#include <array>

#include "avro/mock_registry.hpp"
#include "fragments/fixture.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/message_headers.hpp"

namespace tidemark::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// The test hands over the messages itself, so no broker is ever asked.
class Topic : public FragmentTest {
 protected:
  void start(const std::string& step, const std::string& sink = "output-format: csv") {
    cluster_ = std::make_unique<Cluster>(
        plan_of("sources: {in: {input: 'kafka://broker.invalid:1/clicks', watermark-delay: 0s}}\n"
                "steps: {counts: {from: in, agg: count(), " +
                step + "}}\nsinks: {out: {from: counts, " + sink + "}}"),
        2, 1);
  }

  std::size_t open(std::size_t subtask, int partition) { return source(subtask).open("clicks", partition); }
  flink::Worker& source(std::size_t subtask) { return cluster_->worker(0, subtask); }

  void send(std::size_t subtask, int partition, Duration time, const std::string& user) {
    source(subtask).read(open(subtask, partition),
                         framed(offset_++, Timestamp{time}, std::nullopt, R"({"user":")" + user + "\"}"));
  }

  Lines rows() {
    cluster_->settle();
    return sorted_lines(cluster_->output("out.write"));
  }

  static constexpr const char* minutes = "key: user, window: 'fixed:1m', select: [user, count]";

  std::unique_ptr<Cluster> cluster_;
  std::int64_t offset_ = 0;
};

TEST_F(Topic, EveryPartitionHoldsTheWatermark) {
  start(minutes);
  open(0, 0);
  open(0, 2);
  send(0, 0, 1s, "ann");
  send(0, 0, 70s, "ann");
  send(1, 1, 70s, "ben");
  EXPECT_THAT(rows(), IsEmpty());
  send(0, 2, 2s, "ann");
  EXPECT_THAT(rows(), IsEmpty());
  send(0, 2, 61s, "cy");
  EXPECT_THAT(rows(), ElementsAre("ann,2"));
  EXPECT_EQ(cluster_->worker(1, 0).watermark(), Timestamp{61s});
}

TEST_F(Topic, ASchemaIsNamedInAPrefixOrInAHeader) {
  avro_test::MockRegistry registry;
  registry.add(1, "message Click { optional string user = 1; }", R"(,"schemaType":"PROTOBUF")");
  cluster_ = std::make_unique<Cluster>(
      plan_of(
          "sources: {in: {input: 'kafka://broker.invalid:1/clicks', schema-registry: '" + registry.url() +
          "'}}\nsteps: {users: {from: in, select: [user]}}\nsinks: {out: {from: users, output-format: csv}}"),
      2, 1);
  const std::string frame("\0\0\0\0\1\0", 6);
  std::string headers;
  MessageHeaders::append(headers, {"__value_schema_id", frame});
  source(0).read(open(0, 0), framed(0, Timestamp{1s}, std::nullopt, "\12\3ann", headers) +
                                 framed(1, Timestamp{2s}, std::nullopt, frame + "\12\3ben"));
  EXPECT_THAT(rows(), ElementsAre("ann", "ben"));
}

TEST_F(Topic, AnIdlePartitionLetsGoUntilItWakes) {
  start(minutes);
  send(1, 1, 1s, "ben");
  send(0, 0, 70s, "ann");
  EXPECT_THAT(rows(), IsEmpty());
  source(1).set_idle(open(1, 1));
  EXPECT_THAT(rows(), ElementsAre("ben,1"));
  send(1, 1, 80s, "ann");
  cluster_->settle();
  send(0, 0, 130s, "cy");
  EXPECT_THAT(rows(), ElementsAre("ben,1"));
  send(1, 1, 130s, "cy");
  EXPECT_THAT(rows(), ElementsAre("ann,2", "ben,1"));
}

TEST_F(Topic, TheOrderOfGoingIdleDoesNotMatter) {
  std::array partitions{0, 1, 2};
  do {
    start(minutes);
    for (const int partition : partitions) open(partition % 2, partition);
    send(0, 0, 1s, "ann");
    send(0, 0, 70s, "ann");
    for (const int partition : partitions) {
      source(partition % 2).set_idle(open(partition % 2, partition));
      cluster_->settle();
    }
    EXPECT_THAT(rows(), ElementsAre("ann,1")) << ::testing::PrintToString(partitions);
  } while (std::ranges::next_permutation(partitions).found);
}

TEST_F(Topic, ASubtaskHoldsUntilItIsKnownToHaveNoPartition) {
  start(minutes);
  send(0, 0, 1s, "ann");
  send(0, 0, 70s, "ann");
  EXPECT_THAT(rows(), IsEmpty());
  source(1).set_idle(std::nullopt);
  EXPECT_THAT(rows(), ElementsAre("ann,1"));
}

TEST_F(Topic, APartitionTakesItsWatermarkToAnotherSubtask) {
  start(minutes);
  send(0, 0, 70s, "ann");
  send(1, 1, 1s, "ben");
  cluster_->restart(1);
  open(0, 0);
  send(0, 1, 61s, "ben");
  EXPECT_THAT(rows(), ElementsAre("ben,1"));
}

TEST_F(Topic, TicksFireDelayTriggers) {
  start("key: user, trigger: repeat(delay(10s)), mode: accumulating, select: [user, count]");
  send(0, 0, 1s, "ann");
  source(0).tick(Timestamp{10s});
  EXPECT_THAT(rows(), IsEmpty());
  source(0).tick(Timestamp{12s});
  EXPECT_THAT(rows(), ElementsAre("ann,1"));
}

TEST_F(Topic, ATombstoneIsSkippedWithANotice) {
  start(minutes);
  source(0).read(open(0, 3), framed(7, Timestamp{1s}, "ann", std::nullopt));
  cluster_->settle();
  EXPECT_THAT(cluster_->notices(), ElementsAre(HasSubstr("clicks[3], offset 7")));
  EXPECT_EQ(io::detail::member_of(cluster_->counters(), "bad"), Value::integer(1));
}

TEST_F(Topic, OutputIsMessagesWithTheirKeys) {
  start(minutes, "output: 'kafka://broker.invalid:1/counts'");
  send(0, 0, 1s, "ann");
  cluster_->finish();
  const std::string sizes{3, 0, 0, 0, 24, 0, 0, 0};
  EXPECT_EQ(cluster_->output("out.write"), sizes + R"(ann{"user":"ann","count":1})");
}

TEST_F(Topic, AMessageThatIsCutShortFails) {
  const std::string whole = framed(0, Timestamp{1s}, "ann", "{}");
  for (const std::size_t size : {std::size_t{5}, whole.size() - 1}) {
    start(minutes);
    EXPECT_THAT([&] { source(0).read(open(0, 0), whole.substr(0, size)); },
                ::testing::ThrowsMessage<Error>(HasSubstr("clicks[0] is cut short")));
  }
}

}  // namespace
}  // namespace tidemark::testing
