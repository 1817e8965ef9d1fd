#include <fmt/core.h>

#include <random>

#include "io/support.hpp"
#include "tidemark/io/time_reader.hpp"

namespace tidemark::io_test {
namespace {

/// Some of its numbers are just out of range, if it `may_be_wrong`.
std::string random_iso_time(std::mt19937& random, bool may_be_wrong) {
  static const Lines fractions{"", ".5", ".123", ",25", ".123456789"};
  static const Lines offsets{"", "Z", "+05:30", "-0800", " UTC"};
  const std::size_t more = may_be_wrong ? 1 : 0;
  const std::array numbers{random() % 10'000,
                           1 - more + random() % (12 + 2 * more),
                           1 - more + random() % (28 + 5 * more),
                           random() % (24 + 2 * more),
                           random() % (60 + more),
                           random() % (60 + 2 * more)};
  const auto& [year, month, day, hour, minute, second] = numbers;
  std::string text = fmt::format("{:04}-{:02}-{:02}{}{:02}:{:02}:{:02}", year, month, day,
                                 random() % 2 == 0 ? 'T' : ' ', hour, minute, second);
  text += fractions[random() % fractions.size()];
  return text + offsets[random() % offsets.size()];
}

std::optional<Timestamp> time_or_none(const TimeReader& reader, const Value& value) try {
  return reader(value);
} catch (const BadInput&) {
  return std::nullopt;
}

// A small `t` means the same, and is read from left to right and not by fixed places.
TEST(UsualIsoTimes, AreReadAsOtherSpellingsAre) {
  std::mt19937 random(1);
  const TimeReader reader("t", {.format = "iso"});
  std::size_t good = 0;
  for (int round = 0; round < 40'000; ++round) {
    std::string text = random_iso_time(random, true);
    if (const std::size_t at = random() % 50; at < text.size() && at != 10)
      text[at] = static_cast<char>(random());
    std::string other = text;
    other[10] = 't';
    const auto time = time_or_none(reader, Value::text(text));
    ASSERT_EQ(time, time_or_none(reader, Value::text(other))) << text;
    good += time ? 1 : 0;
  }
  EXPECT_THAT(good, testing::AllOf(testing::Gt(10'000), testing::Lt(30'000)));
}

/// Cells in each of the four units, or integers, or ISO times. One may be of another sort.
std::vector<Value> random_times(std::mt19937& random, std::size_t sort) {
  static const std::vector<Value> odd{Value{},
                                      Value::cell(""),
                                      Value::cell("NA"),
                                      Value::cell("0"),
                                      Value::cell("1603112520.5"),
                                      Value::cell(" 1603112520"),
                                      Value::cell("16031125x0123"),
                                      Value::cell("20201019"),
                                      Value::cell("20201019T1302"),
                                      Value::cell("1603112520"),
                                      Value::cell("2020-10-19 "),
                                      Value::integer(1'603'112'520)};
  std::vector<Value> values(1 + random() % 600);
  for (Value& value : values) {
    const std::string count =
        std::to_string(1'000'000'000 + random() % 1'000'000'000) + std::string(3 * (sort % 4), '7');
    value = sort == 4 ? Value::integer(std::stoll(count)) : Value::cell(count);
    if (sort == 5) value = Value::cell(random_iso_time(random, false));
  }
  if (const std::size_t at = random() % (3 * values.size()); at > 0 && at < values.size())
    values[at] = odd[random() % odd.size()];
  return values;
}

TEST(VectorsOfTimes, AreReadAsEachIsOrNotAtAll) {
  std::mt19937 random(2);
  std::array<int, 6> taken{};
  for (int round = 0; round < 1500; ++round) {
    const TimeOptions options{Lines{"", "", "iso", "ms", "%Y-%m-%d %H:%M:%S"}[round % 5],
                              round % 7 == 0 ? "Europe/Vienna" : "UTC"};
    const TimeReader at_once("t", options);
    const TimeReader each("t", options);
    const std::vector<Value> values = random_times(random, round % 6);
    if (round % 11 != 0) {
      EXPECT_EQ(time_or_none(at_once, values[0]), time_or_none(each, values[0]));
    }
    io::detail::Vector vector;
    for (const Value& value : values) vector.push_back(value);
    std::vector<Timestamp> times(values.size());
    if (at_once.read_all(vector, times)) {
      ++taken.at(round % 6);
      for (std::size_t i = 0; i < values.size(); ++i)
        ASSERT_EQ(times[i], time_or_none(each, values[i])) << values[i];
    }
    ASSERT_EQ(at_once.save(), each.save()) << round;
  }
  EXPECT_THAT(taken, testing::Each(testing::Gt(40)));
}

}  // namespace
}  // namespace tidemark::io_test
