#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <map>
#include <set>

#include "cli/fixture.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/state_report.hpp"

namespace tidemark::testing {
namespace {

namespace fs = std::filesystem;

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

const std::string reading = "run --input in.jsonl --time t --time-format s --state state --output out.jsonl ";
const std::string following = reading + "--follow --watermark-delay 0s ";
const std::string sessions = "--key k --window session:10s --agg count() ";

std::string record(const std::string& key, std::int64_t time) {
  return R"({"k":")" + key + R"(","t":)" + std::to_string(time) + "}\n";
}

class State : public ProgramTest {
 protected:
  void append(const std::string& text) const { std::ofstream(path("in.jsonl"), std::ios::app) << text; }
  Lines results() const { return lines_of(read("out.jsonl")); }
  std::string report() const { return run("state state").out; }

  /// Signals a live run once the job has read so many records. It must end well.
  Outcome interrupt_after(int records, const std::string& command, int signal = SIGTERM) const {
    Process process(*this, command + " --status-every 5ms");
    process.wait_for_error("; " + std::to_string(records) + " record");
    process.signal(signal);
    const Outcome outcome = process.finish();
    EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome.err;
    return outcome;
  }

  void wait_for_checkpoint_of(int records) const {
    wait_until(
        [&] { return report().find("\"read\":" + std::to_string(records) + ',') != std::string::npos; });
  }

  std::set<std::string> recorded_runs() const {
    std::set<std::string> runs;
    for (const fs::directory_entry& entry : fs::directory_iterator(path("rec"))) runs.insert(entry.path());
    return runs;
  }

  using Contents = std::map<std::string, std::string>;

  Contents contents_of(const std::string& directory) const {
    Contents contents;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path(directory)))
      contents[entry.path()] = entry.is_directory() ? "" : read_file(entry.path());
    return contents;
  }

  /// Expects both verbs to refuse the state, and to change no file.
  void expect_untouched(const std::string& cause) const {
    const Contents before = contents_of(".");
    expect_failure(failed, reading + sessions, {"the state directory state", cause});
    expect_failure(failed, "state state", {"the state directory state", cause});
    EXPECT_TRUE(contents_of(".") == before) << cause;
  }
};

