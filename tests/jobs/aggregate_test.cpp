#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "functions/aggregates/aggregate.hpp"
#include "functions/aggregates/distinct_set.hpp"
#include "functions/aggregates/distinct_sketch.hpp"
#include "functions/catalog.hpp"
#include "jobs/job_test.hpp"
#include "tables/database.hpp"

namespace tidemark::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Aggregates : public JobTest {
 protected:
  /// The one result, as JSON, for a file of these contents. CSV is told by its header, `v`.
  std::string result_of(const std::string& aggregate, const std::string& records) const {
    const std::string file = records.starts_with('{') ? "in.jsonl" : "in.csv";
    write(file, records);
    const std::string row =
        output_of("run --input " + file + " --agg {r=" + aggregate + "} --select r").at(0);
    return row.substr(5, row.size() - 6);
  }
};

TEST_F(Aggregates, SumsAreExact) {
  EXPECT_EQ(result_of("sum(v)", "v\n19.99\n4.99\n0.99\n1.99\n9.99\n"), "37.95");
  EXPECT_EQ(result_of("sum(v)", "v\n19.99\n5.01\n-25.00\n"), "0.0");
  EXPECT_EQ(result_of("sum(v / 100)", "v\n1999\n499\n99\n199\n999\n"), "37.95");
  EXPECT_EQ(result_of("sum(v)", "v\n9223372036854775807\n1\n18446744073709551616\n"), "27670116110564327424");
  EXPECT_EQ(result_of("sum(v)", "v\n9223372036854775807\n1\n-2\n"), "9223372036854775806");
  EXPECT_EQ(result_of("sum(v)", "v\n1e30\n1e-30\n-1e30\n"), "1e-30");
  EXPECT_EQ(result_of("sum(v)", "v\n1e308\n1e308\n"), "2e+308");
  EXPECT_EQ(result_of("mean(v)", "v\n1e308\n1e308\n"), "1e+308");
  EXPECT_EQ(result_of("mean(v)", "v\n0.1\n0.2\nNA\n"), "0.15");
  EXPECT_EQ(result_of("stddev(v)", "v\n1000000000.1\n1000000000.2\n1000000000.3\n"), "0.1");
  EXPECT_EQ(result_of("stddev(v)", "v\n1\n"), "null");
  EXPECT_EQ(result_of("stddev(v)", "v\n-1e200\n0\n1e200\n"), "1e+200");
}

TEST_F(Aggregates, NoOrderOfRecordsChangesASumOrAnExtreme) {
  std::mt19937 random{18};
  Lines values{"1", "1.0", "01", "3.1-beta", "-0.0"};
  for (int i = 0; i < 60; ++i)
    values.push_back(std::to_string(random()) + "e" + std::to_string(static_cast<int>(random() % 60) - 40));
  Lines first;
  for (int order = 0; order < 4; ++order) {
    std::ranges::shuffle(values, random);
    std::string records = "v\n";
    for (const std::string& value : values) records += value + '\n';
    write("in.csv", records);
    const Lines rows = output_of(
        "run --input in.csv --derive n=try(number(v)) --agg sum(n) --agg mean(n) --agg stddev(n) "
        "--agg min(v) --agg max(v) --agg {one=max(v) filter (where n = 1)}");
    if (order == 0) first = rows;
    EXPECT_EQ(rows, first);
  }
}

TEST_F(Aggregates, AnExtremeIsAValueThatWasThere) {
  EXPECT_EQ(result_of("max(v)", "v\n1234567890.1700000002\n1234567890.1700000001\n"),
            "\"1234567890.1700000002\"");
  EXPECT_EQ(result_of("max(v)", "v\n900\n08123\n"), "\"08123\"");
  EXPECT_EQ(result_of("max(v)", "v\n9.5\n10.25\nNA\n"), "10.25");
  EXPECT_EQ(result_of("min(v)", "v\n12e3\n0f3a\n"), "\"12e3\"");
  EXPECT_EQ(result_of("min(v)", "v\n1e-05\n2\n"), "1e-05");
  EXPECT_EQ(result_of("arg_max(v, v)", "{\"v\":10}\n{\"v\":10.0}\n"), "10");
  EXPECT_EQ(result_of("max(text(v))", "v\n9\n10\n"), "\"9\"");
  EXPECT_EQ(result_of("max(v)", "{\"v\":\"9\"}\n{\"v\":\"10\"}\n"), "\"10\"");
  EXPECT_EQ(result_of("max(v)", "{\"v\":3}\n{\"v\":\"3.1-beta\"}\n{\"v\":4}\n"), "\"3.1-beta\"");
  EXPECT_EQ(result_of("min(v)", "{\"v\":3}\n{\"v\":\"3.1-beta\"}\n{\"v\":4}\n"), "3");
}

