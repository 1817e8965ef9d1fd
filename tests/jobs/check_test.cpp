#include "jobs/job_test.hpp"

namespace tidemark::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Check : public JobTest {
 protected:
  Lines mistakes(const std::string& flags = "") const {
    const Lines before = files();
    const Outcome outcome = run("check job.yaml " + flags);
    EXPECT_EQ(outcome.status, wrong_usage) << outcome.err;
    const Outcome running = run("run job.yaml " + flags);
    EXPECT_EQ(running.status, wrong_usage);
    EXPECT_EQ(running.err, outcome.err);
    EXPECT_EQ(files(), before);
    return lines_of(outcome.err);
  }

  static auto at(const std::string& place, const std::string& words) {
    return AllOf(HasSubstr("job.yaml:" + place + ": "), HasSubstr(words));
  }
};

TEST_F(Check, ReportsAllMistakesInOrderWithTheirPlaces) {
  write("in.csv", "user,t,price\na,1,2\n");
  write("job.yaml", R"(sources:
  clicks: {input: in.csv, time: t, time-format: s, watermark-delay: 1s}
  views: {input: absent.csv, key: user}
steps:
  visits:
    from: clicks
    key: usr
    widow: session:30m
    lateness: 5
    agg:
      n: count()
      total: summ(price)
  hourly:
    from: visits
    where: totl > 1
    select: [n, total, n +]
  late:
    from: clicks
    window: fixed:1m
    lateness: 1m
    agg: count()
sinks:
  table: {from: hourley, output: in.csv}
)");
  EXPECT_THAT(mistakes(),
              ElementsAre(at("3:18", "absent.csv"), at("3:30", "it belongs in a step"),
                          at("7:10", "did you mean \"user\""), at("8:5", "did you mean \"window\""),
                          at("9:15", "steps.visits.lateness: `5` is not a duration"),
                          at("12:14", "did you mean \"sum\""), at("15:12", "did you mean \"total\""),
                          at("16:24", "`n +`, column 4"), at("17:3", "state the mode"),
                          at("23:17", "did you mean \"hourly\""), at("23:34", "would overwrite the input")));
}

TEST_F(Check, OneMistakeIsReportedOnce) {
  write("table.csv", "k,name\na,b\n");
  for (const auto& [steps, remedy] : std::initializer_list<std::pair<std::string, std::string>>{
           {"{out: {from: a}, a: {from: out}}", "in a circle: out, a"},
           {"{out: {from: [in, in]}}", "given twice"},
           {"{out: {agg: count()}}", "from: NAME"},
           {"{out: {from: in, from: in}}", "given twice"},
           {"{out: {from: in}, in: {from: out}}", "a source has this name"},
           {"{out: {from: in}, a.b: {from: in}}", "a dot"},
           {"{out: [from, in]}", "expected keys"},
           {"{out: {from: in, where: [a, b]}}", "expected EXPRESSION"},
           {"{out: {from: in, where: }}", "give it a value"},
           {"{out: {from: in, derive: t + 1}}", "needs a name"},
           {"{out: {from: in, derive: {total: t + }, select: total}}", "column 4"},
           {"{out: {from: in, derive: total=t, select: totl}}", "did you mean \"total\""},
           {"{out: {from: in, select: [t, t=k]}}", "two columns"},
           {"{out: {from: in, dedupe: k}}", "`dedupe-within`"},
           {"{out: {from: in, window: 'fixed:1m', lateness: 1m, mode: retract, agg: count()}}", "retracting"},
           {"{out: {from: in, where: 'k = ${TIDEMARK_UNSET}'}}", "TIDEMARK_UNSET is not set"},
           {"{out: {from: in, where: 'k = ${1}'}}", "${NAME}"},
           {"{out: {from: in, lookup: {input: absent.csv, on: k}, select: name}}", "absent.csv"},
           {"{out: {from: in, lookup: {input: table.csv, on: k = kk}, select: name}}", "\"kk\""},
           {"{out: {from: in, lookup: {input: table.csv, on: k}, select: nmae}}", "did you mean \"name\""},
           {"{a: {from: in}, out: {join: {left: in, right: a, on: k}}}", "within: [0s, 10m]"},
           {"{a: {from: in}, out: {join: {left: in, right: a, on: k, within: [1s, 0s]}}}", "steps.out.join"},
           {"{a: {from: in}, out: {join: {left: in, right: a, on: k, within: [0s, 1s]}, select: t}}",
            "in.t or a.t"},
           {"{out: {join: {left: in, right: in, on: k, within: [0s, 1s]}}}", "with itself"},
           {"{out: {join: {left: in, right: inn, on: k, within: [0s, 1s]}, select: inn.t}}",
            "did you mean \"in\""},
           {"{out: {from: in}", "not YAML"},
           {"&loop {out: *loop}", "too much"}}) {
    write_job("k,t\na,1\n", "  " + steps);
    EXPECT_THAT(mistakes(), ElementsAre(AllOf(HasSubstr("job.yaml:"), HasSubstr(remedy)))) << steps;
  }
}

