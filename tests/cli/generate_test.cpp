#include <algorithm>
#include <cstdint>

#include "cli/fixture.hpp"

namespace tidemark::testing {
namespace {

using ::testing::ElementsAre;

class GenerateVerb : public ProgramTest {
 protected:
  /// The value of one aggregate over clicks.jsonl.
  double measure(const std::string& flags) const {
    const std::string row = output_of("run --input clicks.jsonl --output-format text " + flags).at(0);
    return std::stod(row.substr(row.find_first_not_of('\t')));
  }
};

TEST_F(GenerateVerb, GivesTheseBytesOnEveryPlatform) {
  const Lines clicks = output_of("generate --count 1000 --seed 7 --late 10% --late-by 2s --arrival");
  ASSERT_EQ(clicks.size(), 1000U);
  EXPECT_EQ(clicks.front(), R"({"userId":"u1000761","timestamp":1735689600000,"click":1,"type":"view",)"
                            R"("page":"/products/9887","country":"US","arrival":1735689600000})");
  EXPECT_EQ(clicks.back(), R"({"userId":"u1000767","timestamp":1735689607851,"click":1,"type":"view",)"
                           R"("page":"/products/4698","country":"US","arrival":1735689622546})");
  EXPECT_NE(output_of("generate --count 1000 --seed 8 --late 10% --late-by 2s --arrival"), clicks);
}

TEST_F(GenerateVerb, DelaysClicksWithoutChangingThem) {
  Lines punctual = output_of("generate --count 3000");
  Lines delayed = output_of("generate --count 3000 --late 30% --late-by 5s");
  EXPECT_FALSE(delayed == punctual);
  std::ranges::sort(punctual);
  std::ranges::sort(delayed);
  EXPECT_TRUE(delayed == punctual);
}

TEST_F(GenerateVerb, KeepsToTheShareAndSizeOfDelays) {
  const std::string late = "--where arrival>timestamp --agg ";
  output_of("generate --count 40000 --late 25% --late-by 20s --arrival --output clicks.jsonl");
  EXPECT_NEAR(measure(late + "count()"), 10'000, 400);
  EXPECT_NEAR(measure(late + "mean(arrival-timestamp)"), 20'000, 800);
  EXPECT_NEAR(measure(late + "quantile(arrival-timestamp,0.95)"), 60'000, 4000);
  EXPECT_EQ(run("run --input clicks.jsonl --time arrival --window fixed:1ms --watermark-delay 0s --agg "
                "count() --max-dropped 0% --output /dev/null")
                .status,
            0);

  output_of("generate --count 5000 --late 100% --late-by 10ms..20ms --arrival --output clicks.jsonl");
  EXPECT_EQ(measure("--agg min(arrival-timestamp)"), 10);
  EXPECT_EQ(measure("--agg max(arrival-timestamp)"), 20);
}

TEST_F(GenerateVerb, HasSkewedUsersWhoComeInBursts) {
  output_of("generate --count 100000 --users 5000 --rate 1 --start 1970-01-01 --output clicks.jsonl");
  EXPECT_EQ(measure("--agg min(timestamp)"), 0);
  EXPECT_NEAR(measure("--agg max(timestamp)"), 1e8, 2e6);
  EXPECT_NEAR(measure("--agg count_distinct(userId)"), 5000, 100);
  const std::string by_user =
      "run --input clicks.jsonl --time timestamp --time-format ms --key userId --agg count() ";
  EXPECT_NEAR(static_cast<double>(output_of(by_user + "--window session:30m").size()), 10'000, 1000);
  EXPECT_FALSE(output_of(by_user + "--having count>1000").empty());
}

TEST_F(GenerateVerb, GivesTheseEventsOfATrackerOnEveryPlatform) {
  const std::string command = "generate --shape tracker --count 2000 --late 10% --arrival --seed ";
  output_of(command + "7 --output clicks.jsonl");
  EXPECT_EQ(read("clicks.jsonl").size(), 1'251'030U);
  EXPECT_EQ(lines_of(read("clicks.jsonl")).back(),
            R"j({"event":"view","messageId":"6d2e52fd-45bc-4d15-ada5-22bf97220675","timestamp":"2025-01-01)j"
            R"j(T00:00:07.851Z","anonymousId":"e451f0bd-0473-4ab1-b557-ff96af460417","properties":{"sku":")j"
            R"j(P-4698","price":8.99,"loadMs":718,"experiments":["exp-53","exp-98","exp-170"]},"context":{)j"
            R"j("ip":"10.244.132.66","country":"US","locale":"en-US","page":{"path":"/products/4698","url")j"
            R"j(:"https://shop.example/products/4698","title":"walking | The Shop","referrer":"android-app)j"
            R"j(://example.mail/"},"userAgent":"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.)j"
            R"j(36 (KHTML, like Gecko) Chrome/129.0.0.0 Safari/537.36","screen":{"width":1408,"height":880)j"
            R"j(,"density":2.25}},"receivedAt":"2025-01-01T00:07:28.680Z"})j");
  EXPECT_TRUE(output_of(command + "7") == lines_of(read("clicks.jsonl")));
  EXPECT_FALSE(output_of(command + "8") == lines_of(read("clicks.jsonl")));
}

TEST_F(GenerateVerb, ATrackerSendsTheSameClicks) {
  const std::string generate = "generate --count 3000 --late 30% --arrival --output clicks.jsonl";
  const std::string list = "run --input clicks.jsonl --output-format text --time timestamp --select _time ";
  output_of(generate);
  const Lines flat = output_of(list + "--select type --select page --select country");
  output_of(generate + " --shape tracker");
  EXPECT_TRUE(output_of(list + "--select event --select context.page.path --select context.country") == flat);
}

TEST_F(GenerateVerb, ATrackersEventsAreIrregular) {
  output_of("generate --shape tracker --count 20000 --users 5000 --output clicks.jsonl");
  EXPECT_NEAR(static_cast<double>(read("clicks.jsonl").size()) / 20'000, 600, 30);
  EXPECT_EQ(measure("--agg count_distinct(messageId)"), 20'000);
  EXPECT_NEAR(measure("--agg count(userId)"), 8000, 1500);
  EXPECT_NEAR(measure("--where {context.userAgent ilike '%bot%'} --agg count()"), 1200, 500);
  EXPECT_GT(measure("--agg max(length(properties.feedback))"), 1000);
  for (const auto* sign : {R"(\")", R"(\\)", R"(\n)", R"(\u000b)", "🎁", "+05:30", R"("userId":null)", "[]",
                           "?q=", "%C3%A9", ".99,", R"({"anonymousId")"})
    EXPECT_NE(read("clicks.jsonl").find(sign), std::string::npos) << sign;
}

TEST_F(GenerateVerb, WritesCsvByExtension) {
  output_of("generate --count 0 --output clicks.csv");
  EXPECT_THAT(lines_of(read("clicks.csv")), ElementsAre("userId,timestamp,click,type,page,country"));
}

TEST_F(GenerateVerb, RefusesOptionsThatMakeNoSense) {
  expect_failure(2, "generate --late 5", {"--late", "5%"});
  expect_failure(2, "generate --late-by 10m..1s", {"shorter delay first"});
  expect_failure(2, "generate --shape round", {"--shape", "tracker"});
  expect_failure(2, "generate --shape tracker --output clicks.csv", {"nested", ".jsonl"});
  expect_failure(2, "generate --users 0", {"--users"});
  expect_failure(2, "generate --rate 0", {"rate"});
  expect_failure(2, "generate --start soon", {"--start", "2025-01-31"});
}

}  // namespace
}  // namespace tidemark::testing