TEST_F(Aggregates, MaxAgreesWithGreatestAndGreater) {
  const Lines values{"true",
                     "3",
                     "10",
                     "2.5",
                     "\"9\"",
                     "\"10\"",
                     "\"08123\"",
                     "\"3.1-beta\"",
                     "\"abc\"",
                     "\"1234567890.1700000001\"",
                     "1234567890.1700000002"};
  std::string records;
  int pair = 0;
  for (const std::string& a : values) {
    for (const std::string& b : values)
      records += fmt::format(R"({{"k":{0},"a":{1},"b":{2},"both":[{1},{2}]}})", ++pair, a, b) + '\n';
  }
  write("in.jsonl", records);
  const std::string job =
      "run --input in.jsonl --explode v=both --key k --agg max=max(v) --agg {greatest=first(greatest(a, b))} "
      "--agg {greater=first(if(a > b, a, b))} ";
  EXPECT_EQ(output_of(job + "--having {text(max) = text(greatest) and text(max) = text(greater)}").size(),
            values.size() * values.size());
}

TEST_F(Aggregates, PickCountAndTest) {
  EXPECT_THAT(rows_of("k,t,p,v\na,3,x,5\na,1,y,5\na,2,z,1\na,4,,9\nb,1,w,\n", R"yaml(
  out:
    from: in
    key: k
    agg: ["arg_max(p, v)", "arg_min(p, v)", n=count_if(v > 1), some=any(v > 8), every=all(v > 1), approx_count_distinct(p)]
    select: [arg_max_p, arg_min_p, n, some, every, approx_count_distinct_p])yaml"),
              ElementsAre("y,z,3,true,false,3", ",,0,,,1"));
}

TEST_F(Aggregates, AFilterKeepsOtherRecordsFromBeingBad) {
  EXPECT_THAT(rows_of("t,type,v\n1,buy,2.5\n2,view,none\n3,buy,4\n", R"(
  out:
    from: in
    agg:
      all: count()
      buys: count(*) filter (where type = 'buy')
      total: sum(v) FILTER(WHERE (type) = 'buy')
      best: arg_max(t, number(v)) filter (where type = 'buy')
      median: quantile(v, 50%) filter (where t in (1, 3))
      none: collect(v) filter (where false)
    select: [all, buys, total, best, median, none])"),
              ElementsAre("3,2,6.5,3,2.5,[]"));
  for (const auto& [aggregate, remedy] : std::initializer_list<std::pair<std::string, std::string>>{
           {"count() filter (t > 1)", "without `where`"},
           {"count() filter (where tyep = 'a')", "did you mean \"type\""},
           {"arg_max(v)", "arg_max(product, price)"},
           {"sum(t) / count()", "more than one aggregate"},
           {"max(sum(t))", "sum is an aggregate"},
           {"stdev(v)", "did you mean \"stddev\""}})
    expect_failure(wrong_usage, "check job.yaml --set {steps.out.agg.all=" + aggregate + '}', {remedy});
}

TEST_F(Aggregates, AFunnelGoesByEventTime) {
  EXPECT_THAT(rows_of("k,t,e\na,9,buy\na,5,cart\na,1,view\nb,1,cart\nb,2,view\nb,3,buy\nc,1,cart\nd,1,"
                      "view\nd,1,cart\ne,1,view\ne,30,buy\ne,15,cart\n",
                      R"yaml(
  all:
    from: in
    key: k
    window: session:20s
    lateness: 1m
    trigger: never
    mode: discarding
    agg: "funnel(e = 'view', e in ('cart', 'view'), e = 'buy')"
  out: {from: all, select: [k, funnel]})yaml"),
              ::testing::UnorderedElementsAre("a,3", "b,1", "c,0", "d,2", "e,3"));
}

