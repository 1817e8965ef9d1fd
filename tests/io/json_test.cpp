#include <fmt/core.h>

#include <cstdlib>
#include <random>

#include "io/support.hpp"
#include "tidemark/io/message_decoder.hpp"

namespace tidemark::io_test {
namespace {

using testing::ElementsAre;
using Json = WithFiles;

TEST_F(Json, ReadsWantedFieldsInAnyOrder) {
  EXPECT_THAT(read("a.jsonl",
                   "\xEF\xBB\xBF{\"a\":1,\"b\":\"x\"}\r\n\n  \r\n"
                   R"( { "b" : "\u00e9\n", "c":[1,{"a":9}], "\u0061":-2.5e1 } )"
                   "\n{\"a\":true}",
                   named({"b", "a", "_line", "a"})),
              ElementsAre(R"(["x",1,1,1])", R"(["é\n",-25.0,4,-25.0])", "[null,true,5,true]"));
}

TEST_F(Json, AnExactNameWinsOverAPath) {
  const std::string lines = R"({"a":{"b":1,"c":{"d.e":5}}}
{"a.b":2,"a":{"b":3}}
{"a":{"b":3},"a.b":2}
{"a":[{"b":4}]}
)";
  EXPECT_THAT(read("a.jsonl", lines + lines, named({"a.b", "a.c.d.e"})),
              ElementsAre("[1,5]", "[2,null]", "[2,null]", "[null,null]", "[1,5]", "[2,null]", "[2,null]",
                          "[null,null]"));
  EXPECT_EQ(read("a.jsonl", lines, named({"a.c", "a.c.d.e"})).at(0), R"([{"d.e":5},5])");
  EXPECT_EQ(read("a.jsonl", lines, named({"*", "a.b"})).at(2), R"([{"a":{"b":3},"a.b":2},2])");
}

TEST_F(Json, IntegersKeepEveryDigit) {
  for (const std::string digits :
       {"999999999999999999", "9007199254740993", "9223372036854775807", "-9223372036854775808",
        "9223372036854775808", "-9223372036854775809", "18446744073709551616", "28446744073709551616",
        "123456789012345678901234567890"}) {
    EXPECT_THAT(read("a.jsonl", "{\"n\":1}\n{\"n\":" + digits + "}", named({"n"})),
                ElementsAre("[1]", '[' + digits + ']'));
  }
}

TEST_F(Json, LongFractionsKeepEveryDigit) {
  EXPECT_THAT(read("a.jsonl", R"({"n":3.14159265358979323846264338,"m":[1e-999,100000000000000000000000.5]})",
                   named({"n", "m"})),
              ElementsAre("[3.14159265358979323846264338,[1e-999,100000000000000000000000.5]]"));
}

TEST_F(Json, RealsOfAnyLengthAreReadAsTheCLibraryReadsThem) {
  std::mt19937_64 random(1);
  MessageDecoder decoder(named({"n"}));
  for (const std::string start : {"0.", "-0.", "0.00000", "7.", "12345678901234567890."}) {
    for (const std::string exponent : {"", "e5", "E+280", "e-310", "e-999"}) {
      for (std::string digits = "9"; digits.size() < 45; digits += std::to_string(random() % 10)) {
        const std::string token = fmt::format("{}{}{}", start, digits, exponent);
        EXPECT_EQ(to_string(Value::real(decoder.decode(fmt::format(R"({{"n":{}}})", token))[0].as_real())),
                  to_string(Value::real(std::strtod(token.c_str(), nullptr))))
            << token;
      }
    }
  }
  EXPECT_THROW(std::ignore = decoder.decode(R"({"n":0.95000000000000000000e999})"), BadInput);
}

TEST_F(Json, ShortFractionsAreReadAsTheCLibraryReadsThem) {
  std::mt19937_64 random(2);
  MessageDecoder decoder(named({"n"}));
  const auto digits = [&] { return std::to_string(1'000'000'000 + random() % 1'000'000'000).substr(1); };
  for (int round = 0; round < 20'000; ++round) {
    std::string token = round % 2 == 0 ? "-" : "";
    token += std::to_string(std::stoi(digits().substr(round % 9))) + '.';
    token += digits().substr(round / 9 % 9);
    const Row row = decoder.decode(fmt::format(R"({{"n":{}}})", token));
    ASSERT_EQ(to_string(Value::real(row[0].as_real())),
              to_string(Value::real(std::strtod(token.c_str(), nullptr))))
        << token;
  }
}

TEST_F(Json, DamageAnywhereSpoilsOnlyItsOwnLine) {
  const std::string good = R"({"a":1,"b":"x"})";
  for (const std::string bad : {R"({"a":1,"b":"x")",
                                R"({"a":1,"b":"x)",
                                R"({"a":1,"b":"x"} junk)",
                                R"({"a":1,"b":"x"}{"a":2})",
                                R"({"a":1,"b":"x"}})",
                                R"({"a":1,"b":"x",})",
                                R"({"a":1,"b":tru})",
                                R"({"a":1,"b":nullx})",
                                R"({"a":1,"b":01})",
                                R"({"a":1,"b":1.})",
                                R"({"a":1,"b":-})",
                                R"({"a":NaN})",
                                R"({"a":1e999})",
                                R"({"a":"\ud83d"})",
                                R"({"a":1,"b":NaNa})",
                                R"({"a":1,"b":NaN:2})",
                                R"({"a":1,"b":"x":2})",
                                R"({"a":1,"b":"\ud83"})",
                                R"({"a":1,"b":"\q"})",
                                R"({"a":1,"b":{"c":[1,}})",
                                R"({"a":1,"b":{"c" 1}})",
                                R"({"a":1,"b":{})",
                                R"({"a":1 "b":2})",
                                R"({"a":1,"b":[}]})",
                                R"({"a":1,"\q":2})",
                                "{\"a\":1,\"b\":\"\xff\"}",
                                "{\"a\":1,\"b\":\"\t\"}",
                                "[1]",
                                "7",
                                "null",
                                "{",
                                "a,b"}) {
    std::string lines = good;
    lines.append("\n").append(bad).append("\n").append(good);
    EXPECT_THAT(read("a.jsonl", lines, named({"a"})),
                ElementsAre("[1]", testing::StartsWith("line 2: "), "[1]"))
        << bad;
    EXPECT_EQ(drain(row_files({path("a.jsonl")}, named({"a"}))).at(1).bytes, bad);
  }
}

