#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <semaphore>
#include <thread>

#include "io/support.hpp"
#include "tidemark/io/detail/descriptor.hpp"

namespace tidemark::io_test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

class FileSource : public WithFiles {
 protected:
  Lines matches(std::initializer_list<const char*> patterns) {
    Lines paths;
    for (const char* pattern : patterns) paths.push_back(path(pattern));
    Lines names;
    for (const auto& item : drain(row_files(paths, named({"_file"})))) {
      names.emplace_back(item.value[0].as_text().substr(path("").size()));
    }
    return names;
  }
};

std::string numbered(int from, int to) {
  std::string lines;
  for (int i = from; i < to; ++i) {
    lines += "{\"n\":" + std::to_string(i) + R"(,"pad":")" + std::string(i * 7 % 300, 'x') + "\"}\n";
  }
  return lines;
}

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

TEST_F(FileSource, GlobsAreSorted) {
  for (const char* name : {"b.txt", "a.txt", "a.log", ".a.txt", "d/c.txt", "d/e/f.txt", "[x].log"})
    put(name, "x");
  std::filesystem::create_directory_symlink(path(""), path("d/loop"));
  EXPECT_THAT(matches({"*.txt"}), ElementsAre("a.txt", "b.txt"));
  EXPECT_THAT(matches({"**/*.txt"}), ElementsAre("a.txt", "b.txt", "d/c.txt", "d/e/f.txt"));
  EXPECT_THAT(matches({"d/**"}), ElementsAre("d/c.txt", "d/e/f.txt"));
  EXPECT_THAT(matches({"*/[a-c].tx?"}), ElementsAre("d/c.txt"));
  EXPECT_THAT(matches({"[x].log"}), ElementsAre("[x].log"));
  EXPECT_THAT(matches({"b.txt", "?.txt"}), ElementsAre("b.txt", "a.txt"));
}

TEST_F(FileSource, NoMatchIsAnError) {
  put("d/clicks.csv", "");
  EXPECT_THAT(failure<InvalidPipeline>([&] { return matches({"*.csv"}); }),
              says({"no file matches", "*.csv"}));
  EXPECT_THAT(failure<InvalidPipeline>([&] { return matches({"d/click.csv"}); }), says({"d/clicks.csv?"}));
  EXPECT_THAT(failure<InvalidPipeline>([&] { return matches({"d"}); }), says({"is a directory"}));
}

TEST_F(FileSource, EachFileHasItsOwnFormatAndHeader) {
  put("1.csv", "a,b\n1,2\n");
  put("2.TSV", "b\ta\n4\t3\n");
  put("3.json.gz", compressed(".gz", R"({"a":5})"));
  EXPECT_THAT(describe(drain(row_files({path("*")}, named({"a"})))),
              ElementsAre(R"(["1"])", R"(["3"])", "[5]"));
}

TEST_F(FileSource, AFileIsOpenOnlyWhileItIsRead) {
  const auto source = row_files({put("a.jsonl", numbered(0, 5))}, {});
  const auto before = open_descriptors();
  const auto splits = source->open(nullptr);
  EXPECT_EQ(open_descriptors(), before);
  const auto chunk = splits[0]->poll({2, nullptr}).chunk;
  EXPECT_EQ(open_descriptors(), before + 1);
  EXPECT_TRUE(splits[0]->seek({}));
  EXPECT_EQ(open_descriptors(), before);
  EXPECT_EQ(drain(*splits[0]).size(), 5);
  EXPECT_EQ(open_descriptors(), before);

  std::vector<Item<Row>> items;
  decode_into(*chunk, items);
  ASSERT_EQ(items.size(), 2);
  EXPECT_EQ(items[1].after, (Position{static_cast<std::int64_t>(numbered(0, 2).size()), 2}));
}

TEST_F(FileSource, AWildcardPassesOverWhatHadoopHides) {
  for (const char* name : {"out/_SUCCESS", "out/_day=1/a", "out/_temporary/0/a", "out/b", "out/c._COPYING_"})
    put(name, "");
  const auto names = [&](const char* glob) {
    Lines found;
    const auto source = row_files({path(glob)}, {});
    for (const auto& split : source->open([&](std::string_view note) { notes.emplace_back(note); }))
      found.push_back(split->name().substr(path("").size()));
    return found;
  };
  EXPECT_THAT(names("out/**"), ElementsAre("out/_day=1/a", "out/b"));
  EXPECT_THAT(notes, ElementsAre(says({"out/_SUCCESS", "Hadoop"})));
  EXPECT_THAT(names("out/_*/*/a"), ElementsAre("out/_temporary/0/a"));
  EXPECT_THAT(failure<InvalidPipeline>([&] { return names("out/*/0/a"); }), says({"no file", "_temporary"}));
}

