#include "kafka/client/continuity.hpp"

#include <gtest/gtest.h>

#include <chrono>

namespace tidemark::kafka_test {
namespace {

using namespace std::chrono_literals;
using sources::Continuity;
using sources::FetchBreaks;

TEST(KafkaFetchBreaks, AreOtherRequestsAndLongPausesBetweenOneBrokersFetches) {
  constexpr std::int16_t fetch = 1;
  constexpr std::int16_t metadata = 3;
  const io::detail::SteadyTime start{1h};
  FetchBreaks breaks;
  breaks.expect_fetches_within(1s);
  for (const auto time : {0s, 1s, 2s}) breaks.note_request(1, fetch, start + time);
  breaks.note_request(2, fetch, start + 4s);
  EXPECT_EQ(breaks.count(), 0);
  breaks.note_request(1, fetch, start + 4s);
  EXPECT_EQ(breaks.count(), 1);
  breaks.note_request(1, metadata, start + 4s);
  EXPECT_EQ(breaks.count(), 2);
}

TEST(KafkaContinuity, EndsAtAnotherBrokerOrABreakAfterTheFirstFetch) {
  FetchBreaks breaks;
  Continuity continuity(breaks);
  continuity.begin();
  breaks.add();
  continuity.note_arrival();
  continuity.before_drain();
  EXPECT_TRUE(continuity.holds_for(1));
  continuity.settle();
  EXPECT_TRUE(continuity.holds_for(1));
  EXPECT_FALSE(continuity.holds_for(2));

  breaks.add();
  continuity.note_arrival();
  continuity.before_drain();
  EXPECT_FALSE(continuity.holds_for(1));
}

TEST(KafkaContinuity, LetsASlowJobAdvanceAmidBreaks) {
  FetchBreaks breaks;
  Continuity continuity(breaks);
  continuity.begin();
  continuity.note_arrival();
  breaks.add();
  continuity.before_drain();
  EXPECT_TRUE(continuity.holds_for(1));
  continuity.settle();
  EXPECT_FALSE(continuity.holds_for(1));
}

}  // namespace
}  // namespace tidemark::kafka_test
