#include <map>
#include <random>

#include "fragments/fixture.hpp"
#include "tidemark/io/detail/byte_stream.hpp"
#include "tidemark/pipeline.hpp"

namespace tidemark::testing {
namespace {

/// How a job is spread: its parallelism at the start, and after each restart in turn.
using Sizes = std::vector<std::size_t>;

class Parity : public FragmentTest, public ::testing::WithParamInterface<Sizes> {
 protected:
  /// About one a second. One in eight is up to five minutes behind.
  static std::string clicks(unsigned seed, int count = 1500) {
    std::mt19937 random(seed);
    std::string lines;
    for (int i = 0; i < count; ++i) {
      const auto behind = random() % 8 == 0 ? random() % 300'000 : 0;
      const auto time = 1'700'000'000'000 + i * 1000L + random() % 1000 - behind;
      lines += R"({"t":)" + std::to_string(time) + R"(,"user":"u)" + std::to_string(random() % 40);
      lines += R"(","n":)" + std::to_string(random() % 100) + R"(,"tags":[1.5,{"a":null},true]})" + '\n';
    }
    return lines;
  }

  static std::string source(const std::string& name, const std::string& input, const std::string& more = "") {
    return "  " + name + ": {input: '${HERE}/" + input + "', time: t, " + more + "}\n";
  }

  /// Runs a job, whose step `out` is its result, in both ways.
  void run_both(const std::string& sources, const std::string& steps) {
    const jobs::JobSpec job = job_of("sources:\n" + sources + "steps:\n" + steps +
                                     "\nsinks: {result: {from: out, output: '${HERE}/out.jsonl'}}");
    const flink::Submission submission(job, {});
    const Sizes& sizes = GetParam();
    cluster_ =
        std::make_unique<Cluster>(submission.plan("unused"), sizes.front(), sizes.size() + sizes.back());
    Cluster& cluster = *cluster_;
    // A file is sent from its start after each restart, so the stints grow.
    for (std::size_t stint = 1; stint < sizes.size(); ++stint) {
      ASSERT_TRUE(cluster.read(7 * stint)) << "the input is too short for all the restarts";
      cluster.restart(sizes[stint]);
    }
    cluster.finish();
    spread_ = submission.summary(cluster.counters());
    rows_ = cluster.output("result.write");

    Pipeline pipeline;
    jobs::build(job, pipeline);
    local_ = jobs::run(pipeline, job.run);
    ASSERT_GT(lines_of(read("out.jsonl")).size(), 5U);
  }

  void expect_same_rows_and_counts() {
    EXPECT_EQ(sorted_lines(rows_), sorted_lines(read("out.jsonl")));
    EXPECT_EQ(spread_.read_earlier > 0, GetParam().size() > 1);
    spread_.read_earlier = 0;
    local_.largest_leap.reset();
    EXPECT_EQ(spread_, local_);
  }

  /// The rows that stand at the end. None may be retracted before it has come.
  static std::map<std::string, int> net(const std::string& rows) {
    std::map<std::string, int> standing;
    for (const std::string& line : lines_of(rows)) {
      const std::string row = line.substr(0, line.find(R"(,"timing")"));
      const int count = standing[row] += line.ends_with(R"("retract":true})") ? -1 : 1;
      EXPECT_GE(count, 0) << line;
      if (count == 0) standing.erase(row);
    }
    return standing;
  }

  std::unique_ptr<Cluster> cluster_;
  std::string rows_;
  RunSummary spread_;
  RunSummary local_;
};

TEST_P(Parity, BatchOfSeveralFiles) {
  for (unsigned file = 0; file < 4; ++file) write("in" + std::to_string(file) + ".jsonl", clicks(file, 600));
  run_both(source("in", "in*.jsonl"),
           "  out: {from: in, where: n > 9, key: user, window: 'session:15s', agg: [count(), sum(n), "
           "max(_time)]}");
  expect_same_rows_and_counts();
  EXPECT_GT(spread_.filtered, 0U);
}