TEST_F(FileSource, ReadsAcrossBuffersArchivesAndTheirMembers) {
  const std::string first = numbered(0, 1500);
  const std::string second =
      R"({"n":1500,"pad":")" + std::string(700'000, 'x') + "\"}\n" + numbered(1501, 3000);
  Lines expected;
  for (int i = 0; i < 3000; ++i)
    expected.push_back("[" + std::to_string(i) + "," + std::to_string(i + 1) + "]");
  EXPECT_EQ(read("a.jsonl", first + second, named({"n", "_line"})), expected);
  for (const char* name : {"a.jsonl.gz", "a.jsonl.zst"}) {
    EXPECT_EQ(read(name, compressed(name, first) + compressed(name, "") + compressed(name, second),
                   named({"n", "_line"})),
              expected);
  }
}

TEST_F(FileSource, AnArchiveCutAnywhereIsAnError) {
  for (const char* name : {"a.jsonl.gz", "a.jsonl.zst"}) {
    const std::string archive = compressed(name, numbered(0, 3));
    for (std::size_t size = 0; size < archive.size(); ++size) {
      EXPECT_THAT(failure<Error>([&] { return read(name, archive.substr(0, size), {}); }),
                  says({name, "cut off"}));
    }
    EXPECT_THAT(failure<Error>([&] { return read(name, numbered(0, 3), {}); }), says({name, "damaged"}));
    EXPECT_THAT(failure<Error>([&] { return read(name, archive + "and more junk", {}); }), says({"damaged"}));
  }
}

TEST_F(FileSource, ARecordThatNeverEndsIsRefused) {
  std::filesystem::resize_file(put("a.txt", "one\n"), 16 * max_record_size);
  EXPECT_THAT(failure<Error>([&] { return drain(row_files({path("a.txt")}, {})); }),
              says({"a.txt, line 2", "64 MB"}));
}

