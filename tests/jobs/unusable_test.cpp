#include "jobs/job_test.hpp"

namespace tidemark::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Unusable : public JobTest {
 protected:
  void write_branches(const std::string& other) const {
    write("in.jsonl", "{\"id\":1,\"price\":2}\n{\"id\":2,\"price\":\"free\"}\n{\"id\":3,\"price\":4}\n");
    write("job.yaml", R"(
sources: {in: {input: in.jsonl, bad-output: bad.jsonl}}
steps:
  total: {from: in, agg: sum(price), select: sum_price}
  other: {from: in, )" + other +
                          R"(}
sinks: {total: {from: total}, other: {from: other, output: other.csv}}
run: {summary: summary.json})");
  }
};

TEST_F(Unusable, AValueIsLostOnlyToTheStepThatCannotUseIt) {
  write_branches("");
  const Outcome outcome = run("run job.yaml");
  EXPECT_EQ(outcome.out, "{\"sum_price\":6}\n");
  EXPECT_THAT(outcome.err, HasSubstr("DROPPED 1 of 3"));
  EXPECT_EQ(read("other.csv"), "id,price\n1,2\n2,free\n3,4\n");
  EXPECT_THAT(lines_of(read("bad.jsonl")),
              ElementsAre(AllOf(HasSubstr(R"("file":"in.jsonl","line":2,)"), HasSubstr("step 'total.from'"),
                                HasSubstr(R"({\"id\":2,\"price\":\"free\"})"))));
  EXPECT_THAT(read("summary.json"),
              HasSubstr(R"({"name":"total.from","in":3,"accepted":2,"filtered":0,"late":0,"bad":1)"));
  expect_failure(failed, "run job.yaml --max-dropped 10%", {"total.from", "1 bad"});
  expect_failure(failed, "run job.yaml --set sources.in.on-bad=stop", {"in.jsonl, line 2", "free"});
}

TEST_F(Unusable, ARecordThatTheOtherStepFiltersIsStillKeptAsBad) {
  write_branches("where: id = 1, select: id");
  output_of("run job.yaml");
  EXPECT_EQ(read("other.csv"), "id\n1\n");
  EXPECT_THAT(lines_of(read("bad.jsonl")), ElementsAre(HasSubstr(R"("line":2,)")));
}

TEST_F(Unusable, ARecordThatNoStepCanUseIsBadOnce) {
  write_branches(R"yaml(explode: "n=split(price * 2, ',')", select: n)yaml");
  EXPECT_THAT(run("run job.yaml").err, HasSubstr("2 accepted, 0 filtered, 0 late, 1 bad"));
  EXPECT_EQ(read("other.csv"), "n\n4\n8\n");
  EXPECT_THAT(lines_of(read("bad.jsonl")), ElementsAre(HasSubstr(R"("line":2,)")));
}

TEST_F(Unusable, AResultThatCannotBeTestedOrRankedIsSkippedLikeARecord) {
  write("in.csv", "k,v\na,3\nb,3.1-beta\nc,5\n");
  const std::string job = "run --input in.csv --output-format csv --key k --agg m=max(v) --select k ";
  EXPECT_THAT(output_of(job + "--having m>4 --on-bad skip"), ElementsAre("k", "c"));
  EXPECT_THAT(output_of(job + "--top 5 --by m --bad-output bad.jsonl"), ElementsAre("k", "c", "a"));
  EXPECT_THAT(lines_of(read("bad.jsonl")), ElementsAre(HasSubstr("3.1-beta")));
  expect_failure(failed, job + "--having m>4", {"step 'results'", "3.1-beta"});
}

}  // namespace
}  // namespace tidemark::testing
