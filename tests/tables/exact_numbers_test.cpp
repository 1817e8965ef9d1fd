#include "cli/fixture.hpp"
#include "tables/fixture.hpp"

namespace tidemark::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::UnorderedElementsAreArray;

const Lines long_numbers{"12345678901234567.89", "-0.12345678901234567890123", "98765432109876543210.10"};

class LongNumbers : public ProgramTest {
 protected:
  LongNumbers() {
    write("in.jsonl", R"({"v":12345678901234567.89}
{"v":12345678901234567.88}
{"v":12345678901234567.890}
)");
  }

  Lines result_of(const std::string& flags) {
    return output_of("run --input in.jsonl --output-format text " + flags);
  }
};

TEST_F(LongNumbers, PassThroughWithTheirDigits) {
  EXPECT_EQ(output_of("run --input in.jsonl"), lines_of(read("in.jsonl")));
  EXPECT_THAT(output_of("run --input in.jsonl --output-format csv --select v"),
              ElementsAre("v", "12345678901234567.89", "12345678901234567.88", "12345678901234567.890"));
}

TEST_F(LongNumbers, AreGroupedComparedAndChosenByThem) {
  EXPECT_THAT(result_of("--key v --agg n=count() --select v --select n"),
              ElementsAre("12345678901234567.88\t1", "12345678901234567.89\t2"));
  EXPECT_THAT(result_of("--agg low=min(v) --agg high=max(v) --select low --select high"),
              ElementsAre("12345678901234567.88\t12345678901234567.890"));
  EXPECT_THAT(result_of("--where v<12345678901234567.89"), ElementsAre("12345678901234567.88"));
}

TEST_F(LongNumbers, StayExactInArithmetic) {
  write("in.jsonl", R"({"v":2.50000000000000000001})");
  EXPECT_THAT(result_of("--select v*2 --select floor(v) --select round(v,1)"),
              ElementsAre("5.00000000000000000002\t2\t2.5"));
  EXPECT_THAT(result_of("--agg s=sum(v) --select s"), ElementsAre("2.50000000000000000001"));
}

class ExactNumbers : public ProgramTest, public ::testing::WithParamInterface<Dbms> {
 protected:
  ExactNumbers() {
    std::string json;
    std::string csv = "v\n";
    for (const std::string& digits : long_numbers) {
      json += R"({"v":)" + digits + "}\n";
      csv += digits + '\n';
    }
    write("in.jsonl", json);
    write("in.csv", csv);
  }

  Lines stored(const std::string& flags, std::string_view input = {}) {
    output_of("run " + flags + " --table t --output " + database.uri(), input);
    return database.query("SELECT v FROM t");
  }

  TestDatabase database{GetParam()};
};
INSTANTIATE_TEST_SUITE_P(, ExactNumbers, each_dbms, name_of_dbms);

TEST_P(ExactNumbers, ReachAColumnThatWasMadeForThem) {
  database.query("CREATE TABLE t (v numeric)");
  for (const char* flags : {"--input in.jsonl", "--input in.csv", "--input in.csv --select v=number(v)",
                            "--input in.jsonl --state state"})
    EXPECT_THAT(stored(std::string("--write replace ") + flags), UnorderedElementsAreArray(long_numbers))
        << flags;
}

TEST_P(ExactNumbers, GetAColumnThatHoldsThem) {
  EXPECT_THAT(stored("--input in.jsonl"), UnorderedElementsAreArray(long_numbers));
}

TEST_P(ExactNumbers, AreNotRoundedByAColumnThatBeganWithReals) {
  stored("--input -", R"({"v":0.5})");
  EXPECT_THAT(stored("--input -", R"({"v":9007199254740993})"), ElementsAre("0.5", "9007199254740993"));
  EXPECT_THAT(stored("--input -", R"({"v":12345678901234567.89})"),
              ElementsAre("0.5", "12345678901234567.89", "9007199254740993"));
}

TEST_P(ExactNumbers, AreKeysByTheirValue) {
  EXPECT_THAT(stored("--input - --output-key v", R"({"v":12345678901234567.890}
{"v":12345678901234567.88}
{"v":1234567890123456789e-2})"),
              ElementsAre("12345678901234567.88", "12345678901234567.89"));
}

TEST_P(ExactNumbers, AreWholeOrRealWhereTheColumnSaysSo) {
  EXPECT_THAT(stored("--input - --column-type v=integer", R"({"v":9007199254740993.0})"),
              ElementsAre("9007199254740993"));
  database.query("DROP TABLE t");
  EXPECT_THAT(stored("--input - --column-type v=real", R"({"v":0.50000000000000000001})"),
              ElementsAre("0.5"));
}

TEST_P(ExactNumbers, ADoubleThatWasPrintedInFullStillComparesAsANumber) {
  stored("--input -", "{\"v\":0.10000000000000001}\n{\"v\":2.5}");
  EXPECT_THAT(database.query("SELECT v FROM t WHERE v > 1"), ElementsAre("2.5"));
}

}  // namespace
}  // namespace tidemark::testing
