#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <limits>
#include <random>

#include "io/support.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/row_formatter.hpp"
#include "tidemark/io/time_reader.hpp"

namespace tidemark::io_test {
namespace {

using namespace std::chrono_literals;

std::vector<Value> one_of_each() {
  return {Value{},
          Value::boolean(true),
          Value::integer(1),
          Value::real(1),
          Value::time(Timestamp{1ms}),
          Value::text("1"),
          Value::cell("1"),
          Value::text(std::string(100, '\0')),
          Value::big_integer("-123456789012345678901234567890"),
          Value::list({Value::integer(1), Value::list({})}),
          Value::object({{"a", Value::text(std::string(40, 'x'))}})};
}

TEST(Value, HoldsTextOfEveryLength) {
  const std::string alphabet = "abcdefghijklmnopqrstuvwxyz\xff\x80 0123456789";
  for (std::size_t size = 0; size <= alphabet.size(); ++size) {
    const std::string text = alphabet.substr(alphabet.size() - size);
    const Value value = Value::cell(text);
    EXPECT_EQ(value.kind(), Value::Kind::cell);
    EXPECT_EQ(value.as_text(), text);
  }
}

TEST(Value, CopiesOutliveTheirOriginalsAndKindsDiffer) {
  const auto expected = one_of_each();
  std::vector<Value> copies(expected.size(), Value::text(std::string(50, 'y')));
  std::ranges::copy(one_of_each(), copies.begin());
  for (std::size_t i = 0; i < copies.size(); ++i) {
    for (std::size_t j = 0; j < copies.size(); ++j) EXPECT_EQ(copies[i] == expected[j], i == j);
  }
}

TEST(Value, CanBeAssignedItsOwnItem) {
  Value value = Value::list({Value::text(std::string(50, 'x'))});
  value = value.as_list().front();
  EXPECT_EQ(value, Value::text(std::string(50, 'x')));
}

TEST(Value, RowsSurviveTheirCodec) {
  const auto values = one_of_each();
  const Row row(values.begin(), values.end());
  Encoder encoder;
  encode(row, encoder);
  Decoder decoder(encoder.bytes());
  EXPECT_TRUE(decode<Row>(decoder) == row);
  EXPECT_TRUE(decoder.at_end());
}

TEST(Value, AStoredNumberMustBeWrittenInDigits) {
  const auto decoded = [](Value::Kind kind, std::string_view text) {
    Encoder encoder;
    encoder.put_byte(static_cast<std::uint8_t>(kind));
    encoder.put_text(text);
    Decoder decoder(encoder.bytes());
    return decode<Value>(decoder);
  };
  for (const Value::Kind kind : {Value::Kind::decimal, Value::Kind::big_integer}) {
    for (const char* text : {"", "H3", "1-2", "inf", "1e"}) EXPECT_THROW(decoded(kind, text), Error) << text;
  }
  EXPECT_EQ(decoded(Value::Kind::decimal, "-1e400"), Value::decimal("-1e400"));
}

TEST(Value, ZeroKeepsItsSignThroughTheCodec) {
  for (const double zero : {0.0, -0.0}) {
    Encoder encoder;
    encode(Value::real(zero), encoder);
    Decoder decoder(encoder.bytes());
    const double back = decode<Value>(decoder).as_real();
    EXPECT_EQ(back, 0);
    EXPECT_EQ(std::signbit(back), std::signbit(zero));
  }
}

TEST(Value, CellsBecomeNumbersWhenUsedAsSuch) {
  EXPECT_EQ(to_number(Value::cell("08123")), Value::integer(8123));
  EXPECT_EQ(to_number(Value::cell(" +5 ")), Value::integer(5));
  EXPECT_EQ(to_number(Value::text("-.5e1")), Value::real(-5));
  EXPECT_EQ(to_number(Value::cell("-9223372036854775808")),
            Value::integer(std::numeric_limits<std::int64_t>::min()));
  EXPECT_EQ(to_number(Value::cell("+009223372036854775808")), Value::big_integer("9223372036854775808"));
  EXPECT_EQ(to_number(Value::boolean(true)), Value::integer(1));
  for (const char* null : {"", " ", "NA", "N/A", "null", "-"})
    EXPECT_EQ(to_number(Value::cell(null)), Value{});
}

TEST(Value, WhatIsNoNumberIsRefusedByName) {
  for (const char* text : {"1x", "nan", "inf", "-inf", "0x10", "1e999", "+-1", ".", "1 2", "$5"}) {
    EXPECT_THAT(failure<BadInput>([&] { return to_number(Value::cell(text), "price"); }),
                says({"\"price\"", text}));
    EXPECT_EQ(to_number_or_null(Value::cell(text)), Value{});
  }
  EXPECT_THAT(failure<BadInput>([] { return to_number(Value::text("NA")); }), says({"not a number"}));
  EXPECT_THAT(failure<BadInput>([] { return to_number(Value::cell("1,5")); }), says({"decimal point"}));
}

TEST(Value, Truths) {
  EXPECT_EQ(to_boolean(Value::cell("TRUE")), Value::boolean(true));
  EXPECT_EQ(to_boolean(Value::integer(0)), Value::boolean(false));
  EXPECT_EQ(to_boolean(Value::cell("NA")), Value{});
  EXPECT_THAT(failure<BadInput>([] { return to_boolean(Value::integer(2)); }), says({"true or false"}));
}

std::string json(const Value& value) {
  std::string out;
  append_json(out, value);
  return out;
}

TEST(Value, ALineOfJsonHasEachValueAsItIsAlone) {
  std::mt19937_64 random{1};
  const std::vector<Value> kinds = one_of_each();
  for (int line = 0; line < 500; ++line) {
    std::vector<OutputColumn> columns;
    std::vector<Member> members;
    Row row;
    for (std::size_t i = 0, count = random() % 30; i < count; ++i) {
      std::string text(random() % 140, 'x');
      const std::string name = text + std::to_string(i);
      if (random() % 4 == 0) text.insert(random() % (text.size() + 1), 1, static_cast<char>(random()));
      row.push_back(random() % 2 == 0 ? Value::text(text) : kinds[random() % kinds.size()]);
      columns.push_back({.name = name, .position = i});
      members.push_back({name, row.back()});
    }
    std::string written;
    RowFormatter(columns, {}).append(written, row, {});
    ASSERT_EQ(written, to_string(Value::object(members)) + '\n');
  }
}

TEST(Value, JsonIsStrictAndLosesNothing) {
  EXPECT_EQ(json(Value::text("a\"\\\n\x01\x7f\u009b é😀")), R"("a\"\\\n\u0001\u007f\u009b é😀")");
  EXPECT_EQ(json(Value::text("a\xff")), R"({"base64":"Yf8="})");
  EXPECT_EQ(json(Value::text("\xff")), R"({"base64":"/w=="})");
  EXPECT_EQ(json(Value::text("\xed\xa0\x80")), R"({"base64":"7aCA"})");
  EXPECT_EQ(json(Value::object({{"\xff", Value{}}})), R"({"\\xff":null})");
  EXPECT_EQ(json(Value::real(std::nan(""))), "null");
  EXPECT_EQ(json(Value::real(-std::numeric_limits<double>::infinity())), "null");
  EXPECT_EQ(json(Value::real(100000)), "100000.0");
  EXPECT_EQ(json(Value::real(0.1)), "0.1");
  EXPECT_EQ(json(Value::real(1e300)), "1e+300");
  EXPECT_EQ(json(Value::time(Timestamp{1ms})), R"("1970-01-01T00:00:00.001Z")");
}

TEST(Value, RealsReadBackExactly) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 5000; ++i) {
    const int exponent = static_cast<int>(random() % (i % 2 == 0 ? 2000 : 160)) - (i % 2 == 0 ? 1050 : 100);
    const Value real =
        Value::real(std::ldexp(static_cast<double>(static_cast<std::int64_t>(random())), exponent));
    ASSERT_EQ(to_number(Value::cell(json(real))), real) << json(real);
  }
}

