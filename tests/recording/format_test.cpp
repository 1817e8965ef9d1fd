#include <filesystem>
#include <limits>
#include <random>

#include "recording/recorder.hpp"
#include "recording/support.hpp"

namespace tidemark::recording_test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using Kind = SourceEvent::Kind;

const RecordedSource recorded_topic{
    .kind = RecordedSource::Kind::messages,
    .traits = {.event_times = true, .endless = true, .watermark_delay = 5s, .on_bad = OnBad::skip},
    .format = {.format = Format::text, .pattern = "(?P<word>.*)", .encoding = "utf-8"}};

Timestamp at(std::int64_t milliseconds) { return Timestamp{Duration{milliseconds}}; }

std::string segment(int number) { return "rec/0000000" + std::to_string(number) + ".tmrec"; }

std::string describe(const SourceEvent& event) {
  constexpr std::array names{"opened", "peeked", "items", "idle",   "active",
                             "ended",  "clock",  "gain",  "resumed"};
  const bool has_amount = event.kind >= Kind::clock;
  return names.at(static_cast<std::size_t>(event.kind)) +
         (' ' + std::to_string(has_amount ? event.amount : event.split));
}

std::string describe(const SourceEvent& event, const Message& message) {
  const auto time = [](std::optional<Timestamp> t) {
    return t ? std::to_string(t->time_since_epoch().count()) : "-";
  };
  const auto text = [](std::optional<std::string_view> t) { return t ? '"' + std::string(*t) + '"' : "-"; };
  return describe(event) + ": " + to_string(place_of(message)) + ' ' + text(message.key) + ' ' +
         text(message.payload) + ' ' + time(message.time) + ' ' + time(message.arrival);
}

/// Writes to a journal as the engine does, and reads recordings back as a line for each event and item.
class Segments : public WithFiles {
 protected:
  void start(const RecordOptions& options = {}, const std::string& name = "rec") {
    journal = sources::recording::make_recorder(path(name), recorded_topic, options, [this] { return now; });
    journal->open({});
  }

  void write(const std::vector<SourceEvent>& events) {
    journal->write(events);
    for (const SourceEvent& event : events) written.push_back(describe(event));
  }

  void write(Kind kind, std::uint32_t split, const std::vector<Message>& messages) {
    const Batch batch(messages);
    const SourceEvent event{kind, split, 0, &batch, 0, messages.size()};
    journal->write({&event, 1});
    for (const Message& message : messages) written.push_back(describe(event, message));
  }

  void write_word(std::string_view word) { write(Kind::items, 0, {{.topic = "t", .payload = word}}); }

  /// Every kind of entry.
  void write_sample() {
    write({{Kind::resumed, 0, 0}, {Kind::opened, 0}, {Kind::opened, 1}, {Kind::opened, 2}});
    write(Kind::peeked, 1, {{"clicks", 3, 700, "k", "first", at(1'600'000'000'000), at(1'600'000'000'000)}});
    write(Kind::items, 1,
          {{"clicks", 3, 700, "k", "first", at(1'600'000'000'000), at(1'600'000'000'000)},
           {"clicks", 3, 702, "", std::nullopt, at(1'599'999'999'000), at(1'599'999'998'000)}});
    write({{Kind::ended, 2},
           {Kind::idle, 1},
           {Kind::idle, 0},
           {Kind::gain, 0, 100},
           {Kind::clock, 0, 1'700'000'000'000}});
    write({{Kind::active, 0}});
    write(Kind::items, 0, {{"views", 0, 0, std::nullopt, "", std::nullopt, at(-5)}});
  }

  /// Three segments, of which the last has several blocks.
  void write_three_segments() {
    start({.keep = 80s});
    write({{Kind::opened, 0}});
    for (const char* word : {"one", "two"}) {
      write_word(word);
      now += 10s;
    }
    for (const char* word : {"three", "four", "five", "six"}) {
      write_word(word);
      block_ends.push_back(get(segment(3)).size());
    }
    journal->prepare();
  }

