#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <deque>
#include <filesystem>
#include <future>
#include <random>
#include <set>

#include "recording/support.hpp"
#include "tidemark/io/detail/descriptor.hpp"
#include "tidemark/sources/recording.hpp"
#include "tidemark/testing/capture.hpp"
#include "tidemark/testing/state.hpp"
#include "tidemark/tidemark.hpp"

namespace tidemark::recording_test {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Rows = std::unique_ptr<Source<Row>>;

struct Click {
  std::string user;
  std::int64_t time = 0;
};
BOOST_DESCRIBE_STRUCT(Click, (), (user, time))

const std::vector<Field> user_and_time{{"user", true}, {"time", true}};

std::string click(std::string_view user, std::int64_t second) {
  return R"({"user":")" + std::string(user) + R"(","time":)" + std::to_string(second) + "}\n";
}

ReadOptions<Row> timed() {
  return ReadOptions<Row>{}.event_time([](const Row& row) { return Timestamp{1s * row[1].as_integer()}; });
}

Firing early_after(Duration delay) {
  return {.trigger = after_watermark().early(after_delay(delay)), .mode = Mode::accumulating};
}

/// A pipeline, and all that comes out of it.
class Job {
 public:
  /// Notes each record, and each bad one with its place and bytes.
  Stream<Row> read(Rows source, const ReadOptions<Row>& options = {},
                   std::unique_ptr<Journal> journal = nullptr) {
    const Input<Row> input = pipeline.read(std::move(source), options);
    if (journal) input.record(std::move(journal));
    input.for_each(
        [&lines = rows.emplace_back()](const Row& row) { lines.push_back(io_test::json_of(row)); });
    input.bad().for_each([&lines = bad.emplace_back()](const BadRecord& record) {
      lines.push_back(to_string(record.place) + ": " + record.bytes + ": " + record.reason);
    });
    return input;
  }

  void count_in(const Stream<Row>& stream, Duration window, const Firing& firing = {}) {
    panes = testing::capture(stream.window(fixed(window), firing).combine(count()));
  }

  void run(RunOptions options = {.threads = 2}) {
    options.on_notice = [this](std::string_view note) { notes.emplace_back(note); };
    summary = pipeline.run(options);
  }

  void start() {
    running_ = std::async(std::launch::async, [this] { run(); });
  }

  void wait() { running_.get(); }

  void drain() {
    pipeline.drain();
    wait();
  }

  [[nodiscard]] std::vector<std::int64_t> counts() const {
    std::vector<std::int64_t> values;
    for (const auto& pane : *panes) values.push_back(pane.value);
    return values;
  }

  /// The summary's own total leaves out a record that another branch has taken.
  [[nodiscard]] std::uint64_t late() const {
    std::uint64_t total = 0;
    for (const StepSummary& step : summary.steps) total += step.late;
    return total;
  }

  void expect_as(const Job& live) const {
    EXPECT_EQ(rows, live.rows);
    EXPECT_EQ(bad, live.bad);
    EXPECT_EQ(late(), live.late());
    EXPECT_EQ(summary.largest_leap, live.summary.largest_leap);
    if (panes) {
      EXPECT_EQ(*panes, *live.panes);
    }
  }

  Pipeline pipeline;
  std::deque<Lines> rows;  // For each source.
  std::deque<Lines> bad;
  std::shared_ptr<const std::vector<testing::Captured<std::int64_t>>> panes;
  RunSummary summary;
  Lines notes;

 private:
  std::future<void> running_;
};

/// A fixed range of a topic, in which each partition comes as one batch.
class Topic final : public sources::detail::BatchSource {
 public:
  explicit Topic(std::vector<std::vector<Message>> partitions) : partitions_(std::move(partitions)) {}

  SourceTraits traits() const override {
    return {.event_times = true, .watermark_delay = 5s, .on_bad = OnBad::skip};
  }

  sources::detail::BatchSplits open(const Notify& /*notify*/) override {
    sources::detail::BatchSplits splits;
    for (const auto& messages : partitions_) splits.push_back(std::make_unique<Partition>(messages));
    return splits;
  }

  sources::detail::BatchSplits discover(const std::function<void()>& /*wake*/) override { return {}; }

 private:
  class Partition final : public sources::detail::BatchSplit {
   public:
    explicit Partition(const std::vector<Message>& messages) : batch_(std::make_unique<Batch>(messages)) {}

    sources::detail::PolledBatch poll(const PollRequest& /*request*/) override {
      return batch_ ? sources::detail::PolledBatch{std::move(batch_)}
                    : sources::detail::PolledBatch{.ended = true};
    }

