#include "tidemark/jobs/key.hpp"

#include <gmock/gmock.h>

#include <limits>
#include <numeric>

namespace tidemark::jobs {
namespace {

Encoder encoded(const Row& row) {
  std::vector<std::size_t> positions(row.size());
  std::iota(positions.begin(), positions.end(), 0);
  Encoder encoder;
  encode(Key{&row, positions}, encoder);
  return encoder;
}

std::string identity(const Row& row) {
  const Encoder encoder = encoded(row);
  return std::string(encoder.bytes().substr(0, encoder.identity_end()));
}

/// Each list is one key, and they are in order.
std::vector<std::vector<Value>> spellings() {
  const auto text = Value::text;
  return {{Value{}},
          {Value::integer(std::numeric_limits<std::int64_t>::min()), Value::real(-0x1p63)},
          {Value::integer(-2), text("-2")},
          {Value::integer(0), text("0"), text("0.0"), Value::real(0)},
          {Value::integer(1), Value::real(1), text("1"), text("1.00")},
          {Value::integer(10), text("10")},
          {text("")},
          {text(std::string_view("\0", 1))},
          {text(" 1")},
          {text("-0")},
          {text("01")},
          {text("1.")},
          {Value::real(1.1), text("1.1")},
          {text("1.10")},
          {text("1e0")},
          {Value::big_integer("9223372036854775808"), text("9223372036854775808")},
          {Value::list({Value::integer(1)})},
          {text("null")},
          {Value::boolean(true), text("true")}};
}

TEST(Key, IsTheSameForEachSpellingAndSortsByValue) {
  std::string previous;
  for (const auto& same : spellings()) {
    const std::string bytes = identity({same.front()});
    EXPECT_LT(previous, bytes) << excerpt(same.front());
    for (const Value& value : same) EXPECT_EQ(identity({value}), bytes) << excerpt(value);
    previous = bytes;
  }
  EXPECT_EQ(identity({Value::cell("1.0")}), identity({Value::integer(1)}));
}

TEST(Key, DecodesAsItWasSpelled) {
  std::vector<Value> values;
  for (const auto& same : spellings()) values.insert(values.end(), same.begin(), same.end());
  std::vector<Row> rows(1);
  for (const Value& a : values) {
    rows.push_back({a});
    for (const Value& b : values) rows.push_back({a, b});
  }
  for (const Row& row : rows) {
    const Encoder encoder = encoded(row);
    Decoder decoder(encoder.bytes());
    EXPECT_TRUE(decode<Key>(decoder) == row) << excerpt(Value::list({row.begin(), row.end()}));
    EXPECT_TRUE(decoder.at_end());
  }
}

TEST(Key, KeepsItsFieldsApart) {
  EXPECT_NE(identity({Value::text("ab"), Value::text("c")}), identity({Value::text("a"), Value::text("bc")}));
}

TEST(Key, AddsTwoBytesToText) { EXPECT_EQ(encoded({Value::cell("user-12345")}).size(), 12U); }

}  // namespace
}  // namespace tidemark::jobs