TEST_F(Json, AFieldThatIsNotUsedNeedOnlyBeWellFormed) {
  for (const std::string odd : {"NaN", "Infinity", "-Infinity ", "1e999", R"("cut \ud83d")", R"("\ude00\\")",
                                R"([NaN,{"c":NaN},1])"}) {
    const std::string line = fmt::format(R"({{"b":{0},"a":1,"n":{0}}})", odd) + '\n';
    EXPECT_THAT(read("a.jsonl", line + line + R"({"n":{"x":2}})", named({"a", "n.x"})),
                ElementsAre("[1,null]", "[1,null]", "[null,2]"))
        << odd;
  }
}

TEST_F(Json, ObjectsMayBeLaidOutInAnyWay) {
  for (const char* text : {R"({"a":"}{"}{"a":[{}]}{"a":3})", "{\"a\":\"}{\"} , {\"a\":[{}]}\n{\"a\":3}\n\n",
                           "{\r\n  \"a\": \"}{\"\r\n}\r\n{\r\n  \"a\": [\r\n    {}\r\n  ]\r\n}\r\n{\"a\":3}",
                           "{\n\"a\": \"}{\"\n}{\n\"a\": [\n{}\n]\n},\n{\"a\":3}\n",
                           "[]\n[{\"a\":\"}{\"},{\"a\":[{}]}]\n[ ]\n[{\"a\":3}]\n"}) {
    EXPECT_THAT(read("a.json", text, named({"a"})), ElementsAre(R"(["}{"])", "[[{}]]", "[3]")) << text;
  }
}

TEST_F(Json, ABrokenObjectAmongOthersSpoilsOnlyItself) {
  EXPECT_THAT(
      read("a.json", "{\n \"a\": 1\n}\n{\n \"a\": \"cut\n{\n \"a\": 2\n}\njunk\n{\n \"a\": 3\n}\n{\"a\":",
           named({"a", "_line"})),
      ElementsAre("[1,1]", says({"line 4"}), "[2,6]", says({"line 9"}), "[3,10]", says({"line 13"})));
}