   private:
    std::unique_ptr<Batch> batch_;
  };

  std::vector<std::vector<Message>> partitions_;
};

class Replay : public WithFiles {
 protected:
  Stream<Row> record(Rows source, const ReadOptions<Row>& options = {}, const std::string& name = "rec") {
    recorded.traits = source->traits();
    return live.read(std::move(source), options, recorder(path(name), recorded, record_options));
  }

  /// Records a run over a file, checks that the replay agrees, and gives its rows.
  Lines round_trip(const std::string& name, std::string_view bytes, const std::vector<Field>& fields,
                   const FormatOptions& format = {}) {
    Job first;
    first.read(row_files({put(name, bytes)}, fields, format), {},
               recorder(path(name + ".rec"), {.format = format}));
    first.run();
    std::filesystem::remove(path(name));
    Job again;
    again.read(row_recording(path(name + ".rec"), fields));
    again.run();
    again.expect_as(first);
    EXPECT_THAT(again.notes, IsEmpty());
    for (const std::string& line : again.bad[0]) again.rows[0].push_back(line.substr(path("").size()));
    return again.rows[0];
  }

  /// Replays the live count, in several ways that must not matter.
  void expect_same_count(const std::vector<Field>& fields, const ReadOptions<Row>& options,
                         const Firing& firing) {
    for (const RunOptions& run :
         {RunOptions{.threads = 1, .batch_size = 1}, {.threads = 3, .batch_size = 7}, {.speed = 2000}}) {
      Job job;
      job.count_in(job.read(row_recording(path("rec"), fields), options), 10s, firing);
      job.run(run);
      job.expect_as(live);
      EXPECT_THAT(job.notes, IsEmpty());
    }
  }

  void await_read(std::uint64_t count) const {
    await([&] { return live.pipeline.progress().read == count; });
  }
  void await_panes(std::uint64_t count) const {
    await([&] { return live.pipeline.progress().panes == count; });
  }