TEST_F(FileSource, AFileThatShrankIsNoticed) {
  const auto source = row_files({put("a.txt", std::string(100'000, '\n'))}, {});
  const auto splits = source->open(nullptr);
  splits[0]->seek({100'001, 1});
  EXPECT_THAT(failure<Error>([&] { return drain(*splits[0]); }), says({"shorter"}));
}

TEST_F(FileSource, ChunksDecodeInParallel) {
  const auto source = row_files({put("a.jsonl", numbered(0, 2000))}, named({"n"}));
  const auto splits = source->open(nullptr);
  std::vector<std::vector<Item<Row>>> parts(2000);
  std::vector<std::jthread> threads;
  while (auto chunk = splits[0]->poll({200, nullptr}).chunk) {
    threads.emplace_back(
        [chunk = std::move(chunk), &part = parts.at(threads.size())] { decode_into(*chunk, part); });
  }
  threads.clear();
  std::int64_t next = 0;
  for (const auto& part : parts) {
    for (const auto& item : part) ASSERT_EQ(item.value.at(0), Value::integer(next++));
  }
  EXPECT_EQ(next, 2000);
}

/// Feeds a FIFO by hand.
class Fifo {
 public:
  Fifo(const std::string& path, const std::vector<Field>& fields) : source_(row_files({path}, fields)) {
    EXPECT_EQ(mkfifo(path.c_str(), 0600), 0);
    split_ = std::move(source_->open(nullptr).at(0));
    EXPECT_THAT(take(), ElementsAre());
    EXPECT_FALSE(split_->seek({}));
    writer_ = io::detail::Descriptor(open(path.c_str(), O_WRONLY));
  }

  /// The records that these bytes complete.
  Lines feed(std::string_view bytes) {
    EXPECT_EQ(write(writer_.get(), bytes.data(), bytes.size()), bytes.size());
    woken_.acquire();
    return take();
  }

  Lines close() {
    writer_ = io::detail::Descriptor();
    return describe(drain(*split_));
  }

 private:
  Lines take() {
    std::vector<Item<Row>> items;
    while (true) {
      const auto polled = split_->poll({100, [this] { woken_.release(); }});
      EXPECT_FALSE(polled.ended);
      if (!polled.chunk) return describe(items);
      decode_into(*polled.chunk, items);
    }
  }

  std::counting_semaphore<> woken_{0};
  std::unique_ptr<Source<Row>> source_;
  std::unique_ptr<Split<Row>> split_;
  io::detail::Descriptor writer_;
};

TEST_F(FileSource, APipeDeliversWhatHasCome) {
  Fifo fifo(path("live"), named({"n"}));
  EXPECT_THAT(fifo.feed("{\"n\":1}\n{\"n\""), ElementsAre("[1]"));
  EXPECT_THAT(fifo.feed(":2}"), ElementsAre());
  EXPECT_THAT(fifo.feed("\n{\"n\":3}"), ElementsAre("[2]"));
  EXPECT_THAT(fifo.close(), ElementsAre("[3]"));
}

TEST_F(FileSource, APipeFedByteByByteReadsAsAFileDoes) {
  const std::string table = "\xEF\xBB\xBFTitle\r\nn;m\r\n\"a\"\"\r\nb\";1\r\n\"open;2\r\n\"c\";3";
  for (const auto& [name, bytes] : {std::pair<std::string, std::string>{"a.csv", table},
                                    {"a.csv.gz", compressed(".gz", table)},
                                    {"a.csv.zst", compressed(".zst", table)},
                                    {"a.json", " [ {\"n\":\"\\\"]\"},\n{\"n\":2} ] "}}) {
    Fifo fifo(path("live-" + name), named({"n", "_line"}));
    Lines lines;
    for (const char byte : bytes) std::ranges::copy(fifo.feed({&byte, 1}), std::back_inserter(lines));
    std::ranges::copy(fifo.close(), std::back_inserter(lines));
    EXPECT_EQ(lines, read(name, bytes, named({"n", "_line"})));
    EXPECT_GE(lines.size(), 2);
  }
}

TEST_F(FileSource, ADashIsStandardInput) {
  const io::detail::Descriptor saved(dup(STDIN_FILENO));
  dup2(io::detail::Descriptor(open(put("in", "{\"n\":1}").c_str(), O_RDONLY)).get(), STDIN_FILENO);
  EXPECT_THAT(describe(drain(row_files({"-"}, named({"n", "_file"})))),
              ElementsAre(R"([1,"standard input"])"));
  dup2(saved.get(), STDIN_FILENO);
}

struct Device {
  std::string os;
  std::optional<int> version;
};
BOOST_DESCRIBE_STRUCT(Device, (), (os, version))

struct Visit {
  std::string user;
  std::chrono::sys_seconds at;
  std::uint64_t id;
  std::int8_t small;
  bool robot;
  std::optional<Device> device;
  std::optional<std::vector<double>> scores;
};
BOOST_DESCRIBE_STRUCT(Visit, (), (user, at, id, small, robot, device, scores))

TEST_F(FileSource, ReadsDescribedStructs) {
  put("a.jsonl",
      R"({"user":7,"at":1603112520,"id":18446744073709551615,"small":-128,"robot":true,"device":{"os":"bsd"},"scores":[1,2.5]}
{"user":"b","at":"2020-10-19T13:02:00.9Z","id":"2","small":3.0,"robot":"false","device":null}
{"user":"c","at":1,"id":1,"small":128,"robot":true}
{"user":"d","at":1,"id":-1,"small":1,"robot":true}
{"user":null,"at":1,"id":1,"small":1,"robot":true}
{"user":"f","at":1,"id":1,"small":1.5,"robot":true}
{"usr":"g","at":1,"id":1,"small":1,"robot":true}
{"user":"h","at":1e30,"id":1,"small":1,"robot":true}
{"user":"i","at":1,"id":1,"small":1,"robot":true,"device":{}})");
  const auto items = drain(files<Visit>(path("a.jsonl")));
  Lines reasons;
  for (const auto& item : items) reasons.push_back(item.reason);
  ASSERT_THAT(reasons, ElementsAre("", "", says({"\"small\"", "-128 to 127"}), says({"\"id\"", "from 0"}),
                                   says({"\"user\"", "optional"}), says({"whole number"}), says({"\"usr\"?"}),
                                   says({"\"at\"", "can hold"}), says({"\"device\"", "\"os\""})));
  const Visit& first = items[0].value;
  EXPECT_EQ(std::tie(first.user, first.id, first.small, first.robot), std::tuple("7", ~0ULL, -128, true));
  EXPECT_EQ(first.device.value_or(Device{}).os, "bsd");
  EXPECT_EQ(first.scores, (std::vector{1, 2.5}));
  const Visit& second = items[1].value;
  EXPECT_EQ(first.at, std::chrono::sys_seconds{1603112520s});
  EXPECT_EQ(second.at, first.at);
  EXPECT_FALSE(second.robot || second.device || second.scores);
}

struct Reading {
  Timestamp time;
  std::optional<double> pm25;
  std::optional<std::string> note;
  int line;
};
BOOST_DESCRIBE_STRUCT(Reading, (), (time, pm25, note, line))

TEST_F(FileSource, AMappingNamesColumnsAndTheTimeFormat) {
  put("a.csv", "Time,PM2.5,note\n02-01-1970 01:00,1.5,NA\n01-01-1970 01:00,NA,\n");
  const Mapping mapping{.fields = {{"pm25", "PM2.5"}, {"line", "_line"}},
                        .time = {"%d-%m-%Y %H:%M", "+01:00"}};
  const auto items = drain(files<Reading>(Lines{path("a.csv")}, {}, mapping));
  ASSERT_EQ(items.size(), 2);
  const auto parts = [](const Reading& r) { return std::tuple(r.time, r.pm25, r.note, r.line); };
  EXPECT_EQ(parts(items[0].value), parts({Timestamp{24h}, 1.5, "NA", 2}));
  EXPECT_EQ(parts(items[1].value), parts({Timestamp{}, std::nullopt, std::nullopt, 3}));
  EXPECT_THAT(
      failure<InvalidPipeline>([] { return files<Reading>("a.csv", {}, {.fields = {{"pm52", "x"}}}); }),
      says({"\"pm25\"?"}));
}

}  // namespace
}  // namespace tidemark::io_test