TEST_F(State, AStopForARestartKeepsTheSessionAndADrainClosesIt) {
  append(record("a", 1));
  for (const int signal : {SIGTERM, SIGINT}) {
    EXPECT_THAT(interrupt_after(1, following + sessions, signal).err, HasSubstr("open windows are kept"));
    EXPECT_THAT(results(), IsEmpty());
  }
  append(record("a", 2));
  const Outcome last = interrupt_after(2, following + sessions + "--drain --summary s.json");
  EXPECT_THAT(last.err, AllOf(HasSubstr("2 records (resumed after 1)"), Not(HasSubstr("are kept"))));
  EXPECT_THAT(read("s.json"), HasSubstr("\"read_earlier\":1,"));
  EXPECT_THAT(results(),
              ElementsAre(HasSubstr(R"(:01.000Z","window_end":"1970-01-01T00:00:12.000Z","count":2,)")));
  EXPECT_THAT(run(following + sessions).err, HasSubstr("had finished"));
}

TEST_F(State, TheWatermarkSurvivesAKill) {
  const std::string job =
      following + "--window fixed:10s --agg count() --checkpoint-every 5ms --late-output late.jsonl";
  append(record("a", 1) + record("a", 25));
  {
    const Process killed(*this, job);
    wait_for_checkpoint_of(2);
  }
  append(record("a", 2));
  interrupt_after(3, job);
  EXPECT_THAT(results(), ElementsAre(HasSubstr(R"(:10.000Z","count":1,)")));
  EXPECT_THAT(lines_of(read("late.jsonl")), ElementsAre(HasSubstr("\"t\":2,")));
}

TEST_F(State, RunningAFinishedJobAgainChangesNothing) {
  append(record("a", 1) + record("b", 2));
  output_of(reading + sessions);
  const Lines first = results();
  ASSERT_EQ(first.size(), 2U);
  const auto written = fs::last_write_time(path("out.jsonl"));
  const std::string checkpoint = report();

  const Outcome again = run(reading + sessions + "--summary -");
  EXPECT_EQ(again.status, 0);
  EXPECT_THAT(again.err, HasSubstr("had finished"));
  EXPECT_THAT(again.out, AllOf(HasSubstr("\"read\":2,"), HasSubstr("\"read_earlier\":2,")));
  EXPECT_EQ(results(), first);
  EXPECT_EQ(fs::last_write_time(path("out.jsonl")), written);
  EXPECT_EQ(report(), checkpoint);
}

TEST_F(State, ASecondRunIsRefusedWhileTheReportIsNot) {
  append(record("a", 1) + record("b", 5));
  Process first(*this, following + sessions + "--checkpoint-every 5ms --drain");
  wait_for_checkpoint_of(2);
  expect_failure(failed, following + sessions, {"the state directory state", "in use"});
  EXPECT_THAT(report(),
              AllOf(HasSubstr("\"finished\":false"), HasSubstr(R"(in.jsonl","offset":32,"count":2,)"),
                    HasSubstr(R"({"name":"read","watermark":"1970-01-01T00:00:05.000Z")"),
                    HasSubstr(R"({"name":"aggregate","keys":2,)"), HasSubstr("\"aggregate\":\"count()\"")));
  first.signal(SIGTERM);
  EXPECT_EQ(first.finish().status, 0);
  EXPECT_EQ(results().size(), 2U);
}

TEST_F(State, ThereIsNoReportOfWhatIsNoState) {
  expect_failure(failed, "state absent", {"absent", "No such file"});
  expect_failure(wrong_usage, "state", {"DIR"});
  EXPECT_THAT(files(), IsEmpty());
  append(record("a", 1));
  expect_failure(wrong_usage, "state .", {"no FORMAT"});
}

TEST_F(State, ARedeployMayChangeFiltersOutputsDelayAndThreads) {
  append(record("a", 1));
  interrupt_after(1, following + sessions + "--late-output late.jsonl --threads 1");
  append(record("a", 30) + record("b", 2) + record("a", 3) + "cut off\n");
  interrupt_after(
      5,
      reading +
          "--follow --watermark-delay 1m --key k --window session:10s --agg {n = COUNT(*)} --having n>1 "
          "--where k='a' --late-output late.jsonl --bad-output bad.jsonl --threads 3 --memory 1kB --drain");
  EXPECT_THAT(results(), ElementsAre(AllOf(HasSubstr(R"("k":"a")"), HasSubstr("\"n\":2,"))));
  EXPECT_THAT(read("bad.jsonl"), HasSubstr("cut off"));
}

TEST_F(State, AnOutputKeepsItsPlaceWhenAnotherIsAdded) {
  const std::string job = following + sessions + "--late-output late.jsonl";
  append(record("a", 100) + record("a", 1));
  interrupt_after(2, job);
  append(record("a", 2));
  interrupt_after(3, job + " --bad-output bad.jsonl");
  EXPECT_THAT(lines_of(read("late.jsonl")), ElementsAre(HasSubstr("\"t\":1,"), HasSubstr("\"t\":2,")));
}

TEST_F(State, NoChangeOfOutputsReplacesWhatTheJobHasCommitted) {
  const std::string job =
      "run --input in.jsonl --time t --time-format s --state state --follow --watermark-delay 0s "
      "--window fixed:10s --agg count() ";
  append(record("a", 1) + record("a", 25) + record("a", 2));
  interrupt_after(3, job + "--output out.jsonl --late-output late.jsonl");
  append(record("a", 45));
  interrupt_after(4, job + "--output other.jsonl");
  const auto outputs = [&] { return Lines{read("out.jsonl"), read("late.jsonl"), read("other.jsonl")}; };
  const Lines committed = outputs();
  ASSERT_THAT(committed, ::testing::Each(Not(IsEmpty())));

  expect_failure(wrong_usage, job + "--output out.jsonl", {"out.jsonl may hold output"});
  expect_failure(wrong_usage, job + "--output other.jsonl --late-output late.jsonl", {"late.jsonl may hold"});
  expect_failure(wrong_usage, job + "--output other.jsonl --bad-output out.jsonl", {"out.jsonl may hold"});
  expect_failure(wrong_usage, job + "--output other.jsonl --reset-step write", {"other.jsonl may hold"});
  EXPECT_EQ(outputs(), committed);

  fs::rename(path("out.jsonl"), path("kept.jsonl"));
  interrupt_after(4, job + "--output out.jsonl --drain");
  EXPECT_THAT(results(), ElementsAre(HasSubstr(R"(:50.000Z","count":1,)")));
}

TEST_F(State, ARedeployThatChangesTheMeaningOfStateIsRefusedWithTheDifference) {
  const std::string job =
      "--dedupe t --dedupe-within 1m --key k --window fixed:10s --agg n=sum(t) --top 2 --by n";
  append(record("a", 1));
  interrupt_after(1, following + job);
  const std::string checkpoint = report();
  for (const auto& [part, changed, difference, step] : std::initializer_list<std::array<std::string, 4>>{
           {"--key k", "--key t", "key was k, and is now t", "aggregate"},
           {"--key k", "", "key was k, and is now none", "aggregate"},
           {"fixed:10s", "fixed:20s", "window was fixed:10s, and is now fixed:20s", "aggregate"},
           {"sum(t)", "sum(t*2)", "aggregate was sum(t), and is now sum(t*2)", "aggregate"},
           {"--dedupe t", "--dedupe k", "key was t, and is now k", "dedupe"},
           {"1m", "2m", "duration was 1m, and is now 2m", "dedupe"},
           {"--dedupe t --dedupe-within 1m", "", "no longer has it", "dedupe"},
           {"--top 2", "--top 3", "was top 2 by n, and is now top 3 by n", "top"}}) {
    expect_failure(wrong_usage, following + std::string(job).replace(job.find(part), part.size(), changed),
                   {difference, "--reset-step " + step});
  }
  expect_failure(wrong_usage, following + job + " --reset-step agregate", {"'agregate'", "'aggregate'"});
  EXPECT_EQ(report(), checkpoint);
}

TEST_F(State, AnotherEventTimeIsRefusedUntilAllThatHoldsTimesIsReset) {
  const std::string job =
      "run --input in.jsonl --follow --time-format s --state state --output out.jsonl " + sessions;
  append("{\"k\":\"a\",\"t\":1,\"u\":41}\n");
  interrupt_after(1, job + "--time t");
  const std::string changed = job + "--time u --drain --reset-step ";
  expect_failure(wrong_usage, changed + "read", {"time was t, and is now u", "--reset-step aggregate"});
  expect_failure(wrong_usage, changed + "aggregate", {"time was t, and is now u", "--reset-step read"});
  interrupt_after(2, changed + "read --reset-step aggregate");
  EXPECT_THAT(results(), ElementsAre(HasSubstr(R"(:51.000Z","count":1,)")));
}

TEST_F(State, EachRunOfOneCommandAddsARecording) {
  const std::string job = following + sessions + "--record rec";
  append(record("a", 1));
  interrupt_after(1, job);
  const Outcome only = run("run --input rec");
  EXPECT_EQ(only.out, record("a", 1));
  EXPECT_THAT(only.err, Not(HasSubstr("in the middle")));

  append(record("a", 2));
  interrupt_after(2, job);
  const std::set<std::string> runs = recorded_runs();
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(run("run --input " + *runs.begin()).out, record("a", 1));
  const Outcome second = run("run --input " + *runs.rbegin());
  EXPECT_EQ(second.out, record("a", 2));
  EXPECT_THAT(second.err, HasSubstr("in the middle"));
  expect_failure(wrong_usage, "run --input rec", {"2 runs", "rec/run-000002-"});
  expect_failure(wrong_usage, "run --input in.jsonl --record rec", {"already holds", "another path"});
}

TEST_F(State, RecordKeepDeletesOnlyTheOldRunsOfTheSameJob) {
  const std::string job = following + sessions + "--record rec --record-keep 1h";
  append(record("a", 1));
  output_of("run --input in.jsonl --state other --record rec");
  interrupt_after(1, job);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path("rec")))
    fs::last_write_time(entry, entry.last_write_time() - std::chrono::hours{2});
  interrupt_after(1, job);
  interrupt_after(1, job);
  EXPECT_THAT(recorded_runs(),
              ElementsAre(HasSubstr("run-000001-"), HasSubstr("run-000003-"), HasSubstr("run-000004-")));
}

TEST_F(State, AStepThatIsResetStartsAfreshWhileTheOthersGoOn) {
  const std::string job = following + "--dedupe t --dedupe-within 1m --window fixed:10s ";
  append(record("a", 1));
  interrupt_after(1, job + "--agg count()");
  append(record("a", 1) + record("a", 2));
  interrupt_after(3, job + "--agg sum(t) --reset-step aggregate --drain");
  EXPECT_THAT(results(), ElementsAre(HasSubstr("\"sum_t\":2,")));
}

TEST_F(State, AnInputThatWasReplacedOrShortenedIsNoticed) {
  append(record("a", 1) + record("b", 2));
  output_of(reading + sessions);
  const Lines first = results();
  for (const std::string& other : {record("a", 1), record("c", 1) + record("b", 2) + record("d", 3)}) {
    write("in.jsonl", other);
    expect_failure(failed, reading + sessions, {"in.jsonl has been", "replaced", "put it back"});
    EXPECT_EQ(results(), first);
  }
}

TEST_F(State, AnInferredUnitOfTimeIsRemembered) {
  const std::string job =
      "run --input in.jsonl --follow --time t --state state --output out.jsonl --agg max(_time)"
      " --trigger repeat(count(1)) --mode discarding";
  append(record("a", 1'700'000'000));
  interrupt_after(1, job);
  // On its own, this number would fit no unit.
  append(record("a", 60));
  interrupt_after(2, job);
  EXPECT_THAT(results(), ElementsAre(HasSubstr("2023-11-14T"), HasSubstr("1970-01-01T00:01:00")));
}

TEST_F(State, OnlyAtLeastOnceShowsOutputBeforeACheckpoint) {
  const std::string job = following + sessions + "--checkpoint-every 1d --status-every 5ms ";
  append(record("a", 1) + record("a", 50));
  {
    const Process exactly_once(*this, job);
    exactly_once.wait_for_error("1 pane");
    EXPECT_THAT(fs::exists(path("out.jsonl")) ? results() : Lines{}, IsEmpty());
  }
  const Process at_least_once(*this, job + "--delivery at-least-once");
  wait_until([&] { return fs::exists(path("out.jsonl")) && results().size() == 1; });
}

TEST_F(State, ANewAtLeastOnceFileIsTheJobsOwnBeforeAnyCheckpointHasIt) {
  const std::string job =
      "run --input in.jsonl --follow --state state --delivery at-least-once --checkpoint-every 1d --output ";
  append(record("a", 1));
  interrupt_after(1, job + "first.jsonl");
  append(record("b", 2));
  {
    const Process killed(*this, job + "out.jsonl");
    wait_until([&] { return fs::exists(path("out.jsonl")) && results().size() == 1; });
  }
  append(record("c", 3));
  interrupt_after(3, job + "out.jsonl");
  EXPECT_EQ(read("out.jsonl"), record("b", 2) + record("c", 3));
  expect_failure(wrong_usage, job + "out.jsonl --reset-step write", {"out.jsonl may hold output"});
}

TEST_F(State, ItCanBeInspectedWhileRunsReplaceItsFiles) {
  const StateOptions state{.directory = path("state")};
  const auto run_job = [&](int times) {
    for (int i = 0; i < times; ++i) {
      Pipeline pipeline;
      pipeline.from_values({1}).for_each([](int) {});
      pipeline.run({.threads = 1, .state = state});
    }
  };
  run_job(1);
  const std::uint64_t checkpoint = inspect_state(state).checkpoint;
  std::future<void> runs = std::async(std::launch::async, run_job, 50);
  while (runs.wait_for(std::chrono::seconds{0}) != std::future_status::ready)
    ASSERT_EQ(inspect_state(state).checkpoint, checkpoint);
  runs.get();
}

TEST_F(State, OutputRollsBySize) {
  append(record("a", 1) + record("b", 2) + record("c", 3));
  output_of(reading + "--roll-size 32B");
  EXPECT_EQ(read("out-000001.jsonl"), record("a", 1) + record("b", 2));
  EXPECT_EQ(read("out-000002.jsonl"), record("c", 3));
}

TEST_F(State, TheFirstFormatStillResumes) {
  fs::copy(TIDEMARK_SOURCE "/tests/cli/states/format-1", path("."), fs::copy_options::recursive);
  const std::string job = "run --input in.jsonl --follow " + lines_of(read("flags")).at(0);
  const std::string earlier = read("out.csv");
  append(read("more.jsonl"));
  EXPECT_THAT(interrupt_after(12, job + " --state state --output out.csv --drain").err,
              HasSubstr("resumed after 7"));
  interrupt_after(12, job + " --output whole.csv --drain");
  EXPECT_EQ(read("out.csv"), read("whole.csv"));
  EXPECT_GT(read("out.csv").size(), earlier.size());
}

/// Its second step has kept rows with rounded products, which are retracted as exact ones.
TEST_F(State, TheFirstFormatResumesWithItsRoundedSums) {
  fs::copy(TIDEMARK_SOURCE "/tests/cli/states/format-1-sums", path("."), fs::copy_options::recursive);
  std::ofstream(path("in.csv"), std::ios::app) << read("more.csv");
  EXPECT_THAT(interrupt_after(9, "run job.yaml --drain").err, HasSubstr("resumed after 5"));
  EXPECT_THAT(lines_of(read("out.csv")),
              ElementsAre("users,gross,zip,items,retract", "2,3.3,8123,2,false", "2,3.3,8123,2,true",
                          "2,7.7,08124,3,false", "2,7.7,08124,3,true", "2,15.4,08124,3,false",
                          "1,2.2,08123,2,false", "1,1.1,9,1,false"));
}

TEST_F(State, ACheckpointStoresOnlyWhatALongListHasGained) {
  const auto add_values = [&](int first, int count) {
    std::string records;
    for (int i = first; i < first + count; ++i) records += record("value number " + std::to_string(i), 1);
    append(records);
  };
  const auto bytes_logged = [&] {
    std::uintmax_t bytes = 0;
    for (const fs::directory_entry& entry : fs::directory_iterator(path("state/checkpoints")))
      bytes += entry.path().extension() == ".log" ? entry.file_size() : 0;
    return bytes;
  };
  const std::string job =
      following +
      "--window fixed:10s --agg n=count_distinct(k) --agg all=collect(k) --select n --select length(all) ";
  constexpr int many = 10'000;
  add_values(0, many);
  {
    const Process process(*this, job + "--checkpoint-every 10ms");
    wait_for_checkpoint_of(many);
    add_values(many, 1);
    wait_for_checkpoint_of(many + 1);
    const std::uintmax_t before = bytes_logged();
    for (int more = 1; more < 10; ++more) {
      add_values(many + more, 1);
      wait_for_checkpoint_of(many + more + 1);
    }
    EXPECT_LT(bytes_logged() - before, before / 4);
  }
  add_values(many, 11);
  Process last(*this, job + "--drain");
  wait_for_checkpoint_of(many + 21);
  last.signal(SIGTERM);
  EXPECT_EQ(last.finish().status, 0);
  EXPECT_THAT(results(), ElementsAre(R"json({"n":10011,"length(all)":10021})json"));
}

TEST_F(State, ItsTablesHaveAFormatThatEverySupportedRocksDbReads) {
  append(record("a", 1));
  interrupt_after(1, following + sessions);
  EXPECT_THAT(contents_of("state/checkpoints"),
              ::testing::Contains(::testing::Pair(HasSubstr("OPTIONS"), HasSubstr(" format_version=5\n"))));
}

TEST_F(State, ANewerOrDamagedDirectoryIsRefusedAndLeftAsItIs) {
  append(record("a", 1));
  interrupt_after(1, following + sessions);
  const std::string format = read("state/FORMAT");
  write("state/FORMAT", "tidemark-state 2\n");
  expect_untouched("has format 2");
  write("state/FORMAT", "something else\n");
  expect_untouched("damaged");
  write("state/FORMAT", format);

  for (const auto& [file, bytes] : contents_of("state/checkpoints")) {
    const std::string name = "state/checkpoints/" + fs::path(file).filename().string();
    if (!name.ends_with(".log") && !name.ends_with("CURRENT") && name.find("MANIFEST") == std::string::npos)
      continue;
    std::string damaged = bytes;
    damaged.at(damaged.size() / 2) ^= 1;
    write(name, damaged);
    expect_untouched("damaged");
    fs::remove(file);
    expect_untouched("damaged");
    write(name, bytes);
  }
  fs::rename(path("state/checkpoints"), path("elsewhere"));
  expect_untouched("damaged");
  EXPECT_FALSE(fs::exists(path("state/checkpoints")));
  fs::rename(path("elsewhere"), path("state/checkpoints"));
  interrupt_after(1, following + sessions + "--drain");
  EXPECT_EQ(results().size(), 1U);
}

}  // namespace
}  // namespace tidemark::testing