  RecordedSource recorded;
  RecordOptions record_options;
  Job live;
};

TEST_F(Replay, JsonKeepsItsLinesAndItsBadRecords) {
  const auto fields = named({"a", "_line"});
  EXPECT_THAT(round_trip("a.jsonl", "\xEF\xBB\xBF{\"a\":1}\r\n\n{\"a\":\n\xFF\n{\"a\":2}", fields),
              ElementsAre("[1,1]", "[2,5]", says({"a.jsonl, line 3: {\"a\":: "}), says({"line 4: \xFF: "})));
  EXPECT_THAT(round_trip("b.json", "\n[{\"a\":\n1},\n {\"a\":2}]", fields), ElementsAre("[1,2]", "[2,4]"));
  EXPECT_THAT(round_trip("c.jsonl.gz", io_test::compressed("c.gz", "{\"a\":3}"), named({"a", "_file"})),
              ElementsAre(says({"[3,", "/c.jsonl.gz"})));
  EXPECT_THAT(round_trip("empty.jsonl", "", fields), IsEmpty());
}

TEST_F(Replay, GoesOnFromEachCheckpointUnlessItIsAnotherRecording) {
  put("a.jsonl", click("a", 1) + click("a", 12) + "bad\n" + click("a", 3) + click("a", 31));
  put("b.jsonl", click("b", 2) + click("b", 25) + click("b", 14) + click("b", 47));
  const ReadOptions<Row> options = timed().watermark_delay(1s);
  live.count_in(record(row_files({path("*.jsonl")}, user_and_time), options), 10s);
  live.run();

  const StateOptions state = testing::state_in_memory();
  Lines rows;
  std::vector<testing::Captured<std::int64_t>> panes;
  for (bool finished = false; !finished;) {
    Job job;
    job.count_in(job.read(row_recording(path("rec"), user_and_time), options), 10s);
    const auto stop = [&](const Checkpoint&) { job.pipeline.stop(); };
    job.run({.threads = 2, .batch_size = 1, .state = state, .on_checkpoint = stop});
    finished = !job.summary.interrupted;
    rows.insert(rows.end(), job.rows[0].begin(), job.rows[0].end());
    panes.insert(panes.end(), job.panes->begin(), job.panes->end());
  }
  EXPECT_EQ(rows, live.rows[0]);
  EXPECT_EQ(panes, *live.panes);

  std::filesystem::remove_all(path("rec"));
  Job recording_again;
  recording_again.read(row_files({path("*.jsonl")}, user_and_time), options, recorder(path("rec"), recorded));
  recording_again.run();
  Job other;
  other.count_in(other.read(row_recording(path("rec"), user_and_time), options), 10s);
  EXPECT_THAT(failure<Error>([&] { other.run({.state = state}); }), says({"rec", "replaced"}));
}

TEST_F(Replay, CsvKeepsItsHeaderAndItsSyntax) {
  const auto fields = named({"b", "_line"});
  EXPECT_THAT(round_trip("a.csv", "Report\n\na;b\n1;\"x\n\"\"y\"\n2\n3;z", fields),
              ElementsAre(R"(["x\n\"y",4])", R"(["z",7])", says({"line 6: 2: the row has 1 cell"})));
  EXPECT_THAT(round_trip("mac.csv", "a, b\r1, 2\r", fields), ElementsAre(R"(["2",2])"));
  EXPECT_THAT(
      round_trip("latin.dat", "\xE4:b\n1:\xE9\n", named({"*"}), {.separator = ':', .encoding = "latin1"}),
      ElementsAre(R"([{"ä":"1","b":"é"}])"));
}

TEST_F(Replay, TextKeepsItsPatternUnlessGivenAnother) {
  EXPECT_THAT(round_trip("a.log", "GET /a\n\n?\n", named({"verb"}), {.pattern = "(?P<verb>[A-Z]+) "}),
              ElementsAre(R"(["GET"])", says({"line 3: ?: ", "does not match"})));
  Job other;
  other.read(row_recording(path("a.log.rec"), named({"end"}), {.format = {.pattern = "(?P<end>.$)"}}));
  other.run();
  EXPECT_THAT(other.rows[0], ElementsAre(R"(["a"])", R"(["?"])"));
}

TEST_F(Replay, AvroKeepsItsSchemaAndItsPlaces) {
  const std::string schema = R"({"type":"record","name":"r","fields":[{"name":"n","type":"int"}]})";
  const std::string marker(16, 'm');
  // Lengths and numbers are doubled. The block has two records in two bytes.
  const std::string file = "Obj\1\2\26avro.schema\x82\1" + schema + '\0' + marker + "\4\4\2\16" + marker;
  EXPECT_THAT(round_trip("a.avro", file, named({"n", "_line"})), ElementsAre("[1,1]", "[7,2]"));
  Job other;
  other.read(row_recording(path("a.avro.rec"), {}),
             ReadOptions<Row>{}.screen([](Row&) -> bool { throw BadInput("no"); }));
  other.run();
  EXPECT_THAT(other.bad[0], ElementsAre(says({"a.avro, record 1"}), says({"a.avro, record 2"})));
}

TEST_F(Replay, FilesOutOfOrderGiveTheSamePanesAndDrops) {
  std::mt19937 random(4);
  for (const char* name : {"in/a.jsonl", "in/b.jsonl", "in/c.jsonl"}) {
    std::string lines;
    const auto start = static_cast<std::int64_t>(random() % 100);
    for (int i = 0; i < 300; ++i) lines += i % 50 == 0 ? "oops\n" : click(name, start + i + random() % 30);
    put(name, lines);
  }
  record_options.segment_size = 1;
  const auto options = timed().watermark_delay(2s);
  live.count_in(record(row_files({path("in/*")}, user_and_time), options), 10s, early_after(3s));
  live.run({.threads = 2, .batch_size = 100});
  EXPECT_GT(live.late(), 0);
  EXPECT_EQ(live.summary.bad, 18);
  expect_same_count(user_and_time, options, early_after(3s));

  // Each segment is a recording in itself, and together they have each record once.
  Lines rows;
  for (const auto& segment :
       std::set<std::filesystem::path>(std::filesystem::directory_iterator(path("rec")), {})) {
    Job job;
    job.count_in(job.read(row_recording(segment, user_and_time), options), 10s);
    job.run();
    rows.insert(rows.end(), job.rows[0].begin(), job.rows[0].end());
  }
  EXPECT_EQ(rows, live.rows[0]);
}

TEST_F(Replay, AFollowedRunKeepsItsTicksAndItsIdleness) {
  const std::string busy = put("in/busy.jsonl", "");
  const std::string quiet = put("in/quiet.jsonl", "");
  const auto options = timed().idle_timeout(1ms);
  live.count_in(record(row_follow({path("in/*")}, user_and_time), options), 10s, early_after(5ms));
  live.start();
  await(
      [&] { return !live.pipeline.watermarks().empty() && live.pipeline.watermarks()[0].idle_splits == 2; });
  append(busy, click("a", 1));
  await_panes(1);
  append(busy, click("a", 2));
  await_panes(2);
  append(busy, click("a", 21));  // Closes the first window only because the other file is idle.
  await_panes(4);
  append(quiet, click("late", 3));
  put("in/new.jsonl", click("b", 22));
  await_panes(5);
  await_read(5);
  live.drain();

  EXPECT_THAT(live.counts(), ElementsAre(1, 2, 2, 1, 2, 2));
  EXPECT_EQ(live.late(), 1);
  expect_same_count(user_and_time, options, early_after(5ms));
  EXPECT_TRUE(recorded_source(path("rec")).traits.endless);
}

TEST_F(Replay, IdleAdvanceIsReplayed) {
  const auto options = timed().watermark_delay(0s).idle_timeout(1ms).idle_advance();
  const std::string file = put("a.jsonl", click("a", 9));
  live.count_in(record(row_follow({file}, user_and_time), options), 10s);
  live.start();
  await_panes(1);
  append(file, click("late", 9));
  await_read(2);
  live.drain();
  EXPECT_EQ(live.late(), 1);
  expect_same_count(user_and_time, options, {});
}

TEST_F(Replay, AReplacedFileKeepsBothHeaders) {
  const std::string file = put("a.csv", "a,b\n1,2\n");
  record(row_follow({file}, named({"b"})));
  live.start();
  await_read(1);
  std::filesystem::rename(put("next", "b;a\n3;4\n"), file);
  await_read(2);
  live.drain();

  Job job;
  job.read(row_recording(path("rec"), named({"a", "_line"})));
  job.run();
  EXPECT_THAT(job.rows[0], ElementsAre(R"(["1",2])", R"(["4",2])"));
}

TEST_F(Replay, FollowedStandardInputTicksAndEndsWithItsWriter) {
  using io::detail::Descriptor;
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  const Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  const Descriptor original(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  dup2(reader.get(), STDIN_FILENO);

  live.count_in(record(row_follow({"-"}, user_and_time), timed()), 10s, early_after(5ms));
  live.start();
  const std::string lines = click("a", 1) + click("b", 2);
  const std::size_t half = lines.size() - 5;
  EXPECT_EQ(write(writer.get(), lines.data(), half), half);
  await_panes(1);
  EXPECT_EQ(write(writer.get(), lines.data() + half, 5), 5);
  await_panes(2);
  writer = Descriptor();
  live.wait();
  dup2(original.get(), STDIN_FILENO);

  EXPECT_THAT(live.counts(), ElementsAre(1, 2, 2));
  expect_same_count(user_and_time, timed(), early_after(5ms));
}

TEST_F(Replay, TwoSourcesKeepTheirOrder) {
  const std::string left = put("left.jsonl", click("a", 1));
  const std::string right = put("right.jsonl", click("b", 2));
  const auto options = timed().watermark_delay(0s).idle_timeout(std::nullopt);
  const Stream<Row> first = record(row_follow({left}, user_and_time), options, "left");
  const Stream<Row> second = record(row_follow({right}, user_and_time), options, "right");
  live.count_in(flatten(first, second), 10s);
  live.start();
  await_read(2);
  append(left, click("a", 12));
  await_read(3);
  // The left source holds the second window open, though its recording has no more.
  append(right, click("b", 3) + click("b", 35) + click("b", 13) + click("late", 4));
  await_read(7);
  live.drain();
  EXPECT_THAT(live.counts(), ElementsAre(3, 2, 1));

  Job job;
  const Stream<Row> replayed = job.read(row_recording(path("left"), user_and_time), options);
  job.count_in(flatten(replayed, job.read(row_recording(path("right"), user_and_time), options)), 10s);
  job.run();
  EXPECT_EQ(job.counts(), live.counts());
  EXPECT_EQ(job.late(), 1);
}

TEST_F(Replay, MessagesKeepTheirEnvelopesAndTheirSourcesDefaults) {
  const auto message = [](int partition, int offset, std::optional<std::string_view> payload, int time,
                          int arrival) {
    return Message{"t", partition, offset, "key", payload, Timestamp{1s * time}, Timestamp{1s * arrival}};
  };
  const auto fields = named({"n", "_topic", "_partition", "_offset", "_key", "_kafka_time"});
  auto topic = std::make_unique<Topic>(std::vector<std::vector<Message>>{
      {message(0, 5, R"({"n":1})", 1, 1), message(0, 6, std::nullopt, 2, 2),
       message(0, 9, R"({"n":2})", 30, 30), message(0, 10, R"({"n":3})", 3, 31)},
      {message(1, 0, "{", 1, 1), message(1, 1, R"({"n":4})", 2, 4), message(1, 2, R"({"n":5})", 86'400, 5),
       message(1, 3, R"({"n":6})", 4, 8), message(1, 4, R"({"n":7})", 40, 40)}});
  recorded.kind = RecordedSource::Kind::messages;
  live.count_in(record(sources::detail::message_source<Row>(
                    std::move(topic), std::make_unique<MessageReader>(fields), sources::detail::FillRow{})),
                10s, early_after(2s));
  live.run();
  EXPECT_EQ(live.summary.bad, 3);
  EXPECT_EQ(live.late(), 1);
  expect_same_count(fields, {}, early_after(2s));

  // A replay can be recorded in its turn.
  Job copy;
  copy.read(row_recording(path("rec"), fields), {}, recorder(path("copy"), recorded_source(path("rec"))));
  copy.run();
  std::filesystem::remove_all(path("rec"));
  std::filesystem::rename(path("copy"), path("rec"));
  expect_same_count(fields, {}, early_after(2s));
}

TEST_F(Replay, AnotherJobGetsWhatItWouldHaveGotFromTheFile) {
  const std::string file = put("a.jsonl", click("a", 1) + click("b", 70) + "{\"time\":5}\n" + click("c", 2));
  record(row_files({file}, named({"user"})), ReadOptions<Row>{}.screen([](Row&) { return false; }));
  live.run();

  Job direct;
  Job replayed;
  direct.count_in(direct.read(row_files({file}, user_and_time), timed().watermark_delay(0s)), 1min);
  replayed.count_in(replayed.read(row_recording(path("rec"), user_and_time), timed().watermark_delay(0s)),
                    1min);
  direct.run();
  replayed.run();
  EXPECT_THAT(replayed.counts(), ElementsAre(1, 1));
  replayed.expect_as(direct);
}

TEST_F(Replay, AStructIsReadFromTheFixtureOfVersionOne) {
  const auto source = recording<Click>(TIDEMARK_SOURCE "/tests/recording/version-1-files.rec");
  const auto chunk = source->open(nullptr).at(0)->poll({100, nullptr}).chunk;
  detail::ColumnOf<Click> decoded;
  detail::Entries entries;
  detail::decode_chunk(*chunk, {}, decoded, entries);
  const std::vector<Click>& clicks = decoded.values;
  ASSERT_EQ(clicks.size(), 2);
  EXPECT_EQ(clicks[1].user, "B;o");
  EXPECT_EQ(clicks[1].time, 2);
  EXPECT_EQ(recorded_source(TIDEMARK_SOURCE "/tests/recording/version-1-files.rec").format.separator, ';');
}

TEST_F(Replay, AFieldThatIsNotThereFailsAsItWouldHaveLive) {
  const auto replay = [&](const char* name) {
    Job job;
    job.read(row_recording(path(name), named({"usr"})));
    job.run();
    return job.notes;
  };
  round_trip("a.csv", "user\na\n", {});
  EXPECT_THAT(failure<InvalidPipeline>([&] { return replay("a.csv.rec"); }),
              says({"a.csv", "no column", "user"}));
  round_trip("a.jsonl", click("a", 1), {});
  EXPECT_THAT(failure<InvalidPipeline>([&] { return replay("a.jsonl.rec"); }),
              says({"no record has a field", "user"}));

  record(row_follow({put("b.jsonl", click("a", 1))}, named({"usr"})));
  live.start();
  await_read(1);
  live.drain();
  EXPECT_THAT(replay("rec"), ElementsAre(says({"no record has a field"})));
}

TEST_F(Replay, ARunThatFailsLeavesTheRecordsThatLedToIt) {
  record(row_files({put("a.jsonl", click("a", 1) + click("b", 2))}, user_and_time))
      .for_each([](const Row& row) {
        if (row[0].as_text() == "b") throw std::runtime_error("no");
      });
  EXPECT_THROW(live.run(), StepFailed);
  Job job;
  job.read(row_recording(path("rec"), user_and_time));
  job.run();
  EXPECT_EQ(job.rows[0].size(), 2);
  EXPECT_THAT(job.notes, ElementsAre(says({"cut short", "failed"})));
}

TEST_F(Replay, ASourceOfAnotherKindIsRefused) {
  recorded.kind = RecordedSource::Kind::messages;
  record(row_files({put("a.jsonl", click("a", 1))}, user_and_time));
  EXPECT_THAT(failure<InvalidPipeline>([&] { live.run(); }),
              says({"a.jsonl cannot be recorded as messages"}));
}

}  // namespace
}  // namespace tidemark::recording_test