TEST_F(Json, ADamagedFirstLineDoesNotChangeTheLayout) {
  for (const char* text : {"{\"a\":\n{\"a\":2}\n", "{\"a\":0,\"b\n {\"a\":2}\n", "{\"a\":\r {\"a\":2}\r",
                           "{\"a\":[\n{\"a\":2}\n"})
    EXPECT_THAT(read("a.json", text, named({"a"})), ElementsAre(says({"line 1"}), "[2]")) << text;
  EXPECT_THAT(read("a.json", "{\"a\":\"cut\nTraceback\n{\"a\":\n{\"a\":2}\n", named({"a"})),
              ElementsAre(says({"line 1"}), says({"line 2"}), says({"line 3"}), "[2]"));
}

TEST_F(Json, AReasonShowsWhereTheDamageIs) {
  EXPECT_THAT(read("a.jsonl", "{\"a\":NaN}\n{} {\"b\":1}\n{\"a\":\"b", named({"*"})),
              ElementsAre(says({"near \"NaN"}), says({"more after", R"({"b")"}), says({"cut off"})));
}

TEST_F(Json, NestingIsLimited) {
  const auto nested = [](std::size_t levels) {
    return R"({"a":1,"b":)" + std::string(levels - 1, '[') + std::string(levels - 1, ']') + "}\n";
  };
  const std::string lines = nested(max_nesting) + nested(max_nesting + 1) + nested(200'000);
  for (const char* field : {"a", "b"}) {
    EXPECT_THAT(read("a.jsonl", lines, named({field})),
                ElementsAre(testing::StartsWith("["), says({"128 levels"}), says({"128 levels"})));
  }
}

TEST_F(Json, AFieldThatNoRecordHasFailsAtTheEnd) {
  const std::string lines = "{\"repo\":{\"name\":1}}\n{\"rare\":null}\n";
  EXPECT_THAT(failure<InvalidPipeline>([&] { return read("a.jsonl", lines, named({"repo.nmae"})); }),
              says({"\"repo.nmae\"", "did you mean \"repo.name\""}));
  EXPECT_THAT(read("a.jsonl", lines, named({"rare"})), ElementsAre("[null]", "[null]"));
  EXPECT_THAT(read("a.jsonl", "", named({"any"})), ElementsAre());
}

TEST_F(Json, ARecordWithoutARequiredFieldIsBad) {
  EXPECT_THAT(
      read("a.jsonl", "{\"timestmp\":1}\n{\"timestamp\":null}\n{\"timestmp\":1}", {{"timestamp", true}}),
      ElementsAre(says({"line 1", "\"timestamp\"", "did you mean \"timestmp\""}), "[null]",
                  says({"line 3"})));
}

TEST_F(Json, ReadsOneArray) {
  EXPECT_THAT(
      read("a.json", "\n[\n  {\n    \"a\": \"],\\\"\"\n  },\n  7,\n  {\"a\": [1, 2]}, {\"a\": 3}\n]\n",
           named({"a", "_line"})),
      ElementsAre(R"(["],\"",3])", says({"line 6", "not a JSON object"}), "[[1,2],7]", "[3,7]"));
  EXPECT_THAT(read("a.json", "[ ]", named({"a"})), ElementsAre());
}

TEST_F(Json, AnArrayMustBeWhole) {
  for (const char* cut : {R"([{"a":1})", R"([{"a":1},)", R"([{"a":1},{"a":"\)"}) {
    EXPECT_THAT(failure<Error>([&] { return read("a.json", cut, named({"a"})); }),
                says({"a.json", "never closed"}));
  }
  EXPECT_THAT(failure<Error>([&] { return read("a.json", "[{}]\n{}", {}); }), says({"more after"}));
}

