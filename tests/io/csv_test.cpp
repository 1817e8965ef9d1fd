#include <csv.h>

#include <random>

#include "io/support.hpp"

namespace tidemark::io_test {
namespace {

using testing::ElementsAre;
using Csv = WithFiles;
using Text = WithFiles;
using W3c = WithFiles;

TEST_F(Csv, EverySpellingOfATableGivesTheSameRows) {
  for (const char* table :
       {"id,name\n08,x y\n2,\n", "\xEF\xBB\xBFid,name\r\n08,x y\r\n2,", "id,name\r08,x y\r2,\r",
        "id;name\n08;x y\n2;\n", "id\tname\n08\tx y\n2\t\n", "id|name\n08|x y\n2|\n",
        "\"id\",\"name\"\n\"08\",\"x y\"\n\"2\",\"\"\n", "\n\nid,name\n\n08,x y\n,\n2,\n \n",
        " ID ,Name \n08,x y\n2,\n", "id, name\n08, \"x y\"\n2, \n", "id,name,\n08,x y\n2,,\n",
        "id,name\n08,x y,,\n2,\n", "name,other,id\nx y,,08\n,,2\n", "Sales, by day\n\nid;name\n08;x y\n2;\n",
        "sep=;\nid;name\n08;x y\n2;\n", "id;name;price, in EUR, net, rounded\n08;x y;1,5\n2;;\n"}) {
    EXPECT_THAT(read("a.csv", table, named({"id", "name"})), ElementsAre(R"(["08","x y"])", R"(["2",""])"))
        << table;
  }
}

TEST_F(Csv, ATsvFileIsSplitAtTabsAndAWrongWidthNamesTheSeparator) {
  EXPECT_THAT(read("a.tsv", "Name, first, last\tAge\nA, B, C\t3\nD\n", named({"*"})),
              ElementsAre(R"([{"Name, first, last":"A, B, C","Age":"3"}])",
                          says({"FormatOptions::separator", R"("\t")"})));
}

TEST_F(Csv, BetweenTabsAQuoteIsTextUnlessItEnclosesACellOnOneLine) {
  const std::string table = "a\tb\n\"cheap\t1\ntv 55\"\t2\n\"x\t\"\"y\"\"\"\t3\n\"a\" or \"b\"\t\"\n";
  for (const char* name : {"a.tsv", "a.csv"}) {
    EXPECT_THAT(read(name, table, named({"a", "b"})),
                ElementsAre(R"(["\"cheap","1"])", R"(["tv 55\"","2"])", R"(["x\t\"y\"","3"])",
                            R"(["\"a\" or \"b\"","\""])"));
  }
}

TEST_F(Csv, BetweenTabsACellSpansLinesOnlyIfAskedOrShownByTheHeader) {
  const std::string rows = "1\t\"x\ny\"\n";
  EXPECT_THAT(read("a.tsv", "a\tb\n" + rows, named({"a"})),
              ElementsAre(R"(["1"])", says({"line 3", "FormatOptions::quote"})));
  EXPECT_THAT(read("a.tsv", "a\tb\n" + rows, named({"b"}), {.quote = '"'}), ElementsAre(R"(["x\ny"])"));
  EXPECT_THAT(read("a.tsv", "a\t\"b\nc\"\n" + rows, named({"a"})), ElementsAre(R"(["1"])"));
}

TEST_F(Csv, QuotesThatCouldJoinLinesOfTsvGetOneNote) {
  EXPECT_THAT(read("a.tsv", "\"a\" x\tb\n5\" disk\t\"1\"\n", named({"b"})), ElementsAre(R"(["1"])"));
  EXPECT_THAT(notes, ElementsAre());
  EXPECT_EQ(read("a.tsv", "a\n\"x\ny\"\n\"x\ny\"\n", named({"a"})).size(), 4);
  EXPECT_THAT(notes, ElementsAre(says({"a.tsv", "FormatOptions::quote"})));
}

TEST_F(Csv, AHeaderThatMayBeDataGetsANote) {
  EXPECT_THAT(read("a.csv", "1,2\n", {}), ElementsAre());
  EXPECT_THAT(notes, ElementsAre(says({"line 1", "FormatOptions::columns"})));
}

