#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <boost/describe/enum.hpp>

#include <array>
#include <csignal>
#include <filesystem>
#include <map>
#include <thread>

#include "files/early_sync.hpp"
#include "io/support.hpp"
#include "tidemark/io/detail/descriptor.hpp"
#include "tidemark/sinks/files.hpp"
#include "tidemark/stream.hpp"

namespace tidemark::io_test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using From = OutputColumn::From;
using FileSink = WithFiles;

constexpr Stamp late_retraction{.window = {Timestamp{0s}, Timestamp{60s}},
                                .pane = {.index = 2, .timing = Timing::late},
                                .retraction = true};
constexpr StreamTraits all_traits{.windowed = true, .panes = true, .retracts = true};

template <class T>
void run(const std::unique_ptr<Sink<T>>& sink, const std::vector<T>& values, const StreamTraits& traits = {},
         const Stamp& stamp = {}) {
  sink->open(traits);
  for (const T& value : values) give(*sink, {value}, stamp);
  sink->prepare();
  sink->commit();
}

template <class T, SinkFactory<T> Factory>
void run(const Factory& factory, const std::vector<T>& values, const StreamTraits& traits = {},
         const Stamp& stamp = {}) {
  run(factory.template make<T>(), values, traits, stamp);
}

void write_lines(const std::string& path, const Lines& lines) { run(text(path), lines); }

TEST_F(FileSink, PanesHaveKeyWindowValueAndTiming) {
  const std::vector<Keyed<std::string, int>> panes{{"Andy", 2}};
  run(jsonl(path("a")).columns({"userId", "clicks"}), panes, all_traits, late_retraction);
  EXPECT_EQ(
      get("a"),
      R"({"userId":"Andy","window_start":"1970-01-01T00:00:00.000Z","window_end":"1970-01-01T00:01:00.000Z",)"
      R"("clicks":2,"timing":"late","pane":2,"retract":true})"
      "\n");
  run(csv(path("a")), panes, {.panes = true}, {.pane = {.timing = Timing::on_time}});
  EXPECT_EQ(get("a"), "key,window_start,window_end,value,timing,pane\nAndy,,,2,on_time,0\n");
  run(text(path("a"),
           [](const auto& pane, const Stamp& stamp) { return pane.key + std::to_string(stamp.pane.index); }),
      panes, all_traits, late_retraction);
  EXPECT_EQ(get("a"), "Andy2\n");
  run(text(path("a"), &Keyed<std::string, int>::key), panes);
  EXPECT_EQ(get("a"), "Andy\n");
  EXPECT_THAT(failure<InvalidPipeline>([&] { run(jsonl(path("a")).columns({"x"}), panes); }),
              says({"2 columns"}));
  EXPECT_THAT(
      failure<InvalidPipeline>([&] { run(jsonl(path("a")).columns({"x", "pane"}), panes, all_traits); }),
      says({"named \"pane\""}));
}

enum class Colour : std::uint8_t { red };
BOOST_DESCRIBE_ENUM(Colour, red)

struct Mixed {
  std::uint64_t id;
  float share;
  std::optional<bool> flag;
  std::chrono::sys_seconds at;
  Duration took;
  Colour colour;
  std::map<std::string, std::vector<int>> groups;
};
BOOST_DESCRIBE_STRUCT(Mixed, (), (id, share, flag, at, took, colour, groups))

TEST_F(FileSink, StructsAndTuplesSpreadOverColumns) {
  using Element = Keyed<std::tuple<int, std::string>, Mixed>;
  run(jsonl(path("a")),
      std::vector<Element>{{{1, "x"}, {~0ULL, 0.1F, std::nullopt, {}, 2s, Colour::red, {{"g", {1, 2}}}}}});
  EXPECT_EQ(get("a"), R"({"key_1":1,"key_2":"x","id":18446744073709551615,"share":0.1,"flag":null,)"
                      R"("at":"1970-01-01T00:00:00.000Z","took":2000,"colour":"red","groups":[["g",[1,2]]]})"
                      "\n");
}

