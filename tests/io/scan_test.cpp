#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "io/support.hpp"
#include "read/csv_quotes.hpp"
#include "read/json_scanner.hpp"
#include "read/strides.hpp"
#include "tidemark/io/message.hpp"
#include "tidemark/io/message_decoder.hpp"

// A job that wants the whole record has each decoded by itself, by the plain parser. So adding that field
// must change nothing else: no value, no reason and no place.

namespace tidemark::io_test {
namespace {

std::string bytes_of(const Row& row, std::size_t width) {
  Encoder out;
  for (std::size_t i = 0; i < width; ++i) encode(row[i], out);
  return std::string{out.bytes()};
}

std::vector<Field> with_whole_record(std::vector<Field> fields) {
  fields.push_back({"*"});
  return fields;
}

/// A whole record uses every field, and so may be bad where these are not. A new decoder has only its parser.
void parse_bad_again(std::vector<Item<Row>>& items, const std::vector<Field>& fields) {
  for (Item<Row>& item : items) {
    if (item.reason.empty() || item.reason.starts_with("the record has no field")) continue;
    try {
      item.value = MessageDecoder(fields).decode(item.bytes);
      item.reason.clear();
    } catch (const BadInput& error) {
      item.reason = error.what();
    }
  }
}

class Chance {
 public:
  explicit Chance(std::uint32_t seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool one_in(std::size_t odds) { return odds > 0 && below(odds) == 0; }
  const std::string& pick(const Lines& choices) { return choices[below(choices.size())]; }

  std::string spelled_from(std::string_view letters, std::size_t size) {
    std::string text(size, ' ');
    for (char& letter : text) letter = letters[below(letters.size())];
    return text;
  }

  void damage(std::string& text) {
    static const std::string bytes =
        std::string("{}[],;:\"\\ !#.-+eE019tnu/\t\r\n\x1f\x7f\x80\xc3\xff") + '\0';
    const std::size_t at = below(text.size() + 1);
    const std::size_t removed = one_in(20) ? text.size() : below(2);
    text.replace(at, removed, spelled_from(bytes, below(2)));
  }

 private:
  std::mt19937 random_;
};

/// Records of a schema that the seed chooses. Some are rigid, with every value as wide as the last, and some
/// loose.
class RandomJson {
 public:
  explicit RandomJson(std::uint32_t seed)
      : chance_(seed),
        odds_(std::array<std::size_t, 4>{0, 600, 30, 4}.at(seed % 4)),
        gap_(seed % 5 == 0 ? " " : ""),
        root_(schema(0)) {}

  std::string next() { return spell(root_); }

  std::string next_or_damaged() {
    std::string record = next();
    if (chance_.one_in(odds_ * 2)) chance_.damage(record);
    return record;
  }

 private:
  enum class Sort : std::uint8_t { digits, code, prose, anything, object, list };

  struct Schema {
    Sort sort;
    std::size_t width;
    std::string name;
    std::vector<Schema> parts;
  };

  Schema schema(std::size_t depth) {
    static const Lines names{
        "a", "b", "c", "a", "b", "a.b", "", "é", "a name that is longer than the head of an edge"};
    const std::size_t sorts = depth < 3 ? 6 : 4;
    Schema made{depth == 0 ? Sort::object : static_cast<Sort>(chance_.below(sorts)),
                1 + chance_.below(20),
                chance_.pick(names),
                {}};
    const std::size_t parts = made.sort == Sort::object ? 1 + chance_.below(6) : 1;
    while (made.sort >= Sort::object && made.parts.size() < parts) made.parts.push_back(schema(depth + 1));
    return made;
  }

