#include <memory>
#include <string>
#include <vector>

#include "commit/spool.hpp"
#include "io/support.hpp"
#include "kafka/support.hpp"
#include "tidemark/sinks/kafka.hpp"

namespace tidemark::kafka_test {
namespace {

/// More messages come between two checkpoints than a sink holds in memory, or sends in one transaction.
class WaitingMessages : public WithBroker {
 protected:
  void SetUp() override {
    WithBroker::SetUp();
    if (IsSkipped()) return;
    output = std::make_unique<Topic>(broker);
    recovery = {.job_id = output->name(), .step = "out", .directory = state.path("")};
  }

  /// As a new process would.
  void start(const KafkaProperties& properties = {}) {
    transaction.reset();
    sink_ =
        row_kafka_topic({broker, properties}, output->name(), {{"n"}}, {.format = {.format = Format::text}});
    sink_->recover(recovery);
    sink_->open({});
  }

  void write(const std::string& text) {
    io_test::give(*sink_, std::vector<Row>{{Value::text(text)}});
    written.push_back(text);
  }

  void write_many() {
    while (written.size() < 3 * sinks::Spool::most_in_memory / 10'000)
      write(std::to_string(written.size()) + std::string(10'000, 'x'));
  }

  /// Returns the size of the record.
  std::size_t store() {
    transaction = sink_->cut({++recovery.checkpoint});
    recovery.committed = false;
    return recovery.prepared.emplace(transaction->prepare()).size();
  }

  testing::Workspace state;
  std::unique_ptr<Topic> output;
  Recovery recovery;
  Lines written;

 private:
  std::unique_ptr<Sink<Row>> sink_;

 protected:
  std::unique_ptr<Transaction> transaction;  // After the sink, which it must not outlive.
};

TEST_F(WaitingMessages, StayOutOfTheRecordAndRecoverySendsThoseThatAreMissing) {
  start();
  write_many();
  write(std::string(200'000, 'y'));
  EXPECT_LT(store(), 1000U);
  EXPECT_THAT(failure([&] { start({{"message.max.bytes", "100000"}}); }), says({"keeps this output"}));
  output->settle();
  EXPECT_THAT(payloads_of(*output).size(),
              ::testing::AllOf(::testing::Gt(0), ::testing::Lt(written.size() - 1)));
  EXPECT_EQ(state.files().size(), 1U);

  start();
  output->settle();
  EXPECT_TRUE(payloads_of(*output) == written);
  EXPECT_THAT(state.files(), ::testing::IsEmpty());
}

TEST_F(WaitingMessages, NeedNoFileOnceTheyAreCommitted) {
  start();
  write_many();
  store();
  transaction->commit();
  EXPECT_THAT(state.files(), ::testing::IsEmpty());
  start();
  write("next");
  store();
  transaction->commit();
  output->settle();
  EXPECT_TRUE(payloads_of(*output) == written);
}

}  // namespace
}  // namespace tidemark::kafka_test
