#include "kafka/direct/record_batches.hpp"

#include <limits>

#include "kafka/made_batch.hpp"
#include "kafka/support.hpp"

namespace tidemark::kafka_test {
namespace {

using sources::AbortedTransaction;
using sources::FetchedMessage;
using sources::RecordBatches;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::made_marker;
using testing::made_record;
using testing::MadeBatch;

std::string log_of(const std::vector<MadeBatch>& batches) {
  std::string log;
  for (const MadeBatch& batch : batches) log += batch.bytes();
  return log;
}

/// Those of the messages, and then where the log goes on.
Offsets offsets_in(std::string_view log, const std::vector<AbortedTransaction>& aborted = {}) {
  RecordBatches batches(log, aborted);
  Offsets offsets;
  while (const FetchedMessage* message = batches.next()) offsets.push_back(message->offset);
  offsets.push_back(batches.end_offset());
  return offsets;
}

std::string refusal_of(const std::string& log) {
  return failure<BadInput>([&] { offsets_in(log); });
}

MadeBatch in_transaction(std::int64_t offset, std::int64_t producer) {
  return {.first_offset = offset, .attributes = MadeBatch::transactional, .producer = producer};
}

TEST(KafkaRecordBatches, PassOverWhatCompactionTook) {
  const std::string log =
      log_of({{.first_offset = 10, .offsets = 8, .count = 2, .records = made_record(2) + made_record(5)},
              {.first_offset = 30},
              {.first_offset = 40, .offsets = 5, .attributes = 3, .count = 0, .records = ""}});
  EXPECT_THAT(offsets_in(log), ElementsAre(12, 15, 30, 45));
}

TEST(KafkaRecordBatches, LeaveOutALastBatchThatIsCutAnywhere) {
  const std::string whole = log_of({{}});
  const std::string last = log_of({{.first_offset = 1}});
  for (std::size_t size = 0; size < last.size(); ++size) {
    EXPECT_THAT(offsets_in(whole + last.substr(0, size)), ElementsAre(0, 1)) << size;
    EXPECT_THAT(offsets_in(last.substr(0, size)), ElementsAre(0)) << size;
  }
}

TEST(KafkaRecordBatches, LeaveOutOnlyTheAbortedAmongAProducersTransactions) {
  const std::string log = log_of({in_transaction(10, 7),
                                  in_transaction(11, 8),
                                  made_marker(12, 7, false),
                                  in_transaction(13, 7),
                                  made_marker(14, 8, true),
                                  made_marker(15, 7, true),
                                  in_transaction(16, 7),
                                  {.first_offset = 17}});
  EXPECT_THAT(offsets_in(log, {{7, 3}, {7, 16}}), ElementsAre(11, 13, 17, 18));
  EXPECT_THAT(offsets_in(log), ElementsAre(10, 11, 13, 16, 17, 18));
}

TEST(KafkaRecordBatches, GiveNoTimeWhereKafkasIsNegativeAndBoundAHugeOne) {
  const std::string log = log_of(
      {{.first_time = -1}, {.first_offset = 1, .first_time = std::numeric_limits<std::int64_t>::max()}});
  RecordBatches batches(log, {});
  EXPECT_EQ(batches.next()->time, std::nullopt);
  EXPECT_EQ(batches.next()->time, Timestamp{max_duration - tick});
}

TEST(KafkaRecordBatches, RefuseAChangeToAnyByteThatTheChecksumCovers) {
  constexpr std::size_t before_the_checksum = 17;
  const std::string sound = log_of({{}});
  for (std::size_t at = before_the_checksum; at < sound.size(); ++at) {
    std::string damaged = sound;
    damaged[at] ^= 1;
    EXPECT_THAT(refusal_of(damaged), HasSubstr("checksum")) << at;
  }
}

TEST(KafkaRecordBatches, RefuseWhatNoSoundLogHas) {
  const std::vector<std::pair<std::vector<MadeBatch>, std::string>> cases{
      {{{.version = 1}}, "another version"},
      {{{.attributes = 5}}, "unknown compression"},
      {{{.attributes = 4}}, "cannot be decompressed"},
      {{{.offsets = 0}}, "no offsets"},
      {{{.first_offset = std::numeric_limits<std::int64_t>::max()}}, "no offsets"},
      {{{.first_offset = 5}, {.first_offset = 4}}, "out of order"},
      {{{.records = made_record(1)}}, "outside its batch"},
      {{{.count = 2}}, "ends in the middle"},
      {{{.count = 0}}, "more records"},
      {{{.offsets = 2, .records = made_record(0) + made_record(1)}}, "more records"},
      {{{.offsets = 2, .count = 2, .records = made_record(1) + made_record(0)}}, "out of order"},
      {{{.records = testing::varint(-2)}}, "ends in the middle"},
      {{{.records = std::string(9, '\x80') + '\2'}}, "over 64 bits"},
      {{{.records = std::string(11, '\x80')}}, "over 64 bits"}};
  for (const auto& [batches, cause] : cases) EXPECT_THAT(refusal_of(log_of(batches)), HasSubstr(cause));
}

}  // namespace
}  // namespace tidemark::kafka_test