TEST_F(Aggregates, LongSetsAndListsAreTheSameUnderAMemoryLimit) {
  std::mt19937 random{5};
  std::string records = "k,t,v\n";
  for (int i = 0; i < 20'000; ++i)
    records += std::to_string(random() % 2) + ',' + std::to_string(i / 100 + random() % 90) + ",a value " +
               std::to_string(random() % 3000) + '\n';
  write("in.csv", records);
  for (const std::string window : {"global", "sliding:200s/100s", "session:1s"}) {
    const std::string job = "run --input in.csv --time t --time-format s --key k --batch-size 500 --window " +
                            window +
                            " --agg count_distinct(v) --agg approx_count_distinct(v) --agg funnel(t>5,t>9) ";
    EXPECT_EQ(output_of(job + "--memory 1kB"), output_of(job)) << window;
  }
  const std::string lists = "run --input in.csv --key k --batch-size 500 --agg collect(v) ";
  EXPECT_EQ(output_of(lists + "--memory 1kB"), output_of(lists));
}

TEST_F(Aggregates, AQuantileIsTheSameWithOrWithoutItsSketch) {
  for (const int count : {100, 2000, 5000}) {
    std::string records = "v\n";
    for (int i = 0; i < count; ++i) records += std::to_string(i * 37 % 100 + 1) + '\n';
    EXPECT_EQ(result_of("quantile(v, 0.07)", records), "7.0") << count;
    EXPECT_EQ(result_of("quantile(v, 0.995)", records), "100.0") << count;
  }
}

TEST_F(Aggregates, SqliteGetsASumOfMeasurementsAsANumber) {
  TestDatabase database(Dbms::sqlite);
  write("in.csv", "v\n0.12345678901234568\n1000\n");
  const std::string job = "run --input in.csv --output " + database.uri();
  output_of(job + " --table sums --agg s=sum(v)");
  output_of(job + " --table products --derive p=v*1.1");
  output_of(job + " --table exact --agg s=sum(v) --column-type s=number");
  EXPECT_THAT(database.query("SELECT typeof(s) FROM sums"), ElementsAre("real"));
  EXPECT_THAT(database.query("SELECT typeof(p) FROM products"), ElementsAre("real", "real"));
  EXPECT_THAT(database.query("SELECT CAST(s AS TEXT) FROM exact"), ElementsAre("1000.12345678901234568"));
}

TEST(DistinctSketch, RefusesAStoredRankThatNoHashHas) {
  Encoder out;
  encode(std::vector<std::uint64_t>{}, out);
  out.put_blob(std::string(65536, '\61'));
  Decoder in(out.bytes());
  EXPECT_THROW(std::ignore = jobs::DistinctSketch::load(in), Error);
}

TEST(DistinctSketch, IsWithinTwoPercentHoweverItWasPutTogether) {
  for (const int count : {0, 1, 2048, 2049, 9000, 70'000, 400'000}) {
    jobs::DistinctSketch whole;
    std::array<jobs::DistinctSketch, 3> parts;
    for (int i = 0; i < count; ++i) {
      whole.add(jobs::hash_of(std::to_string(i)));
      parts.at(i % 100 == 0 ? 0 : 1 + i % 2).add(jobs::hash_of(std::to_string(count - 1 - i)));
    }
    parts[0].merge(parts[2]);
    parts[0].merge(parts[1]);
    parts[0].merge(parts[2]);
    Encoder stored;
    parts[0].save(stored);
    Decoder in{stored.bytes()};
    EXPECT_EQ(jobs::DistinctSketch::load(in).estimate(), whole.estimate()) << count;
    EXPECT_NEAR(static_cast<double>(whole.estimate()), count, count <= 2048 ? 0 : 0.02 * count);
  }
}

TEST(Manual, NamesEveryFunctionAndAggregate) {
  const std::string page = read_file(TIDEMARK_SOURCE "/docs/expressions.md");
  for (const jobs::Function& function : jobs::all_functions()) {
    if (!function.example.empty()) {
      EXPECT_THAT(page, HasSubstr('`' + std::string(function.name) + '('));
    }
  }
  for (const jobs::AggregateFunction& function : jobs::all_aggregates())
    EXPECT_THAT(page, HasSubstr('`' + std::string(function.name) + '('));
}

}  // namespace
}  // namespace tidemark::testing
