#include <limits>

#include "avro/encoding.hpp"

namespace tidemark::avro_test {
namespace {

using namespace io_test;
using namespace std::string_literals;

constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();

std::string decoded(const std::string& schema, const std::string& bytes,
                    std::initializer_list<const char*> fields = {"x"}) {
  return outcome(MessageReader(named(fields), {}, avro_payloads({.schema = schema})), bytes);
}

std::string as_logical(const std::string& type, const std::string& name, const std::string& bytes,
                       const std::string& more = "") {
  return decoded(holding(R"({"type":")" + type + R"(","logicalType":")" + name + '"' + more + "}"), bytes);
}

TEST(AvroValues, TimesRoundDownAndLocalOnesKeepTheirDigits) {
  EXPECT_EQ(as_logical("long", "timestamp-nanos", number(-1)), R"(["1969-12-31T23:59:59.999Z"])");
  EXPECT_EQ(as_logical("long", "local-timestamp-nanos", number(-1)), R"(["1969-12-31T23:59:59.999999999"])");
  EXPECT_EQ(as_logical("long", "local-timestamp-millis", number(1)), R"(["1970-01-01T00:00:00.001"])");
  EXPECT_EQ(as_logical("int", "time-millis", number(3'600'001)), R"(["01:00:00.001"])");
  EXPECT_THAT(as_logical("int", "time-millis", number(-1)), says({"bad: ", "outside the day"}));
  EXPECT_THAT(as_logical("long", "timestamp-millis", number(most)), says({"bad: ", "292,000 years"}));
  EXPECT_THAT(as_logical("int", "date", number(2'000'000'000)), says({"bad: ", "292,000 years"}));
}

TEST(AvroValues, ABigDecimalCarriesItsOwnScale) {
  EXPECT_EQ(as_logical("bytes", "big-decimal", counted(counted("\x80") + "\x08")), "[-0.0128]");
  EXPECT_EQ(as_logical("bytes", "big-decimal", counted(counted("\x07") + "\x03")), "[700]");
  EXPECT_THAT(as_logical("bytes", "big-decimal", counted(counted("\x07"))), says({"bad: "}));
}

TEST(AvroValues, DecimalsAndUuids) {
  EXPECT_EQ(as_logical("bytes", "decimal", counted("\x80"), R"(,"scale":4)"), "[-0.0128]");
  EXPECT_EQ(as_logical("bytes", "decimal", counted("\0"s), R"(,"scale":2)"), "[0.0]");
  EXPECT_EQ(as_logical("bytes", "decimal", counted("\1\0\0\0\0\0\0\0\0"s), R"(,"scale":2)"),
            "[184467440737095516.16]");
  EXPECT_THAT(as_logical("bytes", "decimal", counted(std::string(999, 'x'))),
              says({"bad: ", "over 256 bytes"}));
  EXPECT_EQ(as_logical("fixed", "uuid",
                       "\xff"
                       "123456789abcde\1",
                       R"(,"name":"U","size":16)"),
            R"(["ff313233-3435-3637-3839-616263646501"])");
}

TEST(AvroValues, AnUnknownOrMisplacedLogicalTypeIsIgnored) {
  EXPECT_EQ(as_logical("long", "furlongs", number(3)), "[3]");
  EXPECT_EQ(as_logical("string", "date", counted("today")), R"(["today"])");
}

TEST(AvroValues, ArraysComeInRunsThatMayGiveTheirSize) {
  const std::string schema = holding(R"({"type":"array","items":"int"})");
  const std::string runs = number(-2) + counted(number(1) + number(2)) + number(1) + number(3) + number(0);
  EXPECT_EQ(decoded(schema, runs), "[[1,2,3]]");
  EXPECT_EQ(decoded(schema, runs, {}), "[]");
}

TEST(AvroValues, PathsLeadThroughUnionsAndMaps) {
  const std::string events = R"([
      {"type":"record","name":"View","fields":[{"name":"page","type":"string"},{"name":"id","type":"int"}]},
      {"type":"record","name":"Buy","fields":[{"name":"id","type":"int"},{"name":"tags","type":{"type":"map","values":"int"}}]},
      "null"])";
  const auto fields = {"id", "page", "tags.a.b", "tags.c"};
  EXPECT_EQ(decoded(events, number(0) + counted("/") + number(4), fields), R"([4,"/",null,null])");
  EXPECT_EQ(
      decoded(events, number(1) + number(5) + number(1) + counted("a.b") + number(6) + number(0), fields),
      "[5,null,6,null]");
  EXPECT_THAT(decoded(events, number(2), {"*"}), says({"bad: null is not a record"}));
}

TEST(AvroValues, MalformedBytesAreBadWhetherWantedOrNot) {
  const auto expect_bad = [](const std::string& type, const std::string& bytes, const char* cause) {
    EXPECT_THAT(decoded(holding(type), bytes), says({"bad: ", cause})) << type;
    EXPECT_THAT(decoded(holding(type), bytes, {}), says({"bad: ", cause})) << type;
  };
  expect_bad(R"("string")", number(most), "ends in the middle");
  expect_bad(R"("string")", number(-1), "negative");
  expect_bad(R"("double")", "1234567", "ends in the middle");
  expect_bad(R"("long")", std::string(11, '\xff'), "over 64 bits");
  expect_bad(R"(["null","int"])", number(-1), "picks a branch");
  expect_bad(R"("int")", "\0\0\0\0\1\2"s, "RegistryOptions::url");
  expect_bad(R"({"type":"array","items":"null"})", number(most) + number(0), "far more values");
  expect_bad(R"({"type":"map","values":"int"})", number(-most - 1) + number(0), "far more values");
  expect_bad(R"("R")", "", "nested over 128");
  expect_bad(R"(["null","R"])", std::string(100'000, '\2'), "nested over 128");
}

TEST(AvroValues, ASchemaThatDoublesAtEachLevelIsCutShort) {
  std::string type = R"({"type":"record","name":"L0","fields":[]})";
  for (int level = 1; level < 40; ++level) {
    type.insert(
        0, R"({"type":"record","name":"L)" + std::to_string(level) + R"(","fields":[{"name":"a","type":)");
    type += R"(},{"name":"b","type":"L)" + std::to_string(level - 1) + R"("}]})";
  }
  EXPECT_THAT(decoded(type, "", {"*"}), says({"bad: ", "far more values"}));
  EXPECT_THAT(decoded(type, "", {}), says({"bad: ", "far more values"}));
}

TEST(AvroValues, AWrongSchemaIsRefused) {
  const auto refusal = [](const std::string& schema) {
    return failure<InvalidPipeline>([&] { return decoded(schema, ""); });
  };
  EXPECT_THAT(refusal(""), says({"RegistryOptions::url", "SchemaOptions::avro_schema"}));
  EXPECT_THAT(refusal("{"), says({"is not JSON"}));
  EXPECT_THAT(refusal(holding(R"("integer")")), says({R"(there is no type "integer")"}));
  EXPECT_THAT(refusal(holding(R"({"type":"array"})")), says({R"(has no "items")"}));
  EXPECT_THAT(refusal(holding(R"({"type":"fixed","name":"F","size":-1})")), says({"impossible size"}));
  EXPECT_THAT(refusal(holding(R"([["int"]])")), says({"a union as a branch"}));
  EXPECT_THAT(refusal(R"({"type":"record","name":"R","fields":3})"), says({R"("fields" cannot be 3)"}));
  EXPECT_THAT(refusal(R"("string")"), says({"has no fields"}));
}

}  // namespace
}  // namespace tidemark::avro_test