TEST_P(Parity, CompressedCsvKeepsItsHeaderAndItsLineNumbers) {
  std::mt19937 random(1);
  std::string csv = "t;user\n";
  for (int i = 0; i < 9000; ++i)
    csv +=
        std::to_string(1'700'000'000 + random() % 9000) + ";\"u\n" + std::to_string(random() % 1000) + "\"\n";
  std::string packed;
  io::detail::compressor_for("in.csv.gz")->append(packed, csv, true);
  write("in.csv.gz", packed);
  run_both(source("in", "in.csv.gz"),
           "  out: {from: in, key: [user, _file], window: 'sliding:2h/1h', agg: [count(), sum(_line)]}");
  expect_same_rows_and_counts();
}

TEST_P(Parity, StreamDropsAndRetractsTheSamePanes) {
  write("in.jsonl", clicks(1));
  run_both(source("in", "in.jsonl", "watermark-delay: 2s"),
           "  out: {from: in, key: user, window: 'session:40s', lateness: 1m, mode: retracting,\n"
           "        agg: [count(), first(tags)], late-output: '${HERE}/late.jsonl'}");
  expect_same_rows_and_counts();
  EXPECT_GT(spread_.retractions, 0U);
  EXPECT_GT(spread_.late, 0U);
  EXPECT_EQ(sorted_lines(cluster_->output("out.late")), sorted_lines(read("late.jsonl")));
}

TEST_P(Parity, ChainedStepsWithLateDataNetToTheSameResult) {
  write("in.jsonl", clicks(2));
  run_both(source("in", "in.jsonl", "watermark-delay: 2s"),
           "  visits: {from: in, key: user, window: 'session:40s', lateness: 1h, mode: retracting,\n"
           "           timestamp: earliest, agg: views=count()}\n"
           "  out: {from: visits, key: views, window: 'fixed:5m', lateness: 1h, agg: [count(), sum(views)]}");
  EXPECT_EQ(net(rows_), net(read("out.jsonl")));
  EXPECT_GT(spread_.retractions, 0U);
  for (const StepSummary& step : spread_.steps) EXPECT_EQ(step.late, 0U) << step.name;
}

// Panes are stamped long before they fire, so without holds the second step would find them late.
TEST_P(Parity, HoldsCarryToTheNextStep) {
  write("in.jsonl", clicks(3));
  run_both(source("in", "in.jsonl", "watermark-delay: 5m"),
           "  visits: {from: in, key: user, window: 'session:1m', timestamp: earliest, agg: views=count()}\n"
           "  out: {from: visits, window: 'fixed:10s', agg: sum(views)}");
  expect_same_rows_and_counts();
}

TEST_P(Parity, SeveralFilesAsAStreamHaveNothingLateForBeingReadInTurn) {
  for (unsigned file = 0; file < 5; ++file) write("in" + std::to_string(file) + ".jsonl", clicks(file, 500));
  run_both(source("in", "in*.jsonl", "watermark-delay: 6m"),
           "  out: {from: in, key: user, window: 'fixed:1m', agg: count()}");
  expect_same_rows_and_counts();
}

TEST_P(Parity, TopOfEachWindow) {
  write("in.jsonl", clicks(4));
  run_both(source("in", "in.jsonl", "watermark-delay: 5s"),
           "  out: {from: in, key: user, window: 'sliding:5m/1m', agg: views=count(), top: 3, by: views}");
  expect_same_rows_and_counts();
}

TEST_P(Parity, JoinWithALookup) {
  write("a.jsonl", clicks(5, 900));
  write("b.jsonl", clicks(6, 900));
  write("names.csv", "user,name\nu1,Ann\nu2,Ben\n");
  run_both(source("a", "a.jsonl", "watermark-delay: 6m") + source("b", "b.jsonl", "watermark-delay: 6m"),
           "  out:\n"
           "    join: {left: a, right: b, on: user, within: [0s, 30s], type: left}\n"
           "    lookup: {input: '${HERE}/names.csv', on: user}\n"
           "    select: [user, name, a.n, b.n, b.tags]");
  expect_same_rows_and_counts();
}

TEST_P(Parity, DeduplicationBesideRecordsWithoutAnId) {
  write("in.jsonl", clicks(7));
  run_both(source("in", "in.jsonl", "watermark-delay: 6m"),
           "  firsts: {from: in, derive: ['id=if(n < 20, null, n)'], dedupe: id, dedupe-within: 2m}\n"
           "  out: {from: firsts, key: user, window: 'fixed:2m', agg: sum(n)}");
  expect_same_rows_and_counts();
  EXPECT_GT(spread_.filtered, 0U);
}

TEST_P(Parity, UnionWithBadRecords) {
  write("a.jsonl", clicks(8, 800) + "oops\n" + clicks(9, 10));
  write("b.jsonl", clicks(10, 800));
  run_both(source("a", "a.jsonl", "bad-output: '${HERE}/bad.jsonl'") + source("b", "b.jsonl"),
           "  out: {from: [a, b], where: n < 30}");
  expect_same_rows_and_counts();
  EXPECT_EQ(spread_.bad, 1U);
  EXPECT_EQ(cluster_->output("a.bad"), read("bad.jsonl"));
}

INSTANTIATE_TEST_SUITE_P(Spread, Parity, ::testing::Values(Sizes{1}, Sizes{2}, Sizes{7}, Sizes{2, 3, 1, 5}),
                         [](const auto& each) {
                           std::string name;
                           for (const std::size_t size : each.param)
                             name += (name.empty() ? "" : "then") + std::to_string(size);
                           return name;
                         });

}  // namespace
}  // namespace tidemark::testing