  std::string spell(const Schema& of) {
    static const Lines odd{"0",
                           "-0",
                           "-12",
                           "0.5",
                           "-19.90",
                           "1e3",
                           "2E-07",
                           "1e308",
                           "9223372036854775807",
                           "9223372036854775808",
                           "-9223372036854775809",
                           "3.14159265358979323846",
                           "true",
                           "false",
                           "null",
                           "null",
                           R"("")"};
    static const Lines pieces{"x",
                              "plain words ",
                              "é😀",
                              R"(\")",
                              R"(\\)",
                              R"(\/\b\f\n\r\t)",
                              R"(\u00e9\u0000\uFFFF)",
                              R"(\ud83d\ude00)",
                              "},{"};
    const bool strays = &of != &root_ && chance_.one_in(odds_);
    std::string text;
    switch (strays ? Sort::anything : of.sort) {
      case Sort::digits:
        text = chance_.spelled_from("123456789", 1);
        return text + chance_.spelled_from("0123456789", of.width - 1);
      case Sort::code:
        return '"' + chance_.spelled_from(of.width % 3 == 0 ? "AZaz! " : "09AZ-", of.width) + '"';
      case Sort::anything: return chance_.pick(odd);
      case Sort::prose:
        for (std::size_t left = chance_.below(of.width * 2); left > 0; --left)
          text += pieces[chance_.below(chance_.one_in(8) ? pieces.size() : 2)];
        return '"' + text + '"';
      case Sort::list:
        for (std::size_t left = chance_.below(4); left > 0; --left)
          text += spell(of.parts[0]) + (left > 1 ? "," + gap_ : "");
        return '[' + text + ']';
      case Sort::object: break;
    }
    Lines members;
    for (const Schema& part : of.parts) {
      const std::string name = chance_.one_in(odds_ * 4) ? std::to_string(chance_.below(5000)) : part.name;
      if (!chance_.one_in(odds_)) members.push_back(fmt::format(R"("{}":{}{})", name, gap_, spell(part)));
    }
    if (chance_.one_in(odds_)) std::ranges::reverse(members);
    for (const std::string& member : members) text += (text.empty() ? "" : "," + gap_) + member;
    return '{' + text + '}';
  }

