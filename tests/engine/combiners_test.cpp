#include "tidemark/combiners.hpp"

#include <random>

#include "engine/support.hpp"
#include "tidemark/element.hpp"

namespace tidemark::engine_test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

/// Folds each half by itself and merges them. An element's time is its position.
template <class T, class... Factory>
auto fold(const std::vector<T>& values, const Factory&... factories) {
  const auto combiner = detail::bind_together<T>(factories...);
  std::array halves{combiner.create(), combiner.create()};
  for (std::size_t i = 0; i < values.size(); ++i) {
    detail::add_element(combiner, halves.at(2 * i / values.size()), values[i], Timestamp{Duration{i}});
  }
  combiner.merge(halves[0], halves[1]);

  Encoder encoder;
  encode(halves[0], encoder);
  Decoder decoder{encoder.bytes()};
  return combiner.extract(decode<AccumulatorOf<decltype(combiner)>>(decoder));
}

TEST(Combiners, SkipNullsAndSurviveAMergeAndACodec) {
  const std::vector<std::optional<int>> values{3, std::nullopt, 9, 1, 3, std::nullopt};
  EXPECT_EQ(fold(values, count(), sum(), mean(), count_distinct(), quantile(0.5)),
            std::tuple(4, 16, 4.0, 3, 3.0));
  EXPECT_EQ(fold(values, min(), max(), first(), last()), std::tuple(1, 9, 3, 3));
  EXPECT_EQ(fold(values, collect()), (std::vector{3, 9, 1, 3}));
}

TEST(Combiners, CopeWithAnEmptyPane) {
  const std::vector<std::optional<int>> nulls{std::nullopt};
  EXPECT_EQ(fold(nulls, min(), max(), first(), last()),
            std::tuple(std::nullopt, std::nullopt, std::nullopt, std::nullopt));
  EXPECT_TRUE(std::isnan(fold(nulls, mean())));
  EXPECT_TRUE(std::isnan(fold(nulls, quantile(0.5))));
}

TEST(Combiners, FirstAndLastGoByEventTimeThenInputOrder) {
  const auto combiner = detail::bind_together<int>(first(), last());
  auto held = combiner.create();
  for (const auto& [value, time] : {std::pair{1, 5s}, {2, 9s}, {3, 2s}, {4, 2s}, {5, 9s}, {6, 7s}}) {
    combiner.add(held, value, Timestamp{time});
  }
  EXPECT_EQ(combiner.extract(held), std::tuple(3, 5));
}

TEST(Combiners, IntegerSumsAreExactOrFail) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  EXPECT_EQ(fold(std::vector<std::int64_t>{most - 1, 1}, sum()), most);
  EXPECT_TRUE(refuses<Error>("overflows", [] { fold(std::vector<std::int64_t>{most, 1}, sum()); }));
}

TEST(Combiners, TopBreaksTiesByKey) {
  using Score = Keyed<std::string, int>;
  const std::vector<Score> scores{{"d", 5}, {"a", 1}, {"c", 5}, {"e", 9}, {"b", 5}};
  EXPECT_EQ(fold(scores, top(3, &Score::value)), (std::vector<Score>{{"e", 9}, {"b", 5}, {"c", 5}}));
}

TEST(Combiners, QuantilesAreWithinATenthOfAPercent) {
  std::mt19937_64 random{3};
  std::vector<double> values;
  while (values.size() < 2000)
    values.push_back(
        std::ldexp(static_cast<double>(random() % 9999) - 2000, static_cast<int>(random() % 30) - 15));
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  for (const std::size_t rank : {1, 20, 1000, 1980, 2000}) {
    const double exact = sorted[rank - 1];
    EXPECT_NEAR(fold(values, quantile(static_cast<double>(rank) / 2000)), exact, std::abs(exact) / 1000)
        << rank;
  }
  EXPECT_TRUE(refuses("from 0 to 1", [] { std::ignore = quantile(99); }));
}

TEST(Combiners, AQuantilesCountsNeverWrapAround) {
  QuantileSketch sketch;
  sketch.add(1, std::numeric_limits<std::int64_t>::max());
  sketch.add(2);
  EXPECT_THROW(std::ignore = sketch.quantile(0.5), Error);
  EXPECT_THROW(sketch.add(1), Error);
}

template <class T>
void expect_bytes_in_order(const std::vector<T>& ascending) {
  std::optional<std::string> previous;
  for (const T& value : ascending) {
    Encoder encoder;
    encode(value, encoder);
    Decoder decoder{encoder.bytes()};
    EXPECT_TRUE(decode<T>(decoder) == value && decoder.at_end());
    EXPECT_TRUE(previous < std::string{encoder.bytes()});
    previous = encoder.bytes();
  }
}

TEST(Codecs, RoundTripAndSortAsTheirValuesDo) {
  expect_bytes_in_order<std::int64_t>({std::numeric_limits<std::int64_t>::min(), -1, 0, 255, 256});
  expect_bytes_in_order<double>({-1e300, -0.5, 0, 1e-300, 2});
  expect_bytes_in_order<std::string>({"", "\0"s, "\0\0"s, "\1", "\2", "a", "a\0"s, "ab", "\xff"});
  expect_bytes_in_order<Keyed<std::string, std::optional<int>>>({{"a", {}}, {"a", -4}, {"ab", {}}});
  expect_bytes_in_order<std::vector<int>>({{}, {1}, {1, 0}, {2}});
}

TEST(Codecs, RefuseBytesThatEndTooSoon) {
  Decoder decoder{"abc"};
  EXPECT_TRUE(refuses<Error>("end too soon", [&] { std::ignore = decode<std::string>(decoder); }));
}

}  // namespace
}  // namespace tidemark::engine_test