TEST_F(Csv, QuotesAndCommentsCanBeChosen) {
  EXPECT_THAT(read("a.csv", "'a',b\n'it''s,\n',\"x\n'',''\n'y',z\n", named({"a", "b"}), {.quote = '\''}),
              ElementsAre(R"(["it's,\n","\"x"])", R"(["y","z"])"));
  EXPECT_THAT(
      read("a.csv", "a,b\n\"x,y\"\n\"\",\"\"\n", named({"a", "b"}), {.quote = FormatOptions::no_quote}),
      ElementsAre(R"(["\"x","y\""])", R"(["\"\"","\"\""])"));
  EXPECT_THAT(
      read("a.csv", "#a,b\na,b\n#,\"open\n1,\"x\n#y\"\n2,#\n#", named({"b", "_line"}), {.comment = '#'}),
      ElementsAre(R"(["x\n#y",4])", R"(["#",6])"));
  EXPECT_THAT(failure<InvalidPipeline>([] { return row_files({"a"}, {}, {.quote = ','}); }),
              says({"FormatOptions::quote"}));
  EXPECT_THAT(failure<InvalidPipeline>([] { return row_files({"a"}, {}, {.comment = '"'}); }),
              says({"FormatOptions::comment"}));
}

TEST_F(Csv, AFirstRowOfDataIsNotTakenForAHeader) {
  for (const char* table : {"2024-05-01T10:00:05Z,a\n\n2024-05-01T10:00:20Z,b\n", "a;1.5\nb;2\n",
                            "10:00,a\n10:01,b\n", "7\n8\n"}) {
    EXPECT_THAT(failure<InvalidPipeline>([&] { return read("a.csv", table, {}); }),
                says({"line 1", "FormatOptions::columns"}));
    EXPECT_THAT(failure<InvalidPipeline>([&] { return read("a.csv", table, named({"id"})); }),
                says({"FormatOptions::columns"}));
    EXPECT_THAT(read("a.csv", table, {}, {.header_line = 1}), ElementsAre("[]"));
  }
  for (const char* table : {"land,2019,2020\nFR,1,2\n", "land,2024-01-01\nFR,1\n", "0,1\nx,y\n"})
    EXPECT_THAT(read("a.csv", table, {}), ElementsAre("[]")) << table;
}

TEST_F(Csv, ColumnsCanBeNamed) {
  const FormatOptions options{.columns = {"a", "b"}};
  for (const char* table : {"1,x\n", "\na, b\n1, x\n", "A,B\r\n1,x\r\n", "\"a\",\"b\"\n1,x"})
    EXPECT_THAT(read("a.csv", table, named({"*"}), options), ElementsAre(R"([{"a":"1","b":"x"}])")) << table;
  EXPECT_THAT(read("a.tsv", "1\tx\n2,y\n", named({"b"}), options),
              ElementsAre(R"(["x"])", says({"FormatOptions::columns has 2", "FormatOptions::separator"})));
  EXPECT_THAT(read("a.csv", "Title\nc;d\n1;x\n", named({"b"}), {.header_line = 2, .columns = {"a", "b"}}),
              ElementsAre(R"(["x"])"));
  EXPECT_THAT(failure<InvalidPipeline>([&] { return read("a.csv", "1,x\n", named({"c"}), options); }),
              says({"no column \"c\""}));
}

TEST_F(Csv, NullWordsMatchInAnyCase) {
  for (const char* word : {"NULL", "Null", "n/a", " na "}) EXPECT_TRUE(is_missing(Value::cell(word))) << word;
  for (const char* word : {"n", "nil", "nulls"}) EXPECT_FALSE(is_missing(Value::cell(word))) << word;
}

TEST_F(W3c, ADirectiveNamesCellsThatTabsOrSpacesPart) {
  const std::string head = "#Version: 1.0\r\n#Fields: time cs(Host)\r\n";
  EXPECT_THAT(read("a.log", head + "1\ta b\r\n\r\n" + head + "2 \"c d\"\r\n3\r\n",
                   named({"cs(Host)", "_line"}), {Format::w3c}),
              ElementsAre(R"(["a b",3])", R"(["c d",7])", says({"line 8", "1 cell"})));
  EXPECT_THAT(read("a.log", "#Version: 1.0\n", named({"time"}), {Format::w3c}), ElementsAre());
}

TEST_F(W3c, NoEntryIsReadByTheWrongNames) {
  EXPECT_THAT(failure<Error>(
                  [&] { return read("a.log", "#Fields: a b\n1 2\n#Fields: b a\n2 1\n", {}, {Format::w3c}); }),
              says({"line 3", "other columns"}));
  EXPECT_THAT(failure<InvalidPipeline>([&] { return read("a.log", "1 2\n", {}, {Format::w3c}); }),
              says({"#Fields"}));
}

TEST_F(Csv, QuotedCellsHoldAnythingAndLinesStayExact) {
  EXPECT_THAT(read("a.csv", "a,b\r\n\"x,\"\"y\"\"\",\"1\r\n\r\n2\"\r\n5\" disk,\"\"\"\"\r\n\"\n\",\"\n\"",
                   named({"*", "_line"})),
              ElementsAre(R"([{"a":"x,\"y\"","b":"1\r\n\r\n2"},2])", R"([{"a":"5\" disk","b":"\""},5])",
                          R"([{"a":"\n","b":"\n"},6])"));
}

TEST_F(Csv, ABadRowSpoilsOnlyItself) {
  for (const std::string bad : {"1", "1,2,3", "1,\"open", "\"a\"b,2", "1,\xff"}) {
    EXPECT_THAT(read("a.csv", "a,b\n" + bad + "\n3,4\n5,\"six\"\n", named({"a"})),
                ElementsAre(testing::StartsWith("line 2: "), R"(["3"])", R"(["5"])"))
        << bad;
  }
  EXPECT_THAT(read("a.csv", "a,b\n1,\"open\n3,4\n", named({"a"})),
              ElementsAre(says({"not closed"}), R"(["3"])"));
}

TEST_F(Csv, ATitleIsSkippedAndReportedOnce) {
  EXPECT_THAT(read("a.csv", "Report,,\na,b,a\n1,2,3\n", named({"*"})),
              ElementsAre(R"([{"a":"1","b":"2","a_3":"3"}])"));
  EXPECT_THAT(notes, ElementsAre(says({"a.csv", "line 2"})));
}

TEST_F(Csv, AWrongColumnIsRefusedWithTheNearest) {
  const auto refusal = [&](const char* table, const char* name) {
    return failure<InvalidPipeline>([&] { return read("a.csv", table, named({name})); });
  };
  EXPECT_THAT(refusal("id,fare_amount\n1,2\n", "fare_amont"),
              says({"a.csv", "\"fare_amont\"", "\"fare_amount\"?"}));
  EXPECT_THAT(refusal("Title\nid,fare_amount\n", "fare_amont"), says({"\"fare_amount\"?"}));
  EXPECT_THAT(refusal("id,type\n1,view\n2,click\n", "click"), says({"no column", "\"type\""}));
  EXPECT_THAT(refusal("type\nclick\n", "click"), says({"no column"}));
  EXPECT_THAT(refusal("a,a\n1,2\n", "a"), says({"2 columns"}));
  EXPECT_THAT(refusal("a:b\n1:2\n", "a"), says({"FormatOptions::separator"}));
  EXPECT_THAT(read("a.dat", "a:b\n1:2\n", named({"b"}), {.separator = ':'}), ElementsAre(R"(["2"])"));
}

TEST_F(Csv, NoRowsIsNoError) {
  EXPECT_THAT(read("a.csv", "", named({"a"})), ElementsAre());
  EXPECT_THAT(read("a.csv", "a", named({"a"})), ElementsAre());
}

TEST_F(Csv, OtherEncodingsAreNamedAndNotGuessed) {
  const std::string utf16(
      "\xFF\xFE"
      "a\0\n\0\xe9\0",
      8);
  EXPECT_THAT(read("a.csv", utf16, named({"a"}), {.encoding = "utf-16"}), ElementsAre(R"(["é"])"));
  EXPECT_THAT(read("a.csv", "a\n\x80\n", named({"a"}), {.encoding = "windows-1252"}),
              ElementsAre(R"(["€"])"));
  EXPECT_THAT(read("a.csv", "a\n\x80\n", named({"a"}), {.encoding = "utf8"}),
              ElementsAre(says({"FormatOptions::encoding"})));
  EXPECT_THAT(failure<Error>([&] { return read("a.csv", utf16, named({"a"})); }),
              says({"FormatOptions::encoding"}));
  EXPECT_THAT(failure<Error>([&] { return read("a.csv", utf16 + "x", {}, {.encoding = "utf-16"}); }),
              says({"not all utf-16"}));
  EXPECT_THAT(failure<InvalidPipeline>([] { return row_files({"a"}, {}, {.encoding = "klingon"}); }),
              says({"klingon"}));
}

Lines rows_by_libcsv(const std::string& table) {
  struct Rows {
    Row current;
    Lines done;
  } rows;
  const auto on_cell = [](void* bytes, std::size_t size, void* to) {
    static_cast<Rows*>(to)->current.push_back(Value::cell({static_cast<const char*>(bytes), size}));
  };
  const auto on_row = [](int /*end*/, void* to) {
    static_cast<Rows*>(to)->done.push_back(json_of(std::exchange(static_cast<Rows*>(to)->current, {})));
  };
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_space_func(&parser, [](unsigned char) { return 0; });
  EXPECT_EQ(csv_parse(&parser, table.data(), table.size(), on_cell, on_row, &rows), table.size());
  EXPECT_EQ(csv_fini(&parser, on_cell, on_row, &rows), 0);
  csv_free(&parser);
  return rows.done;
}

std::string random_cell(std::mt19937& random) {
  static const Lines pieces{"x", "12", " ", "é", ";", ",", "\"\"", "\n", "\r\n"};
  const bool quoted = random() % 2 == 0;
  std::string cell;
  for (auto left = random() % 6; left > 0; --left) cell += pieces[random() % (quoted ? pieces.size() : 5)];
  return quoted ? '"' + cell + '"' : cell;
}

TEST_F(Csv, AgreesWithLibcsv) {
  std::mt19937 random(4);
  std::string rows;
  for (int i = 0; i < 4000; ++i) {
    rows += random_cell(random);
    rows += "," + std::to_string(i) + ",";
    rows += random_cell(random);
    rows += random() % 2 == 0 ? "\n" : "\r\n";
  }
  EXPECT_EQ(read("a.csv", "a,b,c\n" + rows, named({"a", "b", "c"})), rows_by_libcsv(rows));
}

TEST_F(Text, EveryLineIsARecord) {
  EXPECT_THAT(
      read("a.txt", "\xEF\xBB\xBFone\r\n\n\xff\nfour", named({"line", "_line"})),
      ElementsAre(R"(["one",1])", R"(["",2])", says({"line 3", "FormatOptions::encoding"}), R"(["four",4])"));
}

TEST_F(Text, CarriageReturnsEndLinesOnlyWhereNothingElseDoes) {
  EXPECT_THAT(read("a.txt", "a\rb\r", named({"line"})), ElementsAre(R"(["a"])", R"(["b"])"));
  EXPECT_THAT(read("a.txt", "a\rb\nc", named({"line"})), ElementsAre(R"(["a\rb"])", R"(["c"])"));
  EXPECT_THAT(read("a.jsonl", "{}\r{}\r", named({"_line"})), ElementsAre("[1]", "[2]"));
  EXPECT_THAT(read("a.csv", "a\r\"1\n2\"\r3", named({"a"})), ElementsAre(R"(["1\n2"])", R"(["3"])"));
}

TEST_F(Text, GroupsAreFields) {
  const FormatOptions options{.pattern = R"((?P<ip>\d+)(-)(?P<user>\w+)?)"};
  EXPECT_THAT(
      read("a.any", "at 1-bo\n2-\nnone\n\n \n", named({"user", "*"}), options),
      ElementsAre(R"(["bo",{"line":"at 1-bo","ip":"1","user":"bo"}])",
                  R"([null,{"line":"2-","ip":"2","user":null}])", says({"line 3", "does not match"})));
  EXPECT_THAT(failure<InvalidPipeline>([&] { return row_files({"a"}, named({"usr"}), options); }),
              says({"\"user\"?"}));
}

TEST_F(Text, WrongOptionsAreRefusedAtOnce) {
  const auto refusal = [](const FormatOptions& options) {
    return failure<InvalidPipeline>([&] { return row_files({"a"}, {}, options); });
  };
  EXPECT_THAT(refusal({.pattern = "(open"}), says({"pattern is wrong"}));
  EXPECT_THAT(refusal({.format = Format::csv, .pattern = "x"}), says({"Format::text"}));
  EXPECT_THAT(refusal({.format = Format::text, .separator = ','}), says({"Format::csv"}));
  EXPECT_THAT(refusal({.separator = '"'}), says({"cannot separate"}));
}

}  // namespace
}  // namespace tidemark::io_test
