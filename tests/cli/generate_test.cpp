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

TEST_F(GenerateVerb, WritesCsvByExtension) {
  output_of("generate --count 0 --output clicks.csv");
  EXPECT_THAT(lines_of(read("clicks.csv")), ElementsAre("userId,timestamp,click,type,page,country"));
}

TEST_F(GenerateVerb, RefusesOptionsThatMakeNoSense) {
  expect_failure(2, "generate --late 5", {"--late", "5%"});
  expect_failure(2, "generate --late-by 10m..1s", {"shorter delay first"});
  expect_failure(2, "generate --users 0", {"--users"});
  expect_failure(2, "generate --rate 0", {"rate"});
  expect_failure(2, "generate --start soon", {"--start", "2025-01-31"});
}

}  // namespace
}  // namespace tidemark::testing