  Chance chance_;
  std::size_t odds_;  // Against each departure from the schema. Zero allows none.
  std::string gap_;
  Schema root_;
};

class Scan : public WithFiles {
 protected:
  /// Returns how many records were bad.
  std::size_t expect_as_parsed(const char* name, const std::string& bytes, const std::vector<Field>& fields,
                               const FormatOptions& options = {}) {
    const auto read_with = [&](const std::vector<Field>& wanted) {
      const auto source = row_files({put(name, bytes)}, wanted, options);
      return drain(*source->open(nullptr).at(0));
    };
    const auto scanned = read_with(fields);
    auto parsed = read_with(with_whole_record(fields));
    if (format_of(name) == Format::jsonl) parse_bad_again(parsed, fields);
    EXPECT_EQ(scanned.size(), parsed.size());
    for (std::size_t i = 0; i < std::min(scanned.size(), parsed.size()) && !HasFailure(); ++i) {
      EXPECT_EQ(scanned[i].reason, parsed[i].reason) << parsed[i].bytes;
      EXPECT_TRUE(scanned[i].place == parsed[i].place && scanned[i].bytes == parsed[i].bytes)
          << parsed[i].bytes;
      if (!scanned[i].reason.empty() || !parsed[i].reason.empty()) continue;
      EXPECT_EQ(bytes_of(scanned[i].value, fields.size()), bytes_of(parsed[i].value, fields.size()))
          << parsed[i].bytes;
    }
    return static_cast<std::size_t>(
        std::ranges::count_if(parsed, [](const auto& item) { return !item.reason.empty(); }));
  }
};

/// From this seed on. Under a sanitizer, all of them in one test would take long enough to pass for a hang.
class SeededScan : public Scan, public testing::WithParamInterface<std::uint32_t> {};
constexpr std::uint32_t seeds_in_a_test = 20;
INSTANTIATE_TEST_SUITE_P(, SeededScan, testing::Range(0U, 120U, seeds_in_a_test));

TEST_P(SeededScan, JsonOfAnySchemaIsReadAsTheParserReadsIt) {
  const std::array<std::vector<Field>, 3> wishes{
      named({"a", "b", "c"}), named({"a.b", "a.a", "b.c", "c.b.a", "é", "a.b"}), {{"b", true}}};
  std::size_t bad = 0;
  for (std::uint32_t seed = GetParam(); seed < GetParam() + seeds_in_a_test && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomJson json(seed);
    std::string lines;
    for (int i = 0; i < 1200; ++i) lines += json.next_or_damaged() + (seed % 7 == 0 ? "\r\n" : "\n");
    bad += expect_as_parsed("a.jsonl", lines, wishes.at(seed % 3));
    if (seed % 4 != 0) continue;
    std::string array = "[";
    for (int i = 0; i < 600; ++i) array += json.next() + ",\n";
    expect_as_parsed("a.json", array + "{}]", wishes.at(seed % 3));
  }
  EXPECT_THAT(bad, testing::AllOf(testing::Gt(500), testing::Lt(6700)));
}

TEST_F(Scan, OneChangedByteIsSeenAmongRecordsThatAreAllAlike) {
  const std::string usual = R"({"a":1603112520123,"s":"ab","b":"U-42","n":{"x":7,"y":[10,true]}})";
  const auto fields = named({"a", "b", "n.x"});
  const std::string others = fmt::format("{0}\n{0}\n{0}\n{0}\n", usual);
  std::string lines;
  for (std::size_t at = 0; at < usual.size(); ++at) {
    for (int byte = 0; byte < 256; ++byte) {
      std::string changed = usual;
      changed[at] = static_cast<char>(byte);
      if (byte != '\n') lines += others + changed + '\n';
    }
  }
  // A chunk is the four that are alike and the one that is not, so no other damage hides it.
  const auto read_with = [&](const std::vector<Field>& wanted) {
    const auto source = row_files({put("a.jsonl", lines)}, wanted);
    auto items = drain(*source->open(nullptr).at(0), 5);
    if (wanted.size() > fields.size()) parse_bad_again(items, fields);
    for (auto& item : items) item.value.resize(fields.size());
    return describe(items);
  };
  const Lines scanned = read_with(fields);
  const Lines parsed = read_with(with_whole_record(fields));
  ASSERT_EQ(scanned.size(), parsed.size());
  for (std::size_t i = 0; i < parsed.size(); ++i) ASSERT_EQ(scanned[i], parsed[i]) << "line " << i + 1;
}

TEST_F(Scan, NamesThatAreDataOutgrowTheGraphHarmlessly) {
  std::string lines;
  for (int i = 0; i < 6000; ++i)
    lines += fmt::format(R"({{"k{0}":{{"j{0}":[{0}]}},"m":{{"{0}":1,"x":{0}}},"a":{0}}})"
                         "\n",
                         i);
  EXPECT_EQ(expect_as_parsed("a.jsonl", lines, named({"a", "m.x", "m.5000", "k5999.j5999"})), 0U);
}

// A scanner that declined everything would agree with the parser too.
TEST(JsonScanner, TakesValidRecordsOfAnySchema) {
  const io::detail::WantedFields projection({});
  for (std::uint32_t seed = 0; seed < 40; ++seed) {
    io::detail::JsonGraph graph(projection);
    io::detail::JsonScanner scanner(graph);
    RandomJson json(seed);
    for (int batch = 0; batch < 3; ++batch) {
      std::array<bool, 200> taken{};
      std::vector<io::detail::Located> records;
      std::string text;
      while (records.size() < taken.size()) {
        const std::string record = json.next();
        records.push_back(
            {static_cast<std::uint32_t>(text.size()), static_cast<std::uint32_t>(record.size())});
        text += record + '\n';
      }
      text.append(io::detail::record_padding, '\0');
      scanner.scan(text.data(), records, taken);
      for (std::size_t i = 0; i < taken.size(); ++i) {
        const std::string_view record = records[i].in(text.data());
        ASSERT_EQ(taken.at(i), record.find("1e308") == std::string_view::npos) << record;
      }
    }
  }
}

TEST_F(Scan, CsvIsReadAsItIsRowByRow) {
  const Lines cells{"",
                    "7",
                    " x ",
                    "twelve bytes",
                    "thirteen byte",
                    "é",

                    std::string(70, 'y'),
                    R"("")",
                    R"("a,;b")",
                    R"("say ""hi""")",
                    "5\" disk",
                    "\"two\nlines\""};
  std::size_t bad = 0;
  for (std::uint32_t seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Chance chance(seed);
    const std::string separator = Lines{",", ";", "\t", ", "}[seed % 4];
    const std::string newline = Lines{"\n", "\r\n", "\r"}[seed % 3];
    const std::size_t usual_choices = newline != "\r" && seed >= 30 ? cells.size() - 2 : 6;
    const std::size_t width = 2 + chance.below(seed % 5 == 0 ? 90 : 5);
    const auto row_of = [&](const auto& cell) {
      std::string row = cell(0);
      for (std::size_t i = 1; i < width; ++i) row += separator + cell(i);
      return row;
    };
    const std::string header = row_of([](std::size_t i) { return fmt::format("c{}", i); });
    std::string table = header + newline;
    for (int i = 0; i < 700; ++i) {
      const std::size_t choices =
          chance.one_in(1 + seed % 7 * 20) && newline != "\r" ? cells.size() : usual_choices;
      std::string row =
          chance.one_in(300) ? header : row_of([&](std::size_t) { return cells[chance.below(choices)]; });
      if (chance.one_in(20) && newline != "\r") chance.damage(row);
      table += row + newline;
    }
    bad += expect_as_parsed("a.csv", table, {{fmt::format("c{}", width - 1)}, {"c0"}, {"C0"}, {"_line"}});
  }
  EXPECT_THAT(bad, testing::AllOf(testing::Gt(200), testing::Lt(10'000)));
}

TEST(CsvQuotes, LinesAreTakenForRowsOnlyIfTheyAre) {
  Chance chance(1);
  const io::detail::CsvSyntax syntax;
  const Lines pieces{"a", "bcdefghij", ",", ",", "\n", "\r\n", R"(,"x,y",)", R"(,"""",)", "\""};
  std::size_t taken = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string padded;
    for (std::size_t left = chance.below(50); left > 0; --left) padded += chance.pick(pieces);
    const std::size_t size = padded.size();
    std::string_view text = std::string_view(padded.append(io::detail::record_padding, '"')).substr(0, size);
    if (!io::detail::has_a_row_a_line(text, syntax)) continue;
    ++taken;
    for (std::size_t line = 0; !text.empty(); text.remove_prefix(line)) {
      line = std::min(text.find('\n'), text.size() - 1) + 1;
      ASSERT_EQ(syntax.find(text, true).size, line) << padded;
    }
  }
  EXPECT_GT(taken, 3000U);
}

TEST_F(Scan, TextIsReadAsItIsLineByLine) {
  Chance chance(1);
  std::string lines;
  for (int i = 0; i < 3000; ++i) {
    std::string line = chance.spelled_from("ab1-  ", chance.below(90));
    if (chance.one_in(10)) chance.damage(line);
    lines += line + '\n';
  }
  EXPECT_GT(expect_as_parsed("a.txt", lines, named({"line"})), 0U);
  EXPECT_GT(
      expect_as_parsed("a.txt", lines, named({"n", "line", "w"}), {.pattern = R"((?P<n>\d*)-(?P<w>\w+)?)"}),
      100U);
}

Lines describe_messages(const std::vector<Field>& fields, const FormatOptions& format,
                        std::span<const Message> messages, bool at_once) {
  const MessageReader reader(fields, format);
  auto decoder = reader.decoder();
  detail::ColumnOf<Row> values;
  detail::Entries entries;
  Records<Row> records(values, entries);
  if (at_once) {
    io::detail::Items items;
    decoder.add_all(messages.first(7), records, items);
    decoder.add_all(messages.subspan(7), records, items);
  } else {
    for (const Message& message : messages) decoder.add(message, records);
  }
  Lines lines;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const bool is_bad = entries.kinds[i] == detail::Entry::Kind::bad;
    lines.push_back(fmt::format("{} {} {}", to_string(entries[i].time), to_string(entries[i].arrival),
                                is_bad
                                    ? entries.reasons.at(i)
                                    : bytes_of(detail::copy_of<Row>(values, entries.row(i)), fields.size())));
  }
  return lines;
}

TEST(Messages, AreReadAllAtOnceAsTheyAreOneByOne) {
  for (std::uint32_t seed = 0; seed < 24; ++seed) {
    RandomJson json(seed);
    Lines payloads(1500);
    std::vector<Message> messages;
    for (std::string& payload : payloads) {
      payload = json.next_or_damaged();
      const std::int64_t offset = std::ssize(messages);
      Message& message =
          messages.emplace_back(Message{"topic", 3, offset, "key", payload, Timestamp{Duration{offset}}});
      if (offset % 97 == 5) message.payload.reset();
      if (offset % 3 == 0) message.arrival = std::exchange(message.time, std::nullopt);
    }
    const bool is_text = seed % 6 == 5;
    const FormatOptions format{.format = is_text ? Format::text : Format::jsonl,
                               .encoding = seed % 5 == 1 ? "us-ascii" : ""};
    const auto fields = is_text ? named({"line", "_key"})
                                : named({"_offset", "a", "_key", "b.a", "_line", "a", "_kafka_time"});
    EXPECT_TRUE(describe_messages(fields, format, messages, true) ==
                describe_messages(fields, format, messages, false))
        << seed;
  }
}

TEST(Strides, OfEveryProcessorMarkTheSameBytes) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::array<char, io::detail::stride_size> bytes{};
    for (char& byte : bytes) byte = static_cast<char>(random());
    const char wanted = bytes.at(random() % bytes.size());
    std::pair<std::uint64_t, std::uint64_t> expected;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      const auto byte = static_cast<unsigned char>(bytes.at(i));
      expected.first |= std::uint64_t{bytes.at(i) == wanted} << i;
      expected.second |= std::uint64_t{byte < ' ' || byte == '"' || byte == '\\'} << i;
    }
    const auto marks = [&]<class Strides>(Strides) {
      return std::pair{Strides::equal(bytes.data(), wanted), Strides::string_stops(bytes.data())};
    };
    ASSERT_EQ(marks(io::detail::PlainStrides{}), expected);
    ASSERT_EQ(io::detail::with_best_strides(marks), expected);
  }
}

}  // namespace
}  // namespace tidemark::io_test