  Lines play(const std::string& recording, std::size_t max_records = 1000) {
    notes.clear();
    const auto source = sources::detail::replay_blocks(recording, {}, {});
    const auto splits = source->open([this](std::string_view note) { notes.emplace_back(note); });
    Lines lines;
    SourceEvent last;
    while (const auto block = splits.at(0)->poll({max_records, nullptr}).block) {
      auto& items = dynamic_cast<sources::detail::ReplayBlock&>(*block);
      io::detail::Vectors rows;
      detail::Entries entries;
      Records<Row> records{rows, entries};
      items.decode(records);
      auto next_event = entries.events.begin();
      for (std::size_t item = 0; item < entries.size(); ++item) {
        const SourceEvent* event =
            entries.kinds[item] == detail::Entry::Kind::event ? &*next_event++ : nullptr;
        if (event) last = *event;
        if (!event) lines.push_back(describe(last, items.message(item)));
        const bool tells_of_the_end = last.amount == max_duration.count() || last.kind == Kind::interrupted;
        if (event && last.kind != Kind::items && last.kind != Kind::peeked && !tells_of_the_end)
          lines.push_back(describe(last));
      }
    }
    return lines;
  }

  Lines play() { return play(path("rec")); }
  std::string refusal() {
    return failure<Error>([&] { return play(); });
  }
  Lines written_but(std::size_t last) const { return {written.begin(), written.end() - last}; }

  std::unique_ptr<Journal> journal;
  Timestamp now = at(1'700'000'000'000);
  Lines written;
  std::vector<std::size_t> block_ends;
};

