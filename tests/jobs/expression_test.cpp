#include <random>

#include "jobs/evaluate.hpp"

namespace tidemark::jobs {
namespace {

TEST(Expression, ReadsLiteralsAndNames) {
  expect_results({{" 12 ", "12"},
                  {"1.5e-1", "0.15"},
                  {".5", "0.5"},
                  {"30m", "1800000"},
                  {"'it''s'", "\"it's\""},
                  {"''", "\"\""},
                  {"NULL", "null"},
                  {"repo.name", "\"Straße\""},
                  {R"("odd ""field""")", "true"},
                  {"größe", "2.5"},
                  {"nothing", "null"},
                  {"zip", "\"08123\""}});
}

TEST(Expression, FollowsSqlPrecedence) {
  expect_results({{"1 + 2 * 3", "7"},
                  {"(1 + 2) * 3", "9"},
                  {"10 - 3 - 2", "5"},
                  {"-n * -2", "14"},
                  {"1 + 1 || 'x'", "\"2x\""},
                  {"true or true and false", "true"},
                  {"not n = 8 and n = 7", "true"},
                  {"n between 1 and 9 and false", "false"},
                  {"NOT n IS NULL", "true"}});
}

TEST(Expression, CalculatesExactly) {
  expect_results({{"1/2", "0.5"},
                  {"1/0", "null"},
                  {"1 % 0", "null"},
                  {"-7 % 3", "-1"},
                  {"(-9223372036854775807 - 1) % -1", "0"},
                  {"9007199254740992 + 1", "9007199254740993"},
                  {"zip + 1", "8124"},
                  {"na + 1", "null"},
                  {"nothing * 0", "null"},
                  {"abs(-n) + floor(-größe)", "4"},
                  {"round(größe)", "3"},
                  {"round(2 / 3, 2)", "0.67"},
                  {"number(zip)", "8123"}});
}

TEST(Expression, KeepsThirtyEightDigits) {
  expect_results({{"19.99 + 4.99 + 0.99 + 1.99 + 9.99", "37.95"},
                  {"19.99 + 5.01 - 25.00 > 0", "false"},
                  {"0.1 + 0.2 = 0.3", "true"},
                  {"1.1 * 1.1", "1.21"},
                  {"0.3 % 0.1", "0.0"},
                  {"1714557600.123456 - 1714557500.1", "100.023456"},
                  {"id2 - id1", "1e-10"},
                  {"12345678901234567890.123456789012345678 + 0.000000000000000001",
                   "12345678901234567890.123456789012345679"},
                  {"9223372036854775807 + n", "9223372036854775814"},
                  {"4294967296 * 4294967296", "18446744073709551616"},
                  {"abs(-9223372036854775807 - 1)", "9223372036854775808"},
                  {"18446744073709551616 - 18446744073709551615", "1"},
                  {"round(2.675, 2)", "2.68"},
                  {"round(-0.5)", "-1"},
                  {"floor(99999999999999999999.9)", "99999999999999999999"},
                  {"ceil(id1)", "1234567891"}});
}

TEST(Expression, RoundsOnlyWhatHasBeenRoundedOrIsTooLong) {
  expect_results({{"1 / 3 * 3", "1.0"},
                  {"n / 3 + 100 / 7", "16.61904761904762"},
                  {"cast(0.1 as double) + 0.2", "0.30000000000000004"},
                  {"round(n / 3, 2) * 3", "6.99"},
                  {"1e30 + 1e-30", "1e+30"},
                  {"json('1e-400') + 1", "1.0"}});
}

TEST(Expression, OrdersFieldsByOneRule) {
  expect_results({{"id1 = id2", "false"},
                  {"id1 < id2", "true"},
                  {"nine < ten", "true"},
                  {"n < ten", "true"},
                  {"ten < beta and n < beta", "true"},
                  {"n = beta", "false"},
                  {"na > beta", "null"},
                  {"ten < '9'", "true"},
                  {"text(nine) < ten", "false"},
                  {"greatest(n, beta, ten)", "\"3.1-beta\""},
                  {"least(id2, id1)", "\"1234567890.1700000001\""}});
}

TEST(Expression, ChoosesAmongCases) {
  expect_results({{"case when n > 9 then 'a' when n > 5 then 'b' else 'c' end", "\"b\""},
                  {"CASE WHEN nothing THEN 1 END", "null"},
                  {"case n when 1 then 'one' when 7 then 'seven' end", "\"seven\""},
                  {"case nothing when nothing then 1 else 2 end", "2"},
                  {"case when true then 1 else page + 1 end", "1"},
                  {"case when end > n then end else n end - 1", "9"},
                  {"case = 'upper' and case in ('upper')", "true"},
                  {"try(page + 1)", "null"},
                  {"coalesce(try(number(page)), try(number(nine)))", "9"}});
  expect_refusals<BadInput>({{"try(n) + page", "page"}, {"try_cast(page + 1 as int)", "page"}});
  expect_refusals<InvalidPipeline>({{"case when n > 1 'a' end", "column 17: expected an operator or `then`"},
                                    {"case when n > 1 then 2", "`end`"},
                                    {"case n then 2 end", "expected `when`"}});
}

TEST(Expression, ReachesIntoListsAndObjects) {
  const std::string items = R"(json('[{"k":"a","v":{"n":1}},{"k":2,"v":{"n":2}},{"k":"a"},7]'))";
  expect_results({{"tags[1]", "1"},
                  {"tags[2]", "null"},
                  {"nothing[1]", "null"},
                  {"split(page, '/')[-2]", "\"products\""},
                  {items + "[2].v.n", "2"},
                  {items + "[n - 6]['v'].\"n\"", "1"},
                  {"find(" + items + ", 'k', 'a').v.n", "1"},
                  {"find(" + items + ", 'v.n', 2).k", "2"},
                  {"find(" + items + ", 'k', 'z').v", "null"},
                  {"contains(tags, 1) and not contains(tags, 'x')", "true"},
                  {"json(empty)", "null"},
                  {"json('1.50') + json(nine)", "10.5"}});
  expect_refusals<BadInput>({{"page[1]", "json(x)"}, {"json(page)", "not JSON"}, {"tags[größe]", "whole"}});
  expect_refusals<InvalidPipeline>({{"tags[0]", "first item of a list is [1]"},
                                    {"tags[1", "expected an operator or `]`"},
                                    {"tags [1]", "expected an operator or the end"},
                                    {"tags[1].", "member's name"},
                                    {"find(tags, 1)", "find is written like"}});
}

TEST(Expression, CastsOrSaysWhyNot) {
  expect_results({{"zip::int", "8123"},
                  {"cast(na as double)", "null"},
                  {"cast(n AS Decimal(4, 1)) / 2", "3.5"},
                  {"try_cast(page as bigint)", "null"},
                  {"cast(at as date)", "\"1970-01-01T18:30:00.000Z\""},
                  {"cast(zip as varchar) < '1'", "true"}});
  expect_refusals<BadInput>(
      {{"cast(id1 * 10 as integer)", "range of integer"}, {"end::decimal(2, 1)", "range"}});
  expect_refusals<InvalidPipeline>({{"cast(n as dobule)", "did you mean \"double\""},
                                    {"cast(n, int)", "expected `as`"},
                                    {"n::decimal(39, 2)", "1 to 38 digits"},
                                    {"date_trunc('huor', at)", "did you mean \"hour\""}});
}

TEST(Expression, SplitsAddresses) {
  const std::string url =
      "('HTTPS://ann:pw@Shop.Example:8443/a%20b/c?q=gr%C3%BC%C3%9F+dich&e&q=2&a%20b=%E4#top%21')";
  const auto parameter = [&](const std::string& name) {
    return "url_parameter(" + url + ", '" + name + "')";
  };
  expect_results({{"url_scheme" + url, "\"https\""},
                  {"url_host" + url, "\"shop.example\""},
                  {"url_port" + url, "8443"},
                  {"url_path" + url, "\"/a b/c\""},
                  {"url_fragment" + url, "\"top!\""},
                  {parameter("q"), "\"grüß dich\""},
                  {parameter("e"), "\"\""},
                  {parameter("a b"), "\"%E4\""},
                  {parameter("z"), "null"},
                  {"url_query(page)", "\"from=mail&to=shop\""},
                  {"url_host(page)", "null"},
                  {"url_path(page)", "\"/products/42\""},
                  {"url_host('http://[::1]:80')", "\"[::1]\""},
                  {"url_port('http://a:x/')", "null"},
                  {"url_path('')", "\"\""}});
  expect_refusals<BadInput>({{"url_decode('%E4')", "UTF-8"}});
}

/// The batch's number decides whether columns keep to one kind, and whether they have nulls.
std::vector<Row> random_rows(int batch, std::mt19937& random) {
  const std::vector<Row> kinds{
      {Value::integer(0), Value::integer(3), Value::integer(-7), Value::integer(std::int64_t{1} << 62U)},
      {Value::real(0.1), Value::real(3), Value::real(-2.5)},
      {Value::text("3"), Value::text("abc"), Value::text("A text that is too long to be inline"),
       Value::text("")},
      {Value::cell("03"), Value::cell("NA"), Value::cell(""), Value::cell("true")},
      {Value::boolean(true), Value::boolean(false)},
      {Value::time(Timestamp{}), Value::time(Timestamp{Duration{5}})},
      {Value::list({Value::integer(3), Value::text("abc")}), Value::object({{"m", Value::integer(1)}})}};
  const std::array kind_of{random() % 5 == 0 ? random() : batch, random() % 3 == 0 ? random() : batch,
                           random()};
  std::vector<Row> rows(24);
  for (Row& row : rows) {
    for (const auto usual : kind_of) {
      const Row& choices = kinds[(batch % 4 == 3 ? random() : usual) % kinds.size()];
      row.push_back(batch % 2 == 1 && random() % 5 == 0 ? Value{} : choices[random() % choices.size()]);
    }
  }
  return rows;
}

/// Columns that keep to one kind take other loops than those that mix them, and a branch sees only some rows.
TEST(Expression, GivesABatchWhatItGivesEachRowAlone) {
  const Scope scope{[](const std::string& name) { return Expression::column(name[0] - 'a', name); }};
  std::mt19937 random{18};
  for (const char* text :
       {"a + b * c", "a % b - c / 2", "a < b", "a = 'abc' or b >= '3' and not c", "a in (b, c, 3)",
        "a in ('3', 'abc')", "a between b and c", "if(a = b, c, a + 1)", "if(a < b, c, 3)",
        "coalesce(a, b, 'z')", "case a when b then 1 when 3 then c + 1 else b end", "try(a + b) is null",
        "nullif(a, b)", "greatest(a, b, c)", "concat(a, b) || upper(c) like '%A%'",
        "coalesce(a[2], b.m, c::text)", "if(a is null, try(if(b, c * 2, round(c))), abs(a))"}) {
    const Expression expression = bind_expression(parse_phrase(text), scope);
    for (int batch = 0; batch < 60; ++batch) {
      const std::vector<Row> rows = random_rows(batch, random);
      Vectors values;
      for (const Row& row : rows) values.push_back(row);
      const Rows picked{1, 2, 3, 5, 8, 9, 10, 13, 17, 21, 22, 23};
      Failures failures;
      const Operand results = expression(Frame(values, {picked.size(), picked.data()}, failures));
      for (std::size_t i = 0; i < picked.size(); ++i) {
        const auto alone = [&] { return expression.evaluate(rows[picked[i]]); };
        if (failures.has(i)) {
          EXPECT_EQ(testing::refusal<BadInput>(alone), failures.reason(i)) << text;
        } else {
          EXPECT_EQ(alone(), Cursor{results}[i]) << text << ", batch " << batch;
        }
      }
    }
  }
}

TEST(Expression, HasThreeTruthValues) {
  expect_results({{"nothing and false", "false"},
                  {"false and nothing", "false"},
                  {"nothing and true", "null"},
                  {"true and nothing", "null"},
                  {"nothing or true", "true"},
                  {"nothing or false", "null"},
                  {"false or nothing", "null"},
                  {"not nothing", "null"},
                  {"nothing != 1", "null"},
                  {"n in (1, 7, nothing)", "true"},
                  {"n in (nothing, 1)", "null"},
                  {"n not in (1, nothing)", "null"},
                  {"n not in (1, 2)", "true"},
                  {"n between nothing and 5", "false"},
                  {"n not between 7 and 7", "false"},
                  {"nothing like '%'", "null"},
                  {"if(nothing, 1, 2)", "2"},
                  {"if(false, 1)", "null"},
                  {"coalesce(nothing, empty, na)", "\"NA\""},
                  {"nullif(n, 7)", "null"},
                  {"nullif(n, 8)", "7"}});
}

TEST(Expression, SkipsWhatCannotChangeTheResult) {
  expect_results(
      {{"false and page > 1", "false"}, {"true or page > 1", "true"}, {"if(true, 1, page + 1)", "1"}});
}

TEST(Expression, KeepsCellsAsTextUntilTheyMeetANumber) {
  expect_results({{"zip = '08123'", "true"},
                  {"zip = '8123'", "false"},
                  {"zip = 8123", "true"},
                  {"nine < zip", "true"},
                  {"na = 'NA'", "true"},
                  {"na < 1", "null"},
                  {"na < nine", "null"},
                  {"na is null", "false"},
                  {"empty is null", "true"},
                  {"yes = true and yes", "true"}});
}

TEST(Expression, ComparesNumbersOfAnySizeExactly) {
  expect_results({{"9007199254740993 > 9007199254740992.0", "true"},
                  {"1 = 1.0", "true"},
                  {"18446744073709551617 > 18446744073709551616", "true"},
                  {"9223372036854775808 > 9223372036854775807", "true"},
                  {"number('-18446744073709551617') < number('-9223372036854775809')", "true"}});
}

TEST(Expression, MovesAndComparesTimes) {
  expect_results({{"at + 90m", "\"1970-01-02T01:30:00.000Z\""},
                  {"seconds(at - (at - 1500ms))", "1.5"},
                  {"seconds(at) = 86400", "true"},
                  {"at = '1970-01-02 05:30'", "true"},
                  {"at < '1970-01-02T00:00:01Z'", "true"},
                  {"at - nothing", "null"}});
}

TEST(Expression, LikeFindsAWordAtAnyPlaceInALongText) {
  for (std::size_t place = 0; place <= 50; ++place) {
    const auto around = [place](const std::string& word) {
      return "'" + std::string(place, 'b') + word + std::string(50 - place, 't') + "'";
    };
    expect_results({{around("bot") + " like '%bot%'", "true"},
                    {around("BoT") + " ilike '%bot%'", "true"},
                    {around("bat") + " like '%bot%'", "false"},
                    {around("bat-bot-o") + " like '%bot%o%'", "true"}});
  }
}

TEST(Expression, WorksOnText) {
  expect_results(
      {{"page like '/products/__?%'", "true"},
       {"page like '/products'", "false"},
       {"page like '/products/42?fro%' and zip like '081%' and zip like '%'", "true"},
       {"page like '/products/42?fre%' or zip like '081230%' or page = '/products/42?fro'", "false"},
       {"zip in ('0812', '08123') and empty = '' and zip != '081230'", "true"},
       {"'a.c' like 'a.c' and 'abc' not like 'a.c'", "true"},
       {R"('5%' like '5\%' and '55' not like '5\%')", "true"},
       {"repo.name like 'Stra_e' and repo.name ilike 'sTRAß%'", "true"},
       {"lower('ÀB') || upper(repo.name)", "\"àbSTRASSE\""},
       {"length(repo.name)", "6"},
       {"text(n)", "\"7\""},
       {R"(regexp_extract(page, '/(\d+)'))", "\"42\""},
       {R"(regexp_extract(page, '/(\d+)', 0))", "\"/42\""},
       {"regexp_extract(page, 'absent')", "null"},
       {R"(regexp_extract_all(page, '=(\w+)'))", R"(["mail","shop"])"},
       {"regexp_extract_all('ßx', 'x?')", R"(["","x",""])"}});
}

TEST(Expression, ComparesAFieldWithLiteralsAsItDoesAnyValue) {
  for (const std::string field : {"n", "nothing", "zip", "nine", "na", "empty", "größe"}) {
    const std::string wrapped = "if(true, " + field + ')';
    for (const std::string test :
         {" = 7", " < 8", " >= 8", " <> '9'", " > '08123'", " <= '7'", " in ('9', '7', '0')"})
      EXPECT_EQ(evaluate(field + test), evaluate(wrapped + test)) << field << test;
  }
}

TEST(Expression, CutsAndChangesText) {
  expect_results({{"trim('\t ß \n')", "\"ß\""},
                  {"substr(repo.name, 5, 1)", "\"ß\""},
                  {"substr(repo.name, 5)", "\"ße\""},
                  {"substr(zip, nine, 2)", "\"\""},
                  {"substr(zip, 1, nothing)", "null"},
                  {"replace('a.b.', '.', '\\1')", R"("a\\1b\\1")"},
                  {"split('a, b, ', ', ')", R"(["a","b",""])"},
                  {"split('', ',')", "[]"},
                  {"length(split(page, '/'))", "3"},
                  {"regexp_like(page, 'mail|post')", "true"},
                  {"regexp_like(nothing, '.*')", "null"},
                  {R"(regexp_replace('a1 b22', '(\w)\d+', '\1N'))", "\"aN bN\""}});
  expect_refusals<BadInput>({{"substr(zip, 0)", "whole number from 1"}, {"substr(zip, 1, -1)", "from 0"}});
  expect_refusals<InvalidPipeline>({{"split(page, '')", "empty text"},
                                    {"replace(page, zip, '')", "single quotes"},
                                    {R"(regexp_replace(page, 'a', '\1'))", "replacement"}});
}

TEST(Expression, PicksExtremesAndRoundsUp) {
  expect_results({{"least(n, nothing, größe, na)", "2.5"},
                  {"greatest(nine, zip)", "\"08123\""},
                  {"greatest(nothing)", "null"},
                  {"ceil(größe)", "3"},
                  {"ceil(-größe)", "-2"}});
}

TEST(Expression, ReadsAndWritesTimesInItsZone) {
  expect_results({{"time('02.01.1970', '%d.%m.%Y')", "\"1970-01-01T18:30:00.000Z\""},
                  {"time(n, 's')", "\"1970-01-01T00:00:07.000Z\""},
                  {"time(na)", "null"},
                  {"time(nothing) - at", "null"},
                  {"at - empty", "null"},
                  {"format_time(at, '%a %H:%M')", "\"Fri 05:30\""}});
  expect_refusals<BadInput>({{"time(page)", "page"}});
  const Expression hour =
      bind_expression(parse_phrase("format_time('2025-01-01T00:00:00Z', '%H:%M')"), {{}, "-03:30"});
  EXPECT_EQ(to_string(hour.evaluate({})), "20:30");
}

TEST(Expression, MakesARecordBadRatherThanGuess) {
  expect_refusals<BadInput>(
      {{"page > 1", "page"},
       {"not page", "page"},
       {"tags = 1", "cannot be compared"},
       {"at > 5", "cannot be compared"},
       {"at * 2", "no meaning"},
       {"at + 9223372036854775807", "ends of time"},
       {"99999999999999999999999999999999999999 + n", "7 (field \"n\") overflows 38 digits"},
       {"18446744073709551616 * 18446744073709551616", "overflows"},
       {"nine < comma", "a comma could mark decimals"},
       {"beta > 3", "beta"},
       {"1e308 * 10", "too large"}});
}

TEST(Expression, PointsAtTheMistake) {
  expect_refusals<InvalidPipeline>({{"", "column 1: expected a value"},
                                    {"größe >", "column 8: expected a value"},
                                    {"n = 1 && n = 2", "column 7: expected an operator or the end"},
                                    {"1 < n < 9", "column 7"},
                                    {"(n + 1", "column 7: expected an operator or `)`"},
                                    {"page = 'x", "closing '"},
                                    {"n in 1", "column 6: expected a list"},
                                    {"n in (1,)", "column 9: expected a value"},
                                    {"n is 1", "column 6: expected `null`"},
                                    {"n = null", "is null"},
                                    {"1 + 2nd", "column 5: `2nd` is neither"},
                                    {"1 + absent", "column 5: no field absent"},
                                    {"lowr(page)", "did you mean \"lower\""},
                                    {"lower()", "lower is written like"},
                                    {"page like page", "single quotes"},
                                    {"regexp_extract(page, '(')", "regular expression"},
                                    {"regexp_extract(page, 'a', 1)", "from 0 to 0"},
                                    {"round(n, n)", "decimal places"}});
}

TEST(Expression, RefusesWhatWouldOverflowTheStack) {
  const auto repeated = [](std::string_view part) {
    std::string text;
    for (int i = 0; i < 100'000; ++i) text += part;
    return text + "1";
  };
  expect_refusals<InvalidPipeline>({{repeated("("), "nest at most"},
                                    {repeated("-"), "nest at most"},
                                    {repeated("not "), "nest at most"},
                                    {repeated("abs("), "nest at most"},
                                    {repeated("1+"), "a chain has at most"}});
}

}  // namespace
}  // namespace tidemark::jobs
