// Files as people have them give the clean file's result, or an error that names the flag that does.

#include "cli/fixture.hpp"

namespace tidemark::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Variant {
  const char* what;
  const char* file;
  std::string contents;
  std::string flag;  ///< Without this it is refused.
};

class RealFiles : public ProgramTest {
 protected:
  void expect_result(const std::string& job, const Lines& result,
                     const std::vector<Variant>& variants) const {
    for (const auto& [what, file, contents, flag] : variants) {
      SCOPED_TRACE(what);
      write(file, contents);
      const std::string command = std::string("run --input ") + file + ' ' + job + ' ';
      EXPECT_EQ(output_of(command + flag), result);
      if (flag.empty()) continue;
      const Outcome refused = run(command);
      EXPECT_NE(refused.status, 0);
      EXPECT_THAT(refused.err, HasSubstr(flag.substr(0, flag.find(' '))));
    }
  }
};

constexpr const char* totals =
    "--time at --key city --window fixed:1h --agg sum=sum(paid) --select city --select window_start --select "
    "sum";

Lines total() { return {R"({"city":"Köln","window_start":"2024-03-01T10:00:00.000Z","sum":1234.5})"}; }

TEST_F(RealFiles, TablesInAnyDress) {
  const std::string header = "at,city,paid\n";
  const std::string row = "2024-03-01T10:05:00Z,Köln,1234.5";
  const std::string semicolons = "at;city;paid\n2024-03-01T10:05:00Z;Köln;";
  expect_result(totals, total(),
                {{"clean", "a.csv", header + row + '\n'},
                 {"no last newline", "a.csv", header + row},
                 {"byte order mark", "a.csv", "\xEF\xBB\xBF" + header + row},
                 {"CRLF", "a.csv", "at,city,paid\r\n" + row + "\r\n"},
                 {"CR", "a.csv", "at,city,paid\r" + row + '\r'},
                 {"semicolons", "a.csv", semicolons + "1234.5"},
                 {"tabs", "a.csv", "at\tcity\tpaid\n2024-03-01T10:05:00Z\tKöln\t1234.5"},
                 {"quoted newline", "a.csv", "\"a\nnote\"," + header + "\"one\r\n\"\"two\"\"\"," + row},
                 {"spaces in the header", "a.csv", " at ,city , paid\n" + row},
                 {"another case", "a.csv", "AT,City,PAID\n" + row},
                 {"title", "a.csv", "Sales\n\n" + header + row},
                 {"padded title", "a.csv", "Sales,,\n" + header + row},
                 {"notes", "a.csv", "# Exported today\n# By hand\n" + header + row},
                 {"empty rows", "a.csv", '\n' + header + "\n,,\n\"\",\"\",\"\"\n" + row + "\n \n"},
                 {"quoted number", "a.csv", header + "2024-03-01T10:05:00Z,Köln,\" 1234.5\""},
                 {"decimal comma", "a.csv", semicolons + "1234,5", "--decimal-comma paid"},
                 {"thousands point", "a.csv", semicolons + "1.234,50", "--decimal-comma paid"},
                 {"thousands space", "a.csv", semicolons + "1 234,5", "--decimal-comma paid"},
                 {"thousands comma", "a.csv", semicolons + "1,234.5", "--thousands-comma paid"},
                 {"Latin-1", "a.csv", header + "2024-03-01T10:05:00Z,K\xF6ln,1234.5", "--encoding latin1"},
                 {"repeated header", "a.csv", header + row + '\n' + header, "--on-bad skip"}});
}

TEST_F(RealFiles, JsonInAnyDress) {
  const std::string start = R"({"at": "2024-03-01T10:05:00Z", "city": "Köln",)";
  const std::string record = start + R"("paid": 1234.5})";
  expect_result(totals, total(),
                {{"mark, CRLF and empty lines", "a.jsonl", "\xEF\xBB\xBF\r\n" + record + "\r\n\r\n"},
                 {"number as a string", "a.jsonl", start + R"("paid": "1234.5"})"},
                 {"pretty array", "a.json", "[\r\n  " + start + "\r\n    \"paid\": 1234.5\r\n  }\r\n]"}});
}