TEST_F(Segments, RandomMessagesComeBackWhateverTheSegmentsAndChunks) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    std::string noise(400'000, '\0');
    for (char& byte : noise) byte = static_cast<char>(random());
    const auto number = [&] {
      using Limits = std::numeric_limits<std::int64_t>;
      const std::array choices{Limits::min(), Limits::max(),
                               static_cast<std::int64_t>(random()) >> (random() % 64)};
      return choices.at(random() % choices.size());
    };
    const auto text = [&] {
      return std::string_view(noise).substr(random() % 99, random() % (random() % 40 == 0 ? 400'000 : 9));
    };
    const auto maybe = [&](auto value) { return random() % 4 == 0 ? std::nullopt : std::optional{value}; };

    const std::string name = std::to_string(seed);
    written.clear();
    start({.segment_size = std::size_t{1} << (10 + seed)}, name);
    write({{Kind::opened, 0}, {Kind::opened, 1}});
    for (int round = 0; round < 20; ++round) {
      std::vector<Message> messages(1 + random() % 9);
      for (Message& message : messages) {
        message = {"t",
                   static_cast<std::int32_t>(random() % 2),
                   number(),
                   maybe(text()),
                   maybe(text()),
                   maybe(at(number())),
                   maybe(at(number()))};
      }
      write(Kind::items, random() % 2, messages);
    }
    journal->prepare();
    EXPECT_TRUE(play(path(name), 1 + seed * seed) == written);
    EXPECT_THAT(notes, IsEmpty());
  }
}

// The fixture is never written again: every release must read it.
TEST_F(Segments, VersionOneIsStillRead) {
  start({.segment_size = 200});
  write_sample();
  journal->prepare();
  for (const std::string& recording :
       {path("rec"), std::string(TIDEMARK_SOURCE "/tests/recording/version-1-messages.rec")}) {
    EXPECT_EQ(play(recording), written);
    EXPECT_THAT(notes, IsEmpty());
    const auto [kind, traits, format, incremental] = recorded_source(recording);
    EXPECT_FALSE(incremental);
    EXPECT_EQ(std::tie(kind, traits.event_times, traits.endless, traits.watermark_delay, traits.on_bad),
              std::tuple(recorded_topic.kind, true, true, 5s, OnBad::skip));
    EXPECT_EQ(std::tie(format.format, format.separator, format.pattern, format.encoding),
              std::tie(recorded_topic.format.format, recorded_topic.format.separator,
                       recorded_topic.format.pattern, recorded_topic.format.encoding));
  }
}

TEST_F(Segments, EachWriteCanBeReadAtOnce) {
  start();
  write({{Kind::opened, 0}});
  for (const char* word : {"one", "two"}) {
    write_word(word);
    EXPECT_EQ(play(), written);
    EXPECT_THAT(notes, ElementsAre(says({"00000001.tmrec is cut short", "last whole block"})));
  }
}

TEST_F(Segments, ACutAtAnyBytePlaysUpToTheLastWholeBlock) {
  write_three_segments();
  const std::string whole = get(segment(3));
  for (std::size_t size = 0; size < whole.size(); ++size) {
    SCOPED_TRACE(size);
    const Lines expected =
        written_but(std::ranges::count_if(block_ends, [&](std::size_t end) { return end > size; }));
    put(segment(3), whole.substr(0, size));
    EXPECT_EQ(play(), expected);
    EXPECT_THAT(notes, ElementsAre(says({"00000003.tmrec is cut short"})));

    // As after a power cut. Where the byte was a zero anyway, the cut is at a later one.
    if (whole[size] == '\0') continue;
    put(segment(3), whole.substr(0, size) + std::string(whole.size(), '\0'));
    EXPECT_EQ(play(), expected);
    EXPECT_THAT(notes, ElementsAre(says({"00000003.tmrec is cut short"})));
  }
}

TEST_F(Segments, ACrashBetweenSegmentsLosesNothing) {
  start({.segment_size = 1});
  write({{Kind::opened, 0}});
  write_word("one");
  const std::string unclosed = get(segment(2));
  write({});
  put(segment(2), unclosed);
  const std::string begun = get(segment(3));
  for (std::size_t size = 0; size <= begun.size(); ++size) {
    put(segment(3), begun.substr(0, size));
    EXPECT_EQ(play(), written) << size;
    EXPECT_THAT(notes, ElementsAre(says({"00000002.tmrec is cut short", "after record 1"}))) << size;
  }
}

TEST_F(Segments, ACutInAnEarlierSegmentIsRefused) {
  write_three_segments();
  for (const int number : {1, 2}) {
    const std::string whole = get(segment(number));
    for (std::size_t size = 0; size < whole.size(); ++size) {
      put(segment(number), whole.substr(0, size));
      EXPECT_THAT(refusal(), says({segment(number).c_str(), "is damaged", "cut short"})) << size;
    }
    put(segment(number), whole);
  }
}

TEST_F(Segments, AChangeToAnyByteIsRefused) {
  write_three_segments();
  std::mt19937 random(1);
  for (const int number : {1, 2, 3}) {
    const std::string whole = get(segment(number));
    for (std::size_t byte = 0; byte < whole.size(); ++byte) {
      std::string changed = whole;
      while (changed == whole) changed[byte] = static_cast<char>(1 + random() % 255);
      put(segment(number), changed);
      EXPECT_THAT(refusal(), says({segment(number).c_str()})) << byte;
    }
    put(segment(number), whole);
  }
}

TEST_F(Segments, BlocksThatAreLostRepeatedOrZeroedAreRefused) {
  write_three_segments();
  const std::string whole = get(segment(3));
  const std::string block = whole.substr(block_ends[0], block_ends[1] - block_ends[0]);
  for (const std::string& instead : {std::string(), block + block, std::string(block.size(), '\0')}) {
    put(segment(3), std::string(whole).replace(block_ends[0], block.size(), instead));
    EXPECT_THAT(refusal(), says({"00000003.tmrec is damaged", "at byte"}));
  }
}

TEST_F(Segments, AMissingSegmentIsNamed) {
  write_three_segments();
  for (const int number : {1, 2, 3}) {
    fs::rename(path(segment(number)), path("aside"));
    EXPECT_THAT(refusal(), says({segment(number).c_str(), "is missing"}));
    fs::rename(path("aside"), path(segment(number)));
  }
  EXPECT_EQ(play(), written);
}

TEST_F(Segments, ASegmentFromElsewhereIsRefused) {
  write_three_segments();
  put(segment(3), get(segment(2)));
  EXPECT_THAT(refusal(), says({"00000003.tmrec", "written as segment 2"}));
  start({}, "other");
  put(segment(1), get("other/00000001.tmrec"));
  EXPECT_THAT(refusal(), says({"00000002.tmrec", "two recordings"}));
}

TEST_F(Segments, ANewerVersionIsRefusedBeforeAnythingPlays) {
  write_three_segments();
  put(segment(2), get(segment(2)).replace(8, 1, "\2"));
  EXPECT_THAT(failure<Error>([&] { return recorded_source(path("rec")); }),
              says({"00000002.tmrec has version 2", "up to version 1", "newer Tidemark"}));
}

TEST_F(Segments, OnlySegmentsThatAreWhollyOlderThanKeepAreDropped) {
  start({.keep = 80s});
  write({{Kind::opened, 0}});
  for (int second = 0; second <= 200; ++second, now += 1s) write_word(std::to_string(second));
  journal->prepare();

  EXPECT_EQ(std::distance(fs::directory_iterator(path("rec")), {}), 9);
  const Lines lines = play();
  EXPECT_THAT(notes, ElementsAre(says({"begins in the middle", "2023-11-14T22:15:20"})));
  ASSERT_EQ(lines.size(), 2 + 81);
  EXPECT_THAT(lines[1], says({"peeked", "\"119\""}));
  EXPECT_EQ(Lines(lines.begin() + 2, lines.end()), Lines(written.end() - 81, written.end()));
}

TEST_F(Segments, ASegmentRestatesWhatIsInForce) {
  start({.segment_size = 1});
  write_sample();
  journal->prepare();
  EXPECT_THAT(play(path(segment(5))),
              ElementsAre("resumed 0", "opened 0", "opened 1", "opened 2", "ended 2",
                          R"(peeked 1: clicks[3], offset 702 "" - 1599999999000 1599999998000)", "idle 1",
                          "idle 0", "clock 1700000000000", "active 0"));
  EXPECT_THAT(play(path(segment(6))),
              testing::AllOf(testing::Contains("idle 1"), testing::Not(testing::Contains("idle 0"))));
}

TEST_F(Segments, NothingIsOverwritten) {
  const auto refused = [&](const char* name) {
    return failure<InvalidPipeline>([&] { return recorder(path(name), recorded_topic); });
  };
  const auto too_late = recorder(path("rec"), recorded_topic);
  write_three_segments();
  EXPECT_THAT(refused("rec"), says({"rec already holds a recording", "never overwritten"}));
  EXPECT_THROW(too_late->open({}), InvalidPipeline);
  put("notes/file", "");
  EXPECT_THAT(refused("notes"), says({"notes already exists"}));
  EXPECT_THAT(refused("notes/file"), says({"file already exists"}));
  EXPECT_EQ(play(), written);
}

TEST_F(Segments, ARunThatFailsLeavesItsRecordingOnlyIfItHasRecords) {
  start();
  write({{Kind::opened, 0}});
  journal.reset();
  EXPECT_THAT(listing(), IsEmpty());

  start();
  write({{Kind::opened, 0}});
  write_word("one");
  journal.reset();
  EXPECT_EQ(play().size(), 2);
}

TEST_F(Segments, RecordingsAreToldFromOtherPaths) {
  write_three_segments();
  EXPECT_TRUE(is_recording(path("rec")));
  EXPECT_TRUE(is_recording(path(segment(2))));
  for (const std::string& other : {put("logs/1.tmrec", ""), path("logs"), path("none"), std::string("-")}) {
    EXPECT_FALSE(is_recording(other)) << other;
    EXPECT_THAT(failure<InvalidPipeline>([&] { return recorded_source(other); }),
                says({"there is no recording at"}));
  }
}

TEST_F(Segments, WrongOptionsAreRefused) {
  EXPECT_THAT(failure<InvalidPipeline>([&] { start({.keep = 0s}); }), says({"RecordOptions::keep"}));
  EXPECT_THAT(failure<InvalidPipeline>([&] { return recorder("-", recorded_topic); }), says({"a directory"}));
  EXPECT_THAT(
      failure<InvalidPipeline>([&] { return recorder(path("rec"), {.traits = {.watermarks = true}}); }),
      says({"cannot be recorded"}));
  EXPECT_THAT(failure<Error>([&] { start({}, "no/rec"); }), says({"cannot create the recording", "no/rec"}));
}

}  // namespace
}  // namespace tidemark::recording_test
