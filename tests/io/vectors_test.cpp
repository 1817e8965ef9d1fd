#include "tidemark/io/detail/vectors.hpp"

#include <gtest/gtest.h>

#include <random>

#include "tidemark/io/value.hpp"

namespace tidemark::io_test {
namespace {

using io::detail::Vector;
using io::detail::Vectors;

/// Rows whose fields keep to one kind, or have nulls, or mix kinds, or differ in number, by the seed.
class RandomRows {
 public:
  explicit RandomRows(std::uint64_t seed) : random_(seed), seed_(seed) {}

  std::vector<Row> make(std::size_t count) {
    std::vector<Row> rows(count);
    for (Row& row : rows) {
      const std::size_t width = seed_ % 5 == 4 ? random_() % (kinds + 1) : kinds;
      for (std::size_t field = 0; field < width; ++field) row.push_back(value_for(field));
    }
    return rows;
  }

 private:
  static constexpr std::size_t kinds = 7;

  Value value_for(std::size_t field) {
    if (seed_ % 2 == 1 && random_() % 3 == 0) return {};
    const std::string text(random_() % 40, static_cast<char>('a' + random_() % 26));
    switch (seed_ % 3 == 2 && random_() % 50 == 0 ? random_() % kinds : field) {
      case 0: return Value::integer(static_cast<std::int64_t>(random_()));
      case 1: return Value::text(text);
      case 2: return Value::cell(text);
      case 3: return Value::real(static_cast<double>(random_()) / 7);
      case 4: return Value::boolean(random_() % 2 == 0);
      case 5: return Value::time(Timestamp{Duration{random_() % 1000}});
      default: return Value::list({Value::text(text)});
    }
  }

  std::mt19937_64 random_;
  std::uint64_t seed_;
};

/// It tells kinds apart that compare equal.
std::string encoded(const Row& row) {
  Encoder out;
  for (const Value& value : row) encode(value, out);
  return std::string{out.bytes()};
}

void expect_rows(const Vectors& vectors, const std::vector<Row>& rows) {
  ASSERT_EQ(vectors.size(), rows.size());
  const Vectors::Reader reader{vectors, {rows.size()}};
  std::size_t next = 0;
  vectors.for_each({rows.size()}, [&](const Row& row) {
    EXPECT_EQ(encoded(row), encoded(rows[next])) << "row " << next;
    EXPECT_EQ(encoded(reader[next]), encoded(rows[next])) << "row " << next;
    ++next;
  });
}

TEST(Vectors, GiveBackTheRowsThatWentInEachTimeTheyAreUsed) {
  Vectors vectors;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const std::vector<Row> rows = RandomRows{seed}.make(150);
    vectors.clear();
    for (const Row& row : rows) vectors.push_back(row);
    expect_rows(vectors, rows);
  }
}

TEST(Vectors, CopyAndPickRowsOfOthersThatAreUnlike) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    const std::array rows{RandomRows{seed}.make(100), RandomRows{seed * 7}.make(100)};
    std::array<Vectors, 2> sides;
    std::vector<Row> expected;
    std::vector<Vectors::Pick> picks;
    Vectors copied;
    for (std::size_t row = 0; row < 100; ++row) {
      for (std::size_t side = 0; side < 2; ++side) sides[side].push_back(rows[side][row]);
      const std::size_t side = row / 3 % 2;
      expected.push_back(rows[side][row]);
      picks.push_back({&sides[side], row});
      copied.copy_from(sides[side], row);
    }
    Vectors picked;
    picked.move_picked(picks);
    sides = {};
    expect_rows(copied, expected);
    expect_rows(picked, expected);
  }
}

TEST(Vectors, MakeRoomForMoreFields) {
  std::vector<Row> rows = RandomRows{1}.make(100);
  Vectors vectors;
  for (const Row& row : rows) vectors.push_back(row);
  const std::span<Vector> fields = vectors.rearrange(std::array<std::size_t, 7>{0, 1, 3, 4, 5, 6, 7}, 9);
  for (Row& row : rows) {
    fields[2].push_integer(2);
    fields[8].push_null();
    row.insert(row.begin() + 2, Value::integer(2));
    row.emplace_back();
  }
  expect_rows(vectors, rows);
}

TEST(Vector, GathersSomeRowsAndSpreadsThemBack) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    if (seed % 5 == 4) continue;
    SCOPED_TRACE(seed);
    const std::vector<Row> rows = RandomRows{seed}.make(200);
    Vectors vectors;
    for (const Row& row : rows) vectors.push_back(row);
    std::vector<std::uint32_t> places;
    for (auto row = static_cast<std::uint32_t>(seed % 3); row < rows.size(); row += 1 + row % 4)
      places.push_back(row);
    for (std::size_t field = 0; field < vectors.width(); ++field) {
      Vector some;
      some.gather(vectors.field(field), {places.size(), places.data()});
      some.spread({places.size(), places.data()}, rows.size());
      ASSERT_EQ(some.size(), rows.size());
      for (const std::uint32_t row : places)
        EXPECT_EQ(some.take(row), rows[row][field]) << field << ' ' << row;
    }
  }
}

TEST(Vector, TakesManyTextsOrIntegersAsItTakesEach) {
  std::mt19937 random(1);
  std::string source(400, ' ');
  for (char& byte : source) byte = static_cast<char>(random());
  for (int round = 0; round < 300; ++round) {
    Vector at_once;
    std::vector<Value> expected;
    for (int turn = 0; turn < 4; ++turn) {
      std::vector<std::string_view> texts(random() % 90);
      const std::size_t longest = random() % 2 == 0 ? 14 : 200;
      const std::size_t nulls = random() % 4;
      for (std::string_view& text : texts) {
        const std::size_t begin = random() % 100;
        if (random() % 3 >= nulls) text = std::string_view(source).substr(begin, random() % longest);
        expected.push_back(text.data() == nullptr ? Value{} : Value::cell(text));
      }
      at_once.push_padded_texts_or_nulls(Value::Kind::cell, texts);
      const std::vector<std::int64_t> numbers(round % 3 == 0 ? random() % 3 : 0, turn);
      at_once.push_integers(numbers);
      expected.insert(expected.end(), numbers.size(), Value::integer(turn));
    }
    ASSERT_EQ(at_once.size(), expected.size());
    for (std::size_t row = 0; row < expected.size(); ++row)
      ASSERT_TRUE(at_once.take(row) == expected[row]) << round;
  }
}

}  // namespace
}  // namespace tidemark::io_test