TEST_F(RealFiles, TimesInAnySpelling) {
  const auto at = [](const char* time, const char* flag = "") {
    return Variant{time, "a.csv", std::string("at;city;paid\n") + time + ";Köln;1234.5", flag};
  };
  expect_result(totals, total(),
                {at("2024-03-01 10:05"), at("2024/3/1 10:05:00 UTC"), at("2024-03-01 11:05:00,25 +0100"),
                 at("20240301T100500Z"), at("1709287500"), at("1709287500000"),
                 at("01.03.2024 10:05", "--time-format {%d.%m.%Y %H:%M}"),
                 at("3/1/24 10:05 AM", "--time-format {%m/%d/%y %I:%M %p}"),
                 at("Fri, 01 Mar 2024 10:05:00 GMT", "--time-format {%a, %d %b %Y %H:%M:%S GMT}"),
                 at("20240301100500", "--time-format %Y%m%d%H%M%S")});
}

TEST_F(RealFiles, ATitleIsNoHeaderEvenIfTheJobNamesNoColumn) {
  expect_result("", {R"({"a":"1","b":"2"})"},
                {{"commas", "a.csv", "Sales\na,b\n1,2\n", "--header-line 2"},
                 {"semicolons", "a.csv", "Sales\n\na;b\n1;2\n", "--header-line 3"},
                 {"with a comma of its own", "a.csv", "Sales, 2024\r\na;b\r\n1;2", "--header-line 2"}});
  expect_result("", {R"({"a":"1;2"})"},
                {{"one column", "a.csv", "a\n1;2\n", "--separator ,"},
                 {"one column, quoted", "a.csv", "a\n\"1;2\"\n"}});
  expect_failure(2, "run --input a.csv --header-line 9", {"line 9 has no header"});
}

TEST_F(RealFiles, CommasInNumbersAreExplainedByColumn) {
  write("a.csv", "ip;n\n10.100.200.250;9,5\n1,5;10,5\n1.234;1.234\nx;NA\n");
  EXPECT_THAT(output_of("run --input a.csv --decimal-comma N --output-format csv"),
              ElementsAre("ip,n", "10.100.200.250,9.5", "\"1,5\",10.5", "1.234,1234", "x,NA"));
  expect_failure(1, "run --input a.csv --agg max(n)", {"line 2", "--decimal-comma"});
  expect_failure(1, "run --input a.csv --thousands-comma n", {"line 2", "like 1,234.5"});
  expect_failure(2, "run --input a.csv --decimal-comma m", {"no column \"m\""});
}

TEST_F(RealFiles, ARecordingKeepsHowItsTableIsRead) {
  write("a.csv", "Sales\na;b\n1,5;1,500\n");
  const Lines rows =
      output_of("run --input a.csv --header-line 2 --decimal-comma a --thousands-comma b --record r.rec");
  EXPECT_THAT(rows, ElementsAre(R"({"a":"1.5","b":"1500"})"));
  EXPECT_EQ(output_of("run --input r.rec"), rows);
}

TEST_F(RealFiles, ARecordingKeepsColumnsQuotesAndComments) {
  write("a.csv", "%x\n\"1,2\"\n");
  const Lines rows = output_of("run --input a.csv --columns a,b --quote none --comment % --record r.rec");
  EXPECT_THAT(rows, ElementsAre(R"({"a":"\"1","b":"2\""})"));
  EXPECT_EQ(output_of("run --input r.rec"), rows);
  write("a.log", "#Fields: a b\n1 2\n3\t4\n");
  const Lines entries = output_of("run --input a.log --format w3c --record w.rec");
  EXPECT_THAT(entries, ElementsAre(R"({"a":"1","b":"2"})", R"({"a":"3","b":"4"})"));
  EXPECT_EQ(output_of("run --input w.rec"), entries);
}

TEST_F(RealFiles, CellsPassThroughAsTheyAre) {
  write("a.csv", "zip,said,none\r\n08123,\"a, \"\"b\"\"\r\nc\",\"\"\r\n1e3,\"{\"\"ʤ\"\": [1]}\",\r\n");
  EXPECT_THAT(output_of("run --input a.csv"),
              ElementsAre(R"({"zip":"08123","said":"a, \"b\"\r\nc","none":""})",
                          R"({"zip":"1e3","said":"{\"ʤ\": [1]}","none":""})"));
}

TEST_F(RealFiles, ASpreadsheetFindsNoFormulaInOutput) {
  write("a.jsonl", R"({"=h":"=1+1","b":"@x","c":"-2+3","d":"\t=1","e":"a;=1","f":-5})");
  EXPECT_THAT(output_of("run --input a.jsonl --output-format csv"),
              ElementsAre("'=h,b,c,d,e,f", "'=1+1,'@x,'-2+3,\"'\t=1\",\"a;=1\",-5"));
}

}  // namespace
}  // namespace tidemark::testing
