#include <csignal>
#include <filesystem>
#include <fstream>

#include "jobs/job_test.hpp"
#include "tables/database.hpp"

namespace tidemark::testing {
namespace {

namespace fs = std::filesystem;

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string bounds = "floor(seconds(window_start)), floor(seconds(window_end))";

class Chain : public JobTest {};

TEST_F(Chain, EarlyOnTimeAndLatePanesNeedOnlyKeys) {
  EXPECT_THAT(rows_of("t\n1\n2\n3\n12\n4\n", R"(
  out:
    from: in
    window: fixed:10s
    lateness: 10s
    trigger: watermark(early=count(2), late=count(1))
    mode: accumulating
    agg: count()
    select: [)" + bounds + ", count, timing, pane]"),
              ElementsAre("0,10,2,early,0", "0,10,3,on_time,1", "0,10,4,late,2", "10,20,1,on_time,0"));
}

TEST_F(Chain, MergedSessionsLeaveNoStaleRowInTheNextStep) {
  EXPECT_THAT(rows_of("k,t\na,0\na,15\nb,30\na,8\n", R"(
  sessions: {from: in, key: k, window: "session:10s", lateness: 1m, mode: retracting, agg: count()}
  out: {from: sessions, where: k = 'a', select: [)" + bounds +
                                                         ", count]}"),
              ElementsAre("0,10,1,false", "15,25,1,false", "0,10,1,true", "15,25,1,true", "0,25,3,false"));
}

TEST_F(Chain, APaneIsNotCountedTwice) {
  EXPECT_THAT(rows_of("k,t\na,1\na,2\n", R"(
  counts: {from: in, key: k, window: "fixed:10s", trigger: repeat(count(1)), mode: retracting, agg: count()}
  out: {from: counts, trigger: default, agg: sum(count), select: sum_count})"),
              ElementsAre("2,false"));
  expect_failure(wrong_usage, "run job.yaml --set steps.counts.mode=accumulating", {"counted twice"});
}

TEST_F(Chain, ResultsAreNeverLateForTheNextStep) {
  EXPECT_THAT(rows_of("t\n1\n11\n55\n61\n", R"(
  tens: {from: in, window: "fixed:10s", agg: count()}
  out: {from: tens, window: "fixed:1m", agg: [n=sum(count), last=max(_time)], select: [n, seconds(last)]})"),
              ElementsAre("3,59.999", "1,69.999"));
}

TEST_F(Chain, RegroupingKeepsSessionsApart) {
  EXPECT_THAT(rows_of("k,product,t\na,x,0\nb,x,1\n", R"(
  sessions: {from: in, key: k, window: "session:15s", agg: product=first(product)}
  out: {from: sessions, key: product, agg: count(), select: [)" +
                                                         bounds + ", count]}"),
              ElementsAre("0,15,1", "1,16,1"));
}

TEST_F(Chain, AStepInheritsTheWindowsOfRecordsThatPassedThrough) {
  EXPECT_THAT(rows_of("k,t\na,1\na,6\n", R"(
  windowed: {from: in, window: "sliding:10s/5s", derive: twice=t * 2}
  out: {from: windowed, agg: sum(twice), select: [floor(seconds(window_end)), sum_twice]})"),
              ElementsAre("5,2", "10,14", "15,12"));
}

TEST_F(Chain, AStepCanRankTheResultsOfAnother) {
  write_job("k,t\nb,1\na,2\nc,3\nc,4\na,12\nb,5\nb,6\n", R"(
  counts: {from: in, key: k, window: "fixed:10s", lateness: 1m, mode: retracting, agg: count()}
  out: {from: counts, top: 2, by: count})");
  const Lines in_two_steps = rows();
  EXPECT_THAT(in_two_steps, ::testing::Contains(AllOf(HasSubstr("b,"), HasSubstr(",3,1,late,"))));
  EXPECT_EQ(
      rows("--set steps.out.top= --set steps.out.by= --set steps.counts.top=2 --set steps.counts.by=count"),
      in_two_steps);
  expect_failure(wrong_usage, "check job.yaml --set steps.out.from=in", {"`top` ranks aggregates"});
}

TEST_F(Chain, StepsThatShareASourceFilterOnlyForThemselves) {
  EXPECT_THAT(rows_of("k,t\na b,1\nb,2\nc,3\n", R"yaml(
  small: {from: in, where: t < 3, agg: sum(t)}
  words: {from: in, where: t <> 2, explode: "w=split(k, ' ')", agg: count()}
  all: {from: in, agg: max(t)}
  out: {from: [small, words, all], select: [sum_t, count, max_t]})yaml"),
              ::testing::UnorderedElementsAre("3,,", ",3,", ",,3"));
}

TEST_F(Chain, ARowThatALaterStepCannotUseFailsTheRunOrGoesWithTheBadRecords) {
  write_job("k,v,t\na,1,1\nb,many,2\n", R"(
  firsts: {from: in, key: k, agg: v=first(v)}
  out: {from: firsts, agg: sum(v), select: sum_v})");
  expect_failure(failed, "run job.yaml", {"step 'out.from'", "many"});
  const std::string skipping = "run job.yaml --set sources.in.bad-output=bad.jsonl";
  const Outcome outcome = run(skipping);
  EXPECT_EQ(outcome.out, "sum_v\n1\n");
  EXPECT_THAT(outcome.err, HasSubstr("DROPPED 1 of 2"));
  EXPECT_THAT(lines_of(read("bad.jsonl")), ElementsAre(AllOf(HasSubstr("out.from"), HasSubstr("many"))));
  expect_failure(failed, skipping + " --max-dropped 10%", {"1 bad"});
}

TEST_F(Chain, EachStepKeepsItsOwnLateRecords) {
  write_job("t\n1\n12\n2\n16\n3\n", R"(
  tens: {from: in, window: "fixed:10s", lateness: 5s, mode: accumulating, agg: count(), late-output: tens.csv}
  copy: {from: in}
  out: {from: copy, window: "fixed:10s", agg: count(), select: count, late-output: out.csv})");
  const Outcome outcome = run("run job.yaml --set sinks.more.from=tens --set sinks.more.output=/dev/null");
  EXPECT_EQ(outcome.out, "count\n1\n2\n");
  EXPECT_THAT(outcome.err, HasSubstr("step 'out' dropped 2 rows as late"));
  EXPECT_EQ(read("tens.csv"), "t,_file,_line,_watermark\n3,in.csv,6,1970-01-01T00:00:16.000Z\n");
  EXPECT_THAT(lines_of(read("out.csv")),
              ElementsAre("t,_time,_watermark", "2,1970-01-01T00:00:02.000Z,1970-01-01T00:00:12.000Z",
                          "3,1970-01-01T00:00:03.000Z,1970-01-01T00:00:16.000Z"));
}

class Pair : public JobTest {
 protected:
  /// With a second source, `other`.
  Lines rows_with(std::string_view records, std::string_view others, const std::string& steps,
                  const std::string& flags = "") const {
    write_job(records, steps);
    write("other.jsonl", others);
    std::string job = read("job.yaml");
    job.insert(job.find("in:"),
               "other: {input: other.jsonl, time: at, time-format: s, watermark-delay: 0s}, ");
    write("job.yaml", job);
    return rows(flags);
  }
};

const std::string lefts = "id,t\n1,10\n2,10\n,10\n3,10\n";
const std::string rights = R"({"ref":3,"at":7,"v":"early"}
{"ref":1,"at":8,"v":"a"}
{"ref":null,"at":11,"v":"null"}
{"ref":1.0,"at":15,"v":"b"}
{"ref":2,"at":16,"v":"over"}
)";

TEST_F(Pair, AUnionTakesEachFieldFromWhicheverSideHasIt) {
  EXPECT_THAT(rows_with("id,t\n1,1\n2,12\n", "{\"at\":2,\"id\":\"1\",\"a\":{\"n\":5}}\n", R"(
  out: {from: [in, other], key: id, window: "fixed:10s", agg: [count(), sum(a.n)], select: [id, count, sum_a.n]})"),
              ElementsAre("1,2,5", "2,1,"));
}

TEST_F(Pair, AUnionOfDifferentWindowsNeedsANewOne) {
  EXPECT_THAT(rows_with("t\n1\n", "{\"at\":2}\n{\"at\":7}\n", R"(
  tens: {from: in, window: "fixed:10s", agg: count()}
  fives: {from: other, window: "fixed:5s", agg: count()}
  out: {from: [tens, fives], window: "fixed:1m", agg: sum(count), select: sum_count})"),
              ElementsAre("3"));
  expect_failure(wrong_usage, "check job.yaml --set steps.out.window=", {"steps.out", "the same windows"});
}

TEST_F(Pair, AJoinPairsEqualKeysWithinItsInterval) {
  EXPECT_THAT(rows_with(lefts, rights, R"(
  out:
    join: {left: in, right: other, on: id = ref, within: [-2s, 5s]}
    select: [in.id, other.v, floor(seconds(_time))])"),
              ElementsAre("1,a,10", "1,b,15"));
  EXPECT_THAT(rows("--set steps.out.join.type=left"),
              ::testing::UnorderedElementsAre("1,a,10", "1,b,15", "2,,15", ",,15", "3,,15"));
  EXPECT_EQ(output_of("run job.yaml --set steps.out.select= --set sinks.out.output-format=jsonl").at(0),
            R"({"in.id":"1","in.t":"10","other.ref":1,"other.at":8,"other.v":"a"})");
}

TEST_F(Pair, AJoinKeepsWhatComesTooLate) {
  EXPECT_THAT(rows_with("id,t\n1,10\n2,50\n1,11\n", "{\"id\":1,\"at\":12}\n{\"id\":9,\"at\":40}\n", R"(
  out:
    join: {left: in, right: other, on: id, within: [0s, 5s]}
    key: id
    agg: count()
    select: [id, count]
    late-output: late.jsonl)"),
              ElementsAre("1,1"));
  EXPECT_THAT(lines_of(read("late.jsonl")), ElementsAre(HasSubstr(R"({"id":"1","t":"11","_from":"in",)")));
  EXPECT_THAT(rows("--set steps.out.lateness=1m"), ElementsAre("1,2"));
}

class Shaping : public JobTest {};

TEST_F(Shaping, ALookupAddsTheColumnsOfTheRowWithTheKey) {
  write("codes.csv", "code;size;name\nat;1;Austria\nat;2;Big Austria\n;1;Nowhere\n");
  write("names.jsonl", "{\"name\":\"Austria\"}\n{\"name\":\"Big Austria\",\"city\":{\"zip\":1010}}\n");
  EXPECT_THAT(rows_of("c,size,t\nAT,1.0,1\nAT,2,2\nXX,1,3\n,1,4\n", R"(
  out:
    from: in
    lookup:
      - {input: codes.csv, on: [lower(c) = code, size], prefix: land_}
      - {input: names.jsonl, on: land_name = name}
    select: [t, land_name, city.zip])"),
              ElementsAre("1,Austria,", "2,Big Austria,1010", "3,,", "4,,"));
  write("codes.csv", "code,size,name\nat,1,a\nat,1.0,b\n");
  expect_failure(wrong_usage, "run job.yaml", {"job.yaml:8:9", "codes.csv, line 3", "the same code, size"});
}

TEST_F(Shaping, ExplodeDeriveAndWhereComeInThatOrder) {
  write("in.jsonl", R"({"o":1,"items":[{"sku":"a","n":2,"tags":["x","y"]},{"sku":"b","n":0,"tags":["x"]}]}
{"o":2,"items":[]}
{"o":3,"items":null}
{"o":4,"items":[{"sku":"a","n":3,"tags":["x"]}]}
)");
  const std::string job =
      "run --input in.jsonl --output-format csv --explode item=items --explode tag=item.tags --derive "
      "ten=o*10 "
      "--derive n=item.n*ten --where n>0 ";
  EXPECT_THAT(output_of(job + "--select o --select tag --select n"),
              ElementsAre("o,tag,n", "1,x,20", "1,y,20", "4,x,120"));
  EXPECT_THAT(output_of(job + "--key item.sku --key tag --agg sum(n) --select tag --select total=sum_n"),
              ElementsAre("tag,total", "x,140", "y,20"));
  EXPECT_THAT(run(job + "--agg count()").err, HasSubstr("4 records: 2 accepted, 2 filtered"));
}

TEST_F(Shaping, AWrongItemMakesItsWholeRecordBad) {
  write("in.jsonl", "{\"v\":[1,2]}\n{\"v\":[4,\"many\"]}\n{\"v\":8}\n");
  const std::string job = "run --input in.jsonl --explode x=v --agg sum(x) --select sum_x";
  expect_failure(failed, job, {"in.jsonl, line 2", "many"});
  EXPECT_THAT(output_of(job + " --bad-output bad.csv"), ElementsAre(R"({"sum_x":3})"));
  EXPECT_THAT(lines_of(read("bad.csv")),
              ElementsAre(::testing::_, HasSubstr("many"), HasSubstr("needs a list")));
}

TEST_F(Shaping, ANewFieldTakesThePlaceOfOneWithItsName) {
  const std::string job = "run --input - ";
  const std::string record = R"({"a":1,"b":2,"c = d":3})";
  EXPECT_THAT(output_of(job + "--derive a=a+10 --derive d=a*2", record),
              ElementsAre(R"({"a":11,"b":2,"c = d":3,"d":22})"));
  EXPECT_THAT(output_of(job + "--select * --select a=b --select b=a", record),
              ElementsAre(R"({"a":2,"b":1,"c = d":3})"));
  EXPECT_THAT(
      output_of(job + R"(--select {"c = d"} --select a>=b --select a==1 --select {"x=y"=a=1})", record),
      ElementsAre(R"({"c = d":3,"a>=b":false,"a==1":true,"x=y":true})"));
  EXPECT_THAT(
      output_of(job + "--agg n=sum(b) --select half=n/2 --select * --select n=-n", record),
      ElementsAre(
          R"({"half":1.0,"window_start":null,"window_end":null,"n":-2,"timing":"on_time","pane":0})"));
}

TEST_F(Shaping, RecordsThatWaitForTheirSessionCanBeSelectedFrom) {
  EXPECT_THAT(rows_of("k,t\na,1\na,4\n", R"(
  out: {from: in, key: k, window: "session:10s", derive: u=t + 1, select: [u, floor(seconds(window_end))]})"),
              ElementsAre("2,14", "5,14"));
}

TEST_F(Shaping, AFieldThatNoStepUsesIsNeverDecoded) {
  write("in.jsonl", "{\"k\":\"a\",\"t\":1}\n");
  write("job.yaml", R"(
sources: {in: {input: in.jsonl}, other: {input: in.jsonl}}
steps:
  timed: {from: in, derive: n=t * 2}
  out: {join: {left: timed, right: other, on: k, within: [0s, 1s]}, select: timed.n}
sinks: {out: {from: out}})");
  output_of(
      "run job.yaml --state s --set sources.in.time=t --set sources.in.time-format=s --set "
      "sources.other.time=t --set sources.other.time-format=s");
  EXPECT_THAT(run("state s").out, HasSubstr(R"("row":"timed: n; other: ")"));
}

TEST_F(Shaping, ResultsThatComeToShareAKeyDoNotOverwriteEachOtherInATable) {
  const std::string counts = "\n  counts: {from: in, key: k, agg: n=count()}\n  out: {from: counts, ";
  const auto stored = [&](const std::string& shaping, const std::string& flags) {
    TestDatabase database(Dbms::sqlite);
    write_job("k,t\nab,1\nac,2\nac,3\n", counts + shaping + '}');
    output_of("run job.yaml --set sinks.out.output-format= --set sinks.out.table=t --set sinks.out.output=" +
              database.uri() + flags);
    return database.query("SELECT k, n FROM t");
  };
  const std::string initial = "derive: 'k=substr(k, 1, 1)'";
  const std::string upsert = " --set sinks.out.write=upsert";
  EXPECT_THAT(stored(initial, ""), ElementsAre("a|1", "a|2"));
  EXPECT_THAT(stored(initial + ", top: 2, by: n", upsert), ElementsAre("a|1", "a|2"));
  EXPECT_THAT(stored("explode: \"c=regexp_extract_all(k, '.')\", top: 3, by: n", upsert),
              ElementsAre("ab|1", "ac|2", "ac|2"));
}

TEST_F(Shaping, AnUnusableCellOfALookupIsBlamedOnItsTable) {
  write("prices.csv", "k,price\na,free\n");
  write_job("k,t\na,1\n", "  out: {from: in, lookup: {input: prices.csv, on: k}, agg: sum(price)}");
  for (const std::string flags : {"", " --set steps.out.agg=sum(price*2)"})
    expect_failure(failed, "run job.yaml" + flags, {"price (from prices.csv)", "\"free\""});
}

TEST_F(Shaping, ASinkMayNotReplaceTheTableOfAnother) {
  write("in.csv", "k\na\n");
  write("job.yaml", R"(
sources: {in: {input: in.csv}}
sinks:
  a: {from: in, output: "sqlite://out.db", table: t}
  b: {from: in, output: "sqlite://./out.db", table: T, write: replace})");
  expect_failure(wrong_usage, "check job.yaml", {"job.yaml:5:", "the sink a has this table too"});
  output_of("check job.yaml --set sinks.b.table=u");
  output_of("check job.yaml --set sinks.b.write=append");
}

using Drawing = JobTest;

TEST_F(Drawing, EachConditionStandsInTheStepThatTestsIt) {
  write_job("k,t\na,1\n", R"(
  few: {from: in, where: t = 1, select: t}
  more: {from: in, where: t = 2, select: t}
  out: {from: [few, more], where: t = 3, agg: n=count(), having: n = 4})");
  const std::string of_file = run("graph job.yaml").out;
  for (const char* label : {"few.where<br>where t = 1", "more.where<br>where t = 2",
                            "out.from<br>where t = 3", "out.results<br>having n = 4"})
    EXPECT_THAT(of_file, HasSubstr(label));
  EXPECT_THAT(run("graph --input in.csv --where {t = 1}").out, HasSubstr("read<br>batch<br>where t = 1"));
}

class Resuming : public JobTest {
 protected:
  Outcome run_until(int records, const std::string& flags = "") const {
    Process process(*this, "run job.yaml --status-every 5ms " + flags);
    process.wait_for_error("; " + std::to_string(records) + " record");
    process.signal(SIGTERM);
    const Outcome outcome = process.finish();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }
};

TEST_F(Resuming, StepsAndSinksKeepTheirStateByName) {
  const std::string head = R"(
run: {state: state}
sources: {in: {input: in.jsonl, follow: true, time: t, time-format: s, watermark-delay: 0s}}
)";
  const std::string counts = "counts: {from: in, window: 'fixed:10s', agg: count(), select: count}";
  const std::string sums = "sums: {from: in, window: 'fixed:10s', agg: sum(t), select: sum_t}";
  const std::string a = "a: {from: counts, output: a.csv}";
  const std::string b = "b: {from: sums, output: b.csv}";
  write("job.yaml", head + "steps: {" + counts + ", " + sums + "}\nsinks: {" + a + ", " + b + '}');
  write("in.jsonl", "{\"t\":1}\n{\"t\":11}\n{\"t\":12}\n");
  run_until(3);

  write("job.yaml", head + "steps: {new: {from: in, select: t}, " + sums + ", " + counts +
                        "}\nsinks: {c: {from: new, output: c.csv}, " + b + ", " + a + '}');
  expect_failure(wrong_usage, "run job.yaml --set steps.sums.window=fixed:5s", {"--reset-step sums"});
  std::ofstream(path("in.jsonl"), std::ios::app) << "{\"t\":13}\n{\"t\":21}\n";
  run_until(5);
  EXPECT_EQ(read("a.csv"), "count\n1\n3\n");
  EXPECT_EQ(read("b.csv"), "sum_t\n1\n36\n");
  EXPECT_EQ(read("c.csv"), "t\n13\n21\n");
}

TEST_F(Resuming, AChangedFormulaIsRefusedWhereItsValuesAreStored) {
  write("in.jsonl", R"({"t":1,"user":"Al","tags":"x y","price":2})"
                    "\n");
  write("job.yaml", R"yaml(
run: {state: state}
sources: {in: {input: in.jsonl, follow: true, time: t, time-format: s}}
steps:
  tidy: {from: in, derive: [name=lower(user), note=1], select: [who=name, tags, price, note]}
  sums:
    from: tidy
    explode: tag=split(tags, ' ')
    derive: [cost=price * 2, cost=cost + 1]
    key: [who, tag, cost]
    window: fixed:1m
    agg: quantile(cost, 0.5)
  firsts: {from: in, derive: id=user, dedupe: id, dedupe-within: 1m}
  other: {from: in, derive: [name=user, wait=t]}
  pairs: {join: {left: in, right: other, on: user = name, within: [0s, 1s]}, select: other.wait}
sinks:
  a: {from: sums, output: a.csv}
  b: {from: firsts, output: b.jsonl}
  c: {from: pairs, output: c.csv})yaml");
  run_until(1);

  for (const auto& [change, step] : std::initializer_list<std::pair<std::string, std::string>>{
           {"tidy.derive=[name=upper(user),note=1]", "sums"},
           {"tidy.select=[who=tags,tags,price]", "sums"},
           {"sums.explode=tag=split(tags,'x')", "sums"},
           {"sums.derive=[cost=price*3,cost=cost + 1]", "sums"},
           {"sums.derive=cost=price", "sums"},
           {"firsts.derive=id=tags", "firsts.dedupe"},
           {"other.derive=[name=tags,wait=t]", "pairs.join"},
           {"other.derive=[name=user,wait=price]", "pairs.join"}}) {
    expect_failure(wrong_usage, "run job.yaml --set {steps." + change + '}',
                   {"its formula was", "--reset-step " + step});
  }
  run_until(1, "--set steps.tidy.derive=[name=lower(user),note=2,more=3] --set steps.sums.where=note>1");
}

TEST_F(Resuming, ALookupsChangedTableIsToldOfOnce) {
  write("in.csv", "id\n1\n");
  write("job.yaml", R"(
run: {state: state}
sources: {in: {input: in.csv, follow: true}}
steps: {named: {from: in, lookup: {input: names.csv, on: id}}}
sinks: {out: {from: named, output: out.jsonl}})");
  const auto notices_with = [&](const std::string& table) {
    write("names.csv", table);
    return run_until(1).err;
  };
  const auto warning = HasSubstr("WARNING: the table in names.csv has changed");
  EXPECT_THAT(notices_with("id,name,age\n1,a,5\n2,b,6\n"), Not(warning));
  EXPECT_THAT(notices_with("age,id,name\n6,2,b\n5,1,a\n"), Not(warning));
  EXPECT_THAT(notices_with("id,name,age\n1,b,5\n2,a,6\n"), warning);
  EXPECT_THAT(notices_with("id,name,age\n1,b,5\n2,a,6\n"), Not(warning));
}

TEST(Examples, EachGivesWhatItExpects) {
  int count = 0;
  for (const fs::directory_entry& example : fs::directory_iterator(TIDEMARK_SOURCE "/examples/jobs")) {
    SCOPED_TRACE(example.path());
    const Workspace workspace;
    fs::copy(example, workspace.path(""), fs::copy_options::recursive);
    const Outcome outcome = workspace.run("run job.yaml");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, Not(HasSubstr("WARNING")));
    workspace.write("stdout", outcome.out);
    for (const fs::directory_entry& expected : fs::directory_iterator(example.path() / "expected")) {
      EXPECT_EQ(workspace.read(expected.path().filename()), read_file(expected.path()));
      ++count;
    }
  }
  EXPECT_GE(count, 5);
}

}  // namespace
}  // namespace tidemark::testing