TEST_F(FileSink, LateAndBadRecordsAreWrittenWhole) {
  run(jsonl(path("a")), std::vector<Late<int>>{{7, Timestamp{}, Timestamp{1ms}, {"f", "line", 3}}});
  EXPECT_EQ(get("a"),
            R"({"value":7,"_time":"1970-01-01T00:00:00.000Z","_watermark":"1970-01-01T00:00:00.001Z",)"
            R"("_place":{"split":"f","unit":"line","number":3}})"
            "\n");
  const std::vector<BadRecord> bad{{{"f", "line", 3}, "\\\xff\n", "why"}};
  run(jsonl(path("a")), bad);
  EXPECT_THAT(get("a"), says({R"("bytes":{"base64":"XP8K"},"reason":"why")"}));
  run(csv(path("a")), bad);
  EXPECT_THAT(get("a"), says({",\"\\\xff\n\",why\n"}));
  run(text(path("a")), bad);
  EXPECT_THAT(get("a"), says({"\t\\\\\\xff\\n\twhy\n"}));
}

TEST_F(FileSink, CsvKeepsTextFromBecomingFormulas) {
  const Lines texts{"=1+1", "+A1",        "-2+3", "@SUM(A1)", " =x", "'=x",
                    "a;=b", "say \"hi\"", "-5.5", "-",        "",    "it's"};
  run(csv(path("a")).columns({"=name"}), texts);
  EXPECT_EQ(get("a"),
            "'=name\n'=1+1\n'+A1\n'-2+3\n'@SUM(A1)\n' =x\n''=x\n\"a;=b\"\n\"say "
            "\"\"hi\"\"\"\n-5.5\n-\n\"\"\nit's\n");
  run(csv(path("a.csv"), {.guard_formulas = false}), texts);
  Lines read_back;
  for (const auto& item : drain(row_files({path("a.csv")}, named({"value"}))))
    read_back.push_back(to_string(item.value.at(0)));
  EXPECT_EQ(read_back, texts);
}

TEST_F(FileSink, RowsTakeTheirFormatFromTheExtension) {
  const std::vector<OutputColumn> columns{
      {"b", From::position, 1}, {"pane", From::pane}, {"a", From::position, 0}};
  const std::vector<Row> rows{{Value::real(-1.5), Value::cell("x\x1b")}};
  for (const auto& [name, expected] :
       std::map<std::string, std::string>{{"a.out", "{\"b\":\"x\\u001b\",\"pane\":0,\"a\":-1.5}\n"},
                                          {"a.csv", "b,pane,a\nx\x1b,0,-1.5\n"},
                                          {"a.tsv", "b\tpane\ta\nx\x1b\t0\t-1.5\n"},
                                          {"a.txt", "x\\x1b\t0\t-1.5\n"}}) {
    run(row_output_file(path(name), columns), rows);
    EXPECT_EQ(get(name), expected);
  }
  run(row_output_file(path("a.csv"), columns), {});
  EXPECT_EQ(get("a.csv"), "b,pane,a\n");
}

TEST_F(FileSink, WholeRecordsPassThrough) {
  const std::vector<OutputColumn> columns{{"", From::members, 0}, {"pane", From::pane}};
  const Value one = Value::integer(1);
  std::vector<Row> rows{{Value::object({{"a", one}, {"pane", one}, {"b", one}})},
                        {Value::object({{"b", one}})}};
  run(row_output_file(path("a.jsonl"), columns), rows);
  EXPECT_EQ(get("a.jsonl"), "{\"a\":1,\"input_pane\":1,\"b\":1,\"pane\":0}\n{\"b\":1,\"pane\":0}\n");
  run(row_output_file(path("a.csv"), columns), rows);
  EXPECT_EQ(get("a.csv"), "a,input_pane,b,pane\n1,1,1,0\n,,1,0\n");
  run(row_output_file(path("a.csv"), columns), {});
  EXPECT_EQ(get("a.csv"), "");
  rows.push_back({Value::object({{"new", one}})});
  EXPECT_THAT(failure<Error>([&] { run(row_output_file(path("a.csv"), columns), rows); }),
              says({"\"new\"", "JSON Lines"}));
}