TEST_F(Check, AcceptsARightJobAndTouchesNothing) {
  write_job("k,t\na,1\n", "  out: {from: in, late-output: late.csv}\n  idle: {from: in}");
  const Lines before = files();
  const Outcome outcome = run("check job.yaml --set run.state=s --set sinks.out.output=out.csv");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out,
            "a run would start afresh, since the state directory s has no checkpoint\n"
            "ok: 1 source, 2 steps, 1 sink\n");
  EXPECT_THAT(lines_of(outcome.err), ElementsAre(at("5:3", "no step or sink reads this")));
  EXPECT_EQ(files(), before);
}

TEST_F(Check, ARareFieldIsNoMistake) {
  std::string records;
  for (int i = 0; i < 500; ++i) records += "{\"k\":1}\n";
  write("in.jsonl", records + "{\"rare\":2}\n");
  write("job.yaml",
        "{sources: {in: {input: in.jsonl}}, steps: {s: {from: in, agg: sum(rare)}}, sinks: {o: {from: s}}}");
  EXPECT_EQ(run("check job.yaml").err, "");
  EXPECT_THAT(mistakes("--set steps.s.agg=sum(rear)"),
              ElementsAre(AllOf(HasSubstr("--set: steps.s.agg"), HasSubstr("rear"))));
}

TEST_F(Check, NoMessageRepeatsASecret) {
  for (const std::string settings : {"run: {kafka-option: [hunter2]}", "run: {kafka-option: a=b,hunter2}",
                                     "run: {kafka-option: {sasl.password: hunter2}, threads: 0}"}) {
    write_job("k,t\na,1\n", "  out: {from: in}\n" + settings);
    EXPECT_THAT(mistakes(), ElementsAre(Not(HasSubstr("hunter2")))) << settings;
  }
  EXPECT_THAT(mistakes("--set hunter2"), ElementsAre(Not(HasSubstr("hunter2"))));
}

class Settings : public JobTest {};

TEST_F(Settings, VariablesAreTextWithinOneValue) {
  EXPECT_THAT(rows_of("t\n1\n", R"(
  out:
    from: ${TIDEMARK_UNSET:-in}
    select:
      a: "'${TIDEMARK_UNSET:-x: [y}${TIDEMARK_UNSET:-}'"
      b: "'$${PATH} $5'"
      c: "'${PATH:-none}' like '%/%'")"),
              ElementsAre("x: [y,${PATH} $5,true"));
}

TEST_F(Settings, SetOverridesAddsAndRemovesKeys) {
  write_job("k,t\na,1\nb,2\n", "  out: {from: in, where: t = 1, select: {x: k}}");
  EXPECT_THAT(rows("--set {steps.out.where=k = 'b'} --set steps.out.select.y=t*2"), ElementsAre("b,4"));
  EXPECT_THAT(rows("--set steps.out.where= --set steps.out.select=[t,k]"), ElementsAre("1,a", "2,b"));
  expect_failure(wrong_usage, "run job.yaml --set steps.out.wher=1",
                 {"--set: steps.out", "did you mean \"where\""});
  expect_failure(wrong_usage, "run job.yaml --key k", {"--set SECTION.NAME.key=VALUE"});
  expect_failure(wrong_usage, "run --input in.csv --set a=b", {"job file"});
  expect_failure(wrong_usage, "run absent.yaml", {"cannot read absent.yaml"});
}

TEST_F(Settings, AMisspeltPartGetsTheNearestNameAndNothingElse) {
  write_job("k,t\na,1\n", "  out: {from: in, where: t = 1}");
  for (const std::string setting : {"steps.otu.where=t>1", "steps.otu.where=", "sinks.otu.output=-"}) {
    const Outcome outcome = run("run job.yaml --set " + setting);
    EXPECT_EQ(outcome.status, wrong_usage);
    EXPECT_THAT(lines_of(outcome.err),
                ElementsAre(AllOf(HasSubstr("otu"), HasSubstr("did you mean \"out\""))));
  }
}

TEST_F(Settings, TheExtensionOfAJobFileMayBeInCapitals) {
  write_job("k,t\na,1\n", "  out: {from: in, select: k}");
  write("JOB.YAML", read("job.yaml"));
  EXPECT_THAT(output_of("run JOB.YAML"), ElementsAre("k", "a"));
}

TEST_F(Settings, FlagsOverrideTheKeysOfTheRun) {
  write_job("t\n1\n", "  out: {from: in}\nrun: {summary: a.json, drain: false}");
  output_of("run --summary b.json job.yaml");
  EXPECT_THAT(files(), ElementsAre("b.json", "in.csv", "job.yaml"));
  output_of("run job.yaml");
  EXPECT_THAT(read("a.json"), HasSubstr(R"({"name":"out.write","in":1,)"));
}

TEST_F(Settings, KeysCanBeSharedThroughAnAnchor) {
  EXPECT_THAT(rows_of("t\n1\n2\n", R"(
  a: &common {from: in, where: t = 1, select: t}
  b: {<<: *common, where: t = 2}
  out: {from: [a, b]})"),
              ElementsAre("1", "2"));
}

TEST_F(Settings, TheCommittedSchemaIsMadeFromTheDeclaredOptions) {
  EXPECT_TRUE(run("schema").out == read_file(TIDEMARK_SOURCE "/docs/job.schema.json"))
      << "run: tidemark schema > docs/job.schema.json";
}

}  // namespace
}  // namespace tidemark::testing
