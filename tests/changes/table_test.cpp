#include <chrono>
#include <string>

#include "../io/support.hpp"
#include "tidemark/changes.hpp"
#include "tidemark/sources/changes.hpp"
#include "tidemark/testing/capture.hpp"
#include "tidemark/testing/script.hpp"

namespace tidemark::table_test {

struct User {
  std::int64_t id = 0;
  std::string country;
};
BOOST_DESCRIBE_STRUCT(User, (), (id, country))

namespace {

using namespace std::chrono_literals;
using testing::at;
using testing::capture;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Score = Change<std::string, int>;
using Scores = testing::Script<Score>;

Score put(std::string key, int score) { return {.key = std::move(key), .row = score}; }
Score removal(std::string key) { return {.kind = ChangeKind::remove, .key = std::move(key)}; }

/// Such as `-7@3s` for a retraction of 7 at that time.
std::vector<std::string> shown(const std::vector<testing::Captured<int>>& rows) {
  std::vector<std::string> lines;
  lines.reserve(rows.size());
  for (const auto& [value, stamp, step] : rows) {
    std::string& line = lines.emplace_back(stamp.retraction ? "-" : "+");
    line.append(std::to_string(value)).append("@").append(to_string(stamp.time.time_since_epoch()));
  }
  return lines;
}

std::vector<std::string> table_of(const Scores& script) {
  Pipeline pipeline;
  const auto rows = capture(to_table(pipeline.read(script.source())));
  pipeline.run();
  return shown(*rows);
}

TEST(Table, RetractsAtTheTimeOfTheChange) {
  EXPECT_THAT(table_of(Scores{}.add(put("a", 1), at(1s)).add(put("a", 2), at(5s)).add(removal("a"), at(9s))),
              ElementsAre("+1@1s", "-1@5s", "+2@5s", "-2@9s"));
}

TEST(Table, TakesLateChangesAndNeverGoesBackInTime) {
  Scores script;
  script.add(put("a", 1), at(50s)).advance_watermark(at(10min));
  script.add(removal("a"), at(20s)).add(put("a", 2), at(10s)).add(put("b", 3), at(1s));
  EXPECT_THAT(table_of(script), ElementsAre("+1@50s", "-1@50s", "+2@50s", "+3@1s"));
}

TEST(Table, DatesANewKeyByItsOwnRowHoweverOld) {
  Scores script;
  script.add(put("a", 1), at(1min)).add(removal("a"), at(30min));
  script.advance_watermark(at(3h)).add(put("b", 2), at(2min));
  EXPECT_THAT(table_of(script), ElementsAre("+1@1m", "-1@30m", "+2@2m"));
}

TEST(Table, TruncatesInTheOrderOfKeysOnAnyThreads) {
  Scores script;
  script.add(put("c", 3), at(1s)).add(put("a", 1), at(2s)).add(put("b", 2), at(9s));
  script.add({.kind = ChangeKind::truncate}, at(5s)).add(put("a", 4), at(6s));
  for (const std::size_t threads : {1U, 4U}) {
    Pipeline pipeline;
    const auto rows = capture(to_table(pipeline.read(script.source())));
    pipeline.run({.threads = threads});
    EXPECT_THAT(shown(*rows), ElementsAre("+3@1s", "+1@2s", "+2@9s", "-1@5s", "-2@9s", "-3@5s", "+4@6s"));
  }
}

TEST(Table, MergesAChangeWithItsRow) {
  Pipeline pipeline;
  const Scores script = Scores{}.add(put("a", 1), at(1s)).add(put("a", 0), at(2s)).add(put("a", 5), at(3s));
  const auto add = [](std::optional<int> old, int more) { return old.value_or(0) + more; };
  const auto rows = capture(to_table(pipeline.read(script.source()), add));
  EXPECT_EQ(pipeline.run().filtered, 1U);
  EXPECT_THAT(shown(*rows), ElementsAre("+1@1s", "-1@3s", "+6@3s"));
}

TEST(Table, FeedsACombinerThatCannotSubtract) {
  Pipeline pipeline;
  const Scores script = Scores{}.add(put("a", 9), at(1s)).add(put("b", 4), at(2s)).add(put("a", 2), at(3s));
  const auto groups = capture(to_table(pipeline.read(script.source())).group());
  pipeline.run();
  ASSERT_EQ(groups->size(), 1U);
  EXPECT_THAT(groups->front().value, ElementsAre(4, 2));
}

TEST(Table, HasNoWindows) {
  Pipeline pipeline;
  const Stream<int> rows = to_table(pipeline.read(Scores{}.source()));
  EXPECT_THAT([&] { static_cast<void>(rows.window(fixed(1min))); },
              ThrowsMessage<InvalidPipeline>(HasSubstr("a table cannot be put in the windows")));
}

class ReadTable : public io_test::WithFiles {};

TEST_F(ReadTable, CountsDebeziumsRowsAsStructs) {
  const std::string file = put("users.jsonl", R"({"op":"r","after":{"id":1,"country":"AT"}}
{"op":"c","after":{"id":2,"country":"AT"}}
{"op":"c","after":{"id":3,"country":"DE"}}
{"op":"c","after":{"id":4}}
{"op":"u","after":{"id":1,"country":"FR"}}
{"op":"d","before":{"id":3}}
)");
  Pipeline pipeline;
  const auto users = read_table<User>(pipeline, file_changes({file}), {ChangeFormat::debezium, {"id"}});
  const auto counts = capture(users.rows.key_by(&User::country).combine(count()));
  const auto bad = capture(users.changes.bad());
  pipeline.run();
  ASSERT_EQ(counts->size(), 2U);
  EXPECT_EQ(counts->front().value, (Keyed<std::string, std::int64_t>{"AT", 1}));
  EXPECT_EQ(counts->back().value, (Keyed<std::string, std::int64_t>{"FR", 1}));
  ASSERT_EQ(bad->size(), 1U);
  EXPECT_EQ(bad->front().value.place.number, 4);
}

TEST_F(ReadTable, AsksForTheKeyOfFilesInItsOwnTerms) {
  Pipeline pipeline;
  EXPECT_THAT([&] { static_cast<void>(read_table<User>(pipeline, file_changes({put("a.jsonl", "")}), {})); },
              ThrowsMessage<InvalidPipeline>(HasSubstr("ChangeOptions::primary_key")));
}

}  // namespace
}  // namespace tidemark::table_test