TEST_F(FileSink, AFieldThatGivesWayToAColumnTakesNoOtherFieldsName) {
  const std::vector<OutputColumn> columns{{"", From::members, 0}, {"_line", From::position, 1}};
  const std::vector<Row> rows{
      {Value::object({{"_line", Value::integer(2)}, {"input_line", Value::integer(1)}}), Value::integer(3)}};
  run(row_output_file(path("a.jsonl"), columns), rows);
  EXPECT_EQ(get("a.jsonl"), "{\"input_input_line\":2,\"input_line\":1,\"_line\":3}\n");
  run(row_output_file(path("a.csv"), columns), rows);
  EXPECT_EQ(get("a.csv"), "input_input_line,input_line,_line\n2,1,3\n");
}

TEST_F(FileSink, RolledFilesEndWithWholeRowsAndFollowEarlierOnes) {
  put("a.b-000007.csv", "earlier\n");
  const auto sink = csv(path("a.b.csv")).rolled({.size = 9}).make<std::string>();
  sink->open({.endless = true});
  give(*sink, {"12\n3", "1", "2", "3"});
  EXPECT_EQ(get("a.b-000010.csv"), "value\n3\n");
  sink->prepare();
  sink->commit();
  EXPECT_THAT(listing(), ElementsAre("a.b-000007.csv", "a.b-000008.csv", "a.b-000009.csv", "a.b-000010.csv"));
  EXPECT_EQ(get("a.b-000007.csv"), "earlier\n");
  EXPECT_EQ(get("a.b-000008.csv"), "value\n\"12\n3\"\n");
  EXPECT_EQ(get("a.b-000009.csv"), "value\n1\n2\n");
}

TEST_F(FileSink, AFileRollsWhenItsPeriodIsOver) {
  const auto sink = text(path("a.txt.gz")).rolled({.every = 1ms}).make<std::string>();
  sink->open({});
  give(*sink, {"one"});
  const auto next_period = std::chrono::system_clock::now() + 1ms;
  while (std::chrono::system_clock::now() < next_period) std::this_thread::yield();
  give(*sink, {"two"});
  sink->prepare();
  EXPECT_THAT(listing(), ElementsAre("a-000001.txt.gz", "a-000002.txt.gz"));
  EXPECT_EQ(get("a-000002.txt.gz"), compressed(".gz", "two\n"));
}

TEST_F(FileSink, OnlyFilesRollAndNotAtZero) {
  EXPECT_THAT(failure<InvalidPipeline>([&] { run(text("-").rolled({.size = 1}), Lines{}); }),
              says({"standard output", "cannot roll"}));
  EXPECT_THAT(failure<InvalidPipeline>([&] { run(text(path("a")).rolled({.every = 0s}), Lines{}); }),
              says({"zero"}));
}

TEST_F(FileSink, WhatAKilledRunLeftIsRemovedButNotWhatALiveOneHolds) {
  auto live = text(path("a")).make<std::string>();
  live->open({});
  const std::string hidden = listing().at(0);
  write_lines(path("a"), {});
  EXPECT_THAT(listing(), ElementsAre(hidden, "a"));
  live.reset();
  put(hidden, "left behind");
  write_lines(path("a"), {});
  EXPECT_THAT(listing(), ElementsAre("a"));
}

