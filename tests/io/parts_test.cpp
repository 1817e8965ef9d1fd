#include <filesystem>

#include "io/support.hpp"
#include "tidemark/sinks/files.hpp"
#include "tidemark/windows.hpp"

namespace tidemark::io_test {
namespace {

using namespace std::chrono_literals;
using PartSink = WithFiles;
using Clicks = Keyed<std::string, int>;

constexpr Stamp first_evening{.time = Timestamp{23h}, .window = {Timestamp{23h}, Timestamp{24h}}};

template <class Factory>
void write_clicks(const Factory& factory, const std::vector<Clicks>& clicks,
                  const StreamTraits& traits = {}) {
  const std::unique_ptr<Sink<Clicks>> sink = factory.template make<Clicks>();
  sink->open(traits);
  give(*sink, clicks, first_evening);
  sink->prepare();
  sink->commit();
}

TEST_F(PartSink, FoldersAreNamedByColumnsAndByTimes) {
  const ColumnFile folder =
      csv(path("out/")).columns({"user", "clicks"}).partitioned_by({{"day", "%F"}, {"user"}});
  write_clicks(folder, {{"a/b", 1}, {"c", 2}, {"a/b", 3}});
  EXPECT_EQ(get("out/day=1970-01-01/user=a%2Fb/part-000001.csv"), "clicks\n1\n3\n");
  EXPECT_EQ(get("out/day=1970-01-01/user=c/part-000002.csv"), "clicks\n2\n");
  EXPECT_TRUE(std::filesystem::exists(path("out/day=1970-01-01/_SUCCESS")));
  EXPECT_THAT(failure<InvalidPipeline>([&] { write_clicks(folder, {}); }),
              says({"earlier run", "OutputOptions::append"}));
}

TEST_F(PartSink, ATimeIsShownInTheZoneOfTheWindows) {
  const Windows windows = fixed(1h);
  const auto by_end =
      jsonl(path("out/"))
          .partitioned_by({{.name = "end", .time_format = "%d-%H", .of = Partition::Of::window_end}});
  EXPECT_THAT(failure<InvalidPipeline>([&] { write_clicks(by_end, {}); }), says({"\"end\"", "has none"}));
  write_clicks(by_end, {{"a", 1}}, {.windowed = true, .zone = "Asia/Tokyo", .windows = windows.get()});
  EXPECT_THAT(get("out/end=02-09/part-000001.jsonl"), testing::HasSubstr(R"("value":1)"));
}

TEST_F(PartSink, LinesOfAFunctionAreWrittenAsTheyAre) {
  write_clicks(text(path("out/"), [](const Clicks& each) { return each.key + "\t\\"; }).rolled({.size = 1}),
               {{"a", 1}, {"b", 2}});
  EXPECT_EQ(get("out/part-000001.txt"), "a\t\\\n");
  EXPECT_EQ(get("out/part-000002.txt"), "b\t\\\n");
}

TEST_F(PartSink, OneThatIsNotCommittedLeavesNothing) {
  {
    const std::unique_ptr<Sink<Clicks>> sink = jsonl(path("out/")).make<Clicks>();
    sink->open({});
    give(*sink, {{"a", 1}}, first_evening);
    sink->prepare();
  }
  EXPECT_THAT(listing(), testing::IsEmpty());
}

TEST_F(PartSink, MistakesNameTheOptionsOfTheLibrary) {
  EXPECT_THAT(
      failure<InvalidPipeline>([&] { write_clicks(jsonl(path("out")).partitioned_by({{"key"}}), {}); }),
      says({"OutputOptions::partitions", "ends with /"}));
  EXPECT_THAT(
      failure<InvalidPipeline>([&] { write_clicks(jsonl(path("out/")).partitioned_by({{"kye"}}), {}); }),
      says({"no column \"kye\""}));
}

}  // namespace
}  // namespace tidemark::io_test