TEST(Value, ExcerptsAreShortAndHarmless) {
  EXPECT_EQ(excerpt(Value::text("\x1b[2J\xff")), R"("\x1b[2J\xff")");
  EXPECT_LT(excerpt(Value::text(std::string(9999, 'x'))).size(), 100);
}

TEST(Names, SuggestsOnlyWhatIsNear) {
  const Lines names{"fare_amount", "userId", "ts", "time", "repo.name"};
  EXPECT_EQ(nearest_name("fare_amont", names), "fare_amount");
  EXPECT_EQ(nearest_name("user_id", names), "userId");
  EXPECT_EQ(nearest_name("user", names), "userId");
  EXPECT_EQ(nearest_name("tmie", names), "time");
  EXPECT_EQ(nearest_name("name", names), "repo.name");
  EXPECT_EQ(nearest_name("country", names), std::nullopt);
  EXPECT_THAT(suggest_name("country", names), says({"choose from", "\"ts\""}));
}

std::string time_of(const Value& value, const TimeOptions& options = {}) {
  return to_string(TimeReader("at", options)(value));
}

TEST(TimeReader, ReadsIso8601AndItsCousins) {
  for (const char* text : {"2020-10-19T13:02:00Z", "2020-10-19 13:02", " 2020/10/19 13:02:00 UTC ",
                           "20201019T130200Z", "2020-10-19t13:02:00.000999z", "2020-10-19T18:32:00+05:30",
                           "2020-10-19 9:02:00,0 -0400", "2020-10-20T00:02+11", "2020-10-19T13:01:60Z"}) {
    EXPECT_EQ(time_of(Value::text(text)), "2020-10-19T13:02:00.000Z") << text;
  }
  EXPECT_EQ(time_of(Value::cell("2020-02-29")), "2020-02-29T00:00:00.000Z");
  EXPECT_EQ(time_of(Value::cell("2020-02-29T24:00")), "2020-03-01T00:00:00.000Z");
  EXPECT_EQ(time_of(Value::cell("1969-12-31T23:59:59.5")), "1969-12-31T23:59:59.500Z");
}

TEST(TimeReader, RefusesWhatIsNoTime) {
  for (const char* text :
       {"2021-02-29", "2020-13-01", "2020-10-19T25:00", "2020-10-19T13:60", "2020-10-19T13",
        "2020-10-19T13:02:00 CET", "2020-10-19 1:02 PM", "2020-10-19T13:02:00.", "2020-10-19x",
        "2020-10-19T13:02+25:00", "yesterday", "NA"}) {
    EXPECT_THAT(failure<BadInput>([&] { return time_of(Value::cell(text)); }), says({"\"at\"", text}));
  }
  EXPECT_THAT(failure<BadInput>([] { return time_of(Value{}); }), says({"null"}));
  EXPECT_THAT(failure<BadInput>([] { return time_of(Value::boolean(true), {"s"}); }), says({"true"}));
}

TEST(TimeReader, IsoAgreesWithThePatternReader) {
  const TimeReader iso("at", {"iso", "America/New_York"});
  const TimeReader pattern("at", {"%Y-%m-%dT%H:%M:%S.%f", "America/New_York"});
  std::mt19937_64 random(2);
  for (int i = 0; i < 5000; ++i) {
    const std::string text = to_string(Timestamp{Duration{random() % 6'000'000'000'000} - 400'000h});
    const Value local = Value::text(text.substr(0, text.size() - 1));
    ASSERT_EQ(iso(local), pattern(local)) << text;
    ASSERT_EQ(to_string(iso(Value::text(text))), text);
  }
}

TEST(TimeReader, InfersEachUnitAndSaysSoOnce) {
  for (const Value& value : {Value::real(1603112520.123), Value::integer(1603112520123),
                             Value::cell("1603112520123999"), Value::text("1603112520123999999")}) {
    EXPECT_EQ(time_of(value), "2020-10-19T13:02:00.123Z");
  }
  Lines notes;
  const TimeReader reader("at", {}, [&](std::string_view note) { notes.emplace_back(note); });
  EXPECT_THAT(failure<BadInput>([&] { return reader(Value::integer(5)); }), says({"TimeOptions::format"}));
  EXPECT_EQ(reader(Value::integer(1603112520)), Timestamp{1603112520s});
  EXPECT_EQ(TimeReader(reader)(Value::integer(5)), Timestamp{5s});
  EXPECT_EQ(reader(Value::integer(1603112520123)), Timestamp{1603112520123ms});
  EXPECT_EQ(reader(Value::cell("1603112520124")), Timestamp{1603112520124ms});
  // In milliseconds this is in 1985, and in the first record's seconds 15,000 years later.
  EXPECT_THAT(failure<BadInput>([&] { return reader(Value::integer(480'000'000'000)); }), says({"any unit"}));
  EXPECT_THAT(notes, testing::ElementsAre(says({"\"at\"", "as seconds"}), says({"as milliseconds"})));
}

TEST(TimeReader, TakesNumbersAfterTextOnlyIfTheyShowTheirUnit) {
  const TimeReader reader("at");
  EXPECT_EQ(reader(Value::text("1970-01-01")), Timestamp{});
  EXPECT_EQ(reader(Value::integer(1603112520)), Timestamp{1603112520s});
  EXPECT_THAT(failure<BadInput>([&] { return reader(Value::integer(5)); }), says({"any unit"}));
  EXPECT_THAT(failure<BadInput>([&] { return reader(Value::text("07-11-2017")); }),
              says({"TimeOptions::format"}));
}

TEST(TimeReader, GivenUnitsRoundDownAndNeverOverflow) {
  EXPECT_EQ(time_of(Value::integer(-1), {"ns"}), "1969-12-31T23:59:59.999Z");
  EXPECT_EQ(time_of(Value::cell("1.5"), {"s"}), "1970-01-01T00:00:01.500Z");
  for (const Value& huge :
       {Value::integer(std::numeric_limits<std::int64_t>::max()), Value::real(-1e300),
        Value::integer(std::numeric_limits<std::int64_t>::min()), Value::cell(std::string(30, '9'))}) {
    for (const char* unit : {"s", "ms"}) {
      EXPECT_THAT(failure<BadInput>([&] { return time_of(huge, {unit}); }), says({"292,000 years"}));
    }
  }
  EXPECT_THAT(failure<BadInput>([] { return time_of(Value::cell("99999999999999999"), {"%s"}); }),
              says({"%s"}));
}

TEST(TimeReader, AnAmbiguousDateIsRefusedWithPatternsThatWork) {
  EXPECT_THAT(failure<InvalidPipeline>([] { return time_of(Value::cell("07-11-2017 12:00")); }),
              says({"\"at\"", "TimeOptions::format '%d-%m-%Y %H:%M'", "'%m-%d-%Y %H:%M'"}));
  EXPECT_THAT(failure<InvalidPipeline>([] { return time_of(Value::cell("7/11/17 1:02:03 PM")); }),
              says({"'%m/%d/%y %I:%M:%S %p'"}));
  EXPECT_EQ(time_of(Value::cell("07-11-2017 12:00"), {"%d-%m-%Y %H:%M"}), "2017-11-07T12:00:00.000Z");
  EXPECT_EQ(time_of(Value::cell("7/11/17 1:02:03 PM"), {"%m/%d/%y %I:%M:%S %p"}), "2017-07-11T13:02:03.000Z");
}

TEST(TimeReader, WeeksAndDaysOfTheYearAreRefused) {
  for (const char* format : {"%Y-%j", "%Y %W %u", "%Y %U", "%G-%m-%d", "%Y-W%V", "%y%-j"}) {
    EXPECT_THAT(failure<InvalidPipeline>([&] { return TimeReader("at", {format}); }), says({"not allowed"}))
        << format;
  }
  EXPECT_EQ(time_of(Value::cell("%j 2020-10-19"), {"%%j %F"}), "2020-10-19T00:00:00.000Z");
}

TEST(TimeReader, APatternWithNoYearGetsOneNote) {
  Lines notes;
  const Notify note = [&](std::string_view text) { notes.emplace_back(text); };
  EXPECT_EQ(TimeReader("at", {"%Y"}, note)(Value::cell("1970")), Timestamp{});
  const TimeReader syslog("at", {"%b %d %H:%M:%S"}, note);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(syslog(Value::cell("Jan 02 00:00:00")), Timestamp{24h});
  EXPECT_THAT(notes, testing::ElementsAre(says({"no year", "1970"})));
}

TEST(TimeReader, PatternsAndZones) {
  EXPECT_EQ(time_of(Value::cell("17/May/2015:10:05:03 +0200"), {"%d/%b/%Y:%H:%M:%S %z", "Asia/Tokyo"}),
            "2015-05-17T08:05:03.000Z");
  EXPECT_EQ(time_of(Value::integer(20201019), {"%Y%m%d"}), "2020-10-19T00:00:00.000Z");
  EXPECT_EQ(time_of(Value::cell("2020-10-19"), {"", "+05:30"}), "2020-10-18T18:30:00.000Z");
  EXPECT_EQ(time_of(Value::cell("2020-10-25 02:30"), {"", "Europe/Paris"}), "2020-10-25T00:30:00.000Z");
  EXPECT_EQ(time_of(Value::cell("2020-03-29 02:30"), {"", "Europe/Paris"}), "2020-03-29T01:30:00.000Z");
  EXPECT_THAT(failure<BadInput>([] { return time_of(Value::cell("7/11/17"), {"%d/%m/%Y"}); }), says({"%Y"}));
  for (const char* zone : {"Mars/Olympus", "localtime", "/etc/localtime", ""}) {
    EXPECT_THAT(failure<InvalidPipeline>([&] { return TimeReader("at", {"", zone}); }),
                says({"TimeOptions::zone"}));
  }
  for (const char* format : {"seconds", "%Y %j"}) {
    EXPECT_THAT(failure<InvalidPipeline>([&] { return TimeReader("at", {format}); }),
                says({"TimeOptions::format"}));
  }
}

TEST(TimeReader, TheZoneSettlesAnAbbreviation) {
  const auto read = [](const char* text) {
    return time_of(Value::cell(text), {"%F %H:%M [%Z]", "Europe/Berlin"});
  };
  EXPECT_EQ(read("2024-10-27 02:30 [CEST]"), "2024-10-27T00:30:00.000Z");
  EXPECT_EQ(read("2024-10-27 02:30 [CET]"), "2024-10-27T01:30:00.000Z");
  EXPECT_EQ(read("2024-07-01 02:30 [UTC]"), "2024-07-01T02:30:00.000Z");
  for (const char* text : {"2024-07-01 02:30 [CET]", "2024-07-01 02:30 [PDT]"})
    EXPECT_THAT(failure<BadInput>([&] { return read(text); }), says({"Europe/Berlin", "TimeOptions::zone"}));
  EXPECT_EQ(time_of(Value::cell("2024-07-01 02:30 -0700 PDT"), {"%F %H:%M %z %Z"}),
            "2024-07-01T09:30:00.000Z");
}

TEST(TimeReader, ANumberThatCouldBeADateAndAnHourIsNotGuessed) {
  EXPECT_THAT(failure<InvalidPipeline>([] { return time_of(Value::cell("2024050110"), {}); }),
              says({"%Y%m%d%H", "seconds"}));
  EXPECT_EQ(time_of(Value::integer(2024050110), {"%Y%m%d%H"}), "2024-05-01T10:00:00.000Z");
  EXPECT_EQ(time_of(Value::integer(2024050110), {"s"}), "2034-02-20T12:08:30.000Z");
  EXPECT_EQ(time_of(Value::integer(2024050124), {}), "2034-02-20T12:08:44.000Z");
}

TEST(Utf8, IsCheckedAtEveryPlaceAndNeverBeyondTheText) {
  // The text ends where the memory that may be read does.
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* const pages = mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  char* const end = static_cast<char*>(pages) + page;
  ASSERT_EQ(mprotect(end, page, PROT_NONE), 0);
  const auto is_utf8 = [&](const std::string& text) {
    text.copy(end - text.size(), text.size());
    return io::detail::is_utf8({end - text.size(), text.size()});
  };
  for (std::size_t size = 0; size < 300; size += size < 40 ? 1 : 37) {
    EXPECT_TRUE(is_utf8(std::string(size, 'a')));
    for (std::size_t at = 0; at <= size; ++at) {
      EXPECT_TRUE(is_utf8(std::string(size, 'a').insert(at, "é")));
      EXPECT_FALSE(is_utf8(std::string(size, 'a').insert(at, "\xE9")));
    }
  }
  munmap(pages, 2 * page);
}

}  // namespace
}  // namespace tidemark::io_test