TEST_F(FileSink, ArchivesReadBackAndDoNotDependOnBatches) {
  Lines lines;
  for (int i = 0; i < 30'000; ++i) lines.push_back(std::to_string(i * 7919));
  for (const char* name : {"a.txt.gz", "a.txt.zst"}) {
    write_lines(path(name), lines);
    const std::string line_by_line = get(name);
    const auto sink = text(path(name)).make<std::string>();
    sink->open({});
    give(*sink, lines);
    sink->prepare();
    sink->commit();
    EXPECT_TRUE(get(name) == line_by_line) << name;
    const auto items = drain(row_files({path(name)}, {}));
    EXPECT_TRUE(std::ranges::equal(items, lines, {}, &Item<Row>::bytes)) << name;
  }
}

TEST_F(FileSink, AFileIsReplacedOnlyOnCommitAndKeepsItsMode) {
  fs::permissions(put("a", "old\n"), fs::perms{0640});
  for (const bool commits : {false, true}) {
    const auto sink = text(path("a")).make<std::string>();
    EXPECT_THAT(listing(), ElementsAre("a"));
    sink->open({});
    give(*sink, {"new"});
    sink->prepare();
    EXPECT_EQ(get("a"), "old\n");
    if (commits) sink->commit();
  }
  EXPECT_EQ(get("a"), "new\n");
  EXPECT_EQ(fs::status(path("a")).permissions(), fs::perms{0640});
  EXPECT_THAT(listing(), ElementsAre("a"));
}

TEST(EarlySync, AFailedSyncIsRememberedUntilTheCommit) {
  const io::detail::Descriptor unsyncable(open("/dev/null", O_WRONLY | O_CLOEXEC));
  sinks::EarlySync sync(unsyncable);
  sync.wrote(sinks::EarlySync::sync_size - 1);
  EXPECT_EQ(sync.finish(), 0);
  sync.wrote(1);
  EXPECT_EQ(sync.finish(), EINVAL);
  sync.wrote(sinks::EarlySync::sync_size);
  EXPECT_EQ(sync.finish(), EINVAL);
}

TEST_F(FileSink, LinksAreWrittenThrough) {
  fs::create_symlink("target", path("link"));
  for (const char* line : {"created", "replaced"}) {
    write_lines(path("link"), {line});
    EXPECT_EQ(get("target"), std::string(line) + '\n');
    EXPECT_TRUE(fs::is_symlink(path("link")));
  }
}

TEST_F(FileSink, APipeGetsEachBatchAtOnceUntilItsReaderGoes) {
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  io::detail::Descriptor reader(open(path("pipe").c_str(), O_RDONLY | O_NONBLOCK));
  const auto sink = text(path("pipe")).make<std::string>();
  sink->open({});
  give(*sink, {"one"});
  std::array<char, 16> bytes{};
  EXPECT_EQ(::read(reader.get(), bytes.data(), bytes.size()), 4);
  reader = io::detail::Descriptor();
  EXPECT_THAT(failure<OutputClosed>([&] { give(*sink, {"two"}); }), says({"pipe"}));
}

TEST_F(FileSink, OpenDescriptorsAreWrittenWhereTheyStand) {
  const io::detail::Descriptor log(open(put("log", "old\n").c_str(), O_WRONLY | O_APPEND));
  write_lines("/dev/fd/" + std::to_string(log.get()), {"new"});
  EXPECT_EQ(get("log"), "old\nnew\n");
  testing::internal::CaptureStdout();
  write_lines("-", {"out"});
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "out\n");
}

TEST_F(FileSink, FailuresNameThePathAndTheRemedy) {
  EXPECT_THAT(failure<Error>([&] { write_lines(path("no/a"), {}); }), says({"no/a", "create its directory"}));
  EXPECT_THAT(failure<Error>([&] { write_lines(path("."), {}); }), says({"name a file", "end it with /"}));
  const io::detail::Descriptor full(open("/dev/full", O_WRONLY));
  EXPECT_THAT(failure<Error>([&] { write_lines("/dev/fd/" + std::to_string(full.get()), {"x"}); }),
              says({"disk is full"}));
}

TEST_F(FileSink, AFailedWriteLeavesTheEarlierFileAlone) {
  put("a", "old\n");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{10, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string message = failure<Error>([&] { write_lines(path("a"), {"more than ten bytes"}); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(message, says({"cannot write"}));
  EXPECT_EQ(get("a"), "old\n");
  EXPECT_THAT(listing(), ElementsAre("a"));
}

}  // namespace
}  // namespace tidemark::io_test