TEST_F(Json, AnArrayOnOneLineComesInSmallChunks) {
  std::string array = "[{\"a\":0}";
  for (int i = 1; i < 240'000; ++i) array += ",{\"a\":" + std::to_string(i) + "}";
  const auto source = row_files({put("a.json", array + "]")}, named({"a"}));
  const auto splits = source->open(nullptr);
  std::vector<Item<Row>> items;
  decode_into(*splits[0]->poll({1'000'000, nullptr}).chunk, items);
  EXPECT_LT(items.back().after.offset, 1'200'000) << "a chunk is at most one read, of a megabyte";
  const auto rest = drain(*splits[0]);
  EXPECT_EQ(items.size() + rest.size(), 240'000);
  EXPECT_EQ(json_of(rest.back().value), "[239999]");
}

std::string outcome(MessageDecoder& decoder, const std::string& message, std::size_t fields) {
  try {
    Row row = decoder.decode(message);
    row.resize(fields);
    return json_of(row);
  } catch (const BadInput&) {
    return "bad";
  }
}

std::string random_record(std::mt19937& random) {
  static const Lines shapes{R"({"a":@,"b":@,"c":@})",
                            R"({"a": @, "n": {"x": @, "y": [@, {"x": @}]}, "b": @} )",
                            R"({"a rather long name":@,"n.x":@,"a":@})", R"({"b":@,"b":@,"n":@})", "{}"};
  static const Lines scalars{"0",
                             "-0",
                             "7",
                             "-12345678",
                             "1234567890123456",
                             "123456789012345678",
                             "1234567890123456789",
                             "0.5",
                             "-0.0",
                             "3.14159265358979323846",
                             "0.95000000000000000000",
                             "1e3",
                             "true",
                             "false",
                             "null",
                             "[]",
                             R"("")",
                             R"("1234567")",
                             R"("12345678")",
                             R"("a text of more than 22 bytes")",
                             R"("é😀")",
                             R"("\"\\\/")",
                             R"("\u00e9")",
                             R"("\ud83d\ude00")",
                             R"("\ud7ff")"};
  std::string record = shapes[random() % shapes.size()];
  for (std::size_t at = 0; (at = record.find('@')) != std::string::npos;) {
    record.replace(at, 1, scalars[random() % scalars.size()]);
  }
  static const std::string damage = std::string("{}[],:\"\\ .-+e019tnu/\t\x1f\x7f\x80\xc3\xff") + '\0';
  for (int edits = static_cast<int>(random() % 4) - 1; edits > 0 && !record.empty(); --edits) {
    const std::size_t at = random() % record.size();
    const std::size_t removed = random() % 2;
    const std::size_t added = random() % 2;
    record.replace(at, removed, added, damage[random() % damage.size()]);
  }
  return record;
}

/// A decoder takes no short cut for its first record.
std::string parsed(const std::string& message) {
  MessageDecoder fresh(named({"a", "b", "n.x"}));
  return outcome(fresh, message, 3);
}

TEST(JsonScanner, AgreesWithSimdjsonOnSingleRecords) {
  std::mt19937 random(3);
  std::size_t bad = 0;
  for (int round = 0; round < 1000; ++round) {
    MessageDecoder scanning(named({"a", "b", "n.x"}));
    for (int i = 0; i < 40; ++i) {
      const std::string record = random_record(random);
      const std::string expected = parsed(record);
      ASSERT_EQ(outcome(scanning, record, 3), expected) << record;
      bad += expected == "bad" ? 1 : 0;
    }
  }
  EXPECT_THAT(bad, testing::AllOf(testing::Gt(5000), testing::Lt(20'000)));
}

TEST(JsonScanner, SeesAnyChangedByteOfARecordThatItKnows) {
  const std::string usual =
      R"({"a":1603112520123,"skipped":"ab","b":"user-0000000000000042","n":{"x":7,"y":10}})";
  for (std::size_t at = 0; at < usual.size(); ++at) {
    for (int byte = 0; byte < 256; ++byte) {
      MessageDecoder scanning(named({"a", "b", "n.x"}));
      ASSERT_NE(outcome(scanning, usual, 3), "bad");
      std::string changed = usual;
      changed[at] = static_cast<char>(byte);
      ASSERT_EQ(outcome(scanning, changed, 3), parsed(changed)) << changed;
    }
  }
}

TEST(Messages, DecodeAloneInEitherFormat) {
  EXPECT_EQ(json_of(MessageDecoder(named({"a", "_line"})).decode("{\n  \"a\": 1\n}\n")), "[1,null]");
  EXPECT_EQ(
      json_of(MessageDecoder(named({"n"}), {.pattern = "=(?P<n>.)", .encoding = "latin1"}).decode("a=\xe9")),
      R"(["é"])");
  EXPECT_THAT(failure<BadInput>([] { return MessageDecoder({}).decode(""); }), says({"not a JSON object"}));
  EXPECT_THAT(failure<InvalidPipeline>([] { return MessageDecoder({}, {Format::csv}); }), says({"header"}));
}

}  // namespace
}  // namespace tidemark::io_test
