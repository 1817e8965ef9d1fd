#include "avro/mock_registry.hpp"
#include "protobuf/wire.hpp"

namespace tidemark::protobuf_test {
namespace {

using namespace io_test;
using namespace std::string_literals;
using testing::ElementsAre;

/// What a message is as the field `x` of another, which a batch must agree on.
std::string as_field(const std::string& file, const std::string& type, const std::string& bytes) {
  const std::string proto = proto3(R"(import ")" + file + R"(.proto"; message M { )" + type + " x = 1; }");
  const MessageReader reader(named({"x"}), {}, schema_payloads({.proto = proto}));
  const std::string alone = outcome(reader, field(1, bytes));
  EXPECT_THAT(outcomes(reader, {field(1, bytes), ""}), ElementsAre(alone, "[null]"));
  return alone;
}

TEST(ProtobufValues, ATimestampIsRoundedDownAndHasARange) {
  const auto time = [](std::int64_t seconds, std::int64_t nanos) {
    return as_field("google/protobuf/timestamp", "google.protobuf.Timestamp",
                    field(1, seconds) + field(2, nanos));
  };
  EXPECT_EQ(time(0, 0), R"(["1970-01-01T00:00:00.000Z"])");
  EXPECT_EQ(time(-1, 999'999'999), R"(["1969-12-31T23:59:59.999Z"])");
  EXPECT_THAT(time(1'700'000'000'000, 0), says({"bad: ", "Timestamp is out of range"}));
  EXPECT_THAT(time(0, -1), says({"bad: ", "out of range"}));
}

TEST(ProtobufValues, ADurationIsInMillisecondsAndLosesNothing) {
  const auto duration = [](std::int64_t seconds, std::int64_t nanos) {
    return as_field("google/protobuf/duration", "google.protobuf.Duration",
                    field(1, seconds) + field(2, nanos));
  };
  EXPECT_EQ(duration(90, 5'000'000), "[90005]");
  EXPECT_EQ(duration(0, -250'000), "[-0.25]");
  EXPECT_EQ(duration(315'576'000'000, 1), "[315576000000000.000001]");
  EXPECT_THAT(duration(1, -1), says({"bad: ", "Duration is out of range"}));
}

TEST(ProtobufValues, DatesMayBePartial) {
  const auto date = [](std::int64_t year, std::int64_t month, std::int64_t day) {
    return as_field("google/type/date", "google.type.Date", field(1, year) + field(2, month) + field(3, day));
  };
  EXPECT_EQ(date(2024, 2, 29), R"(["2024-02-29"])");
  EXPECT_EQ(date(2024, 2, 0), R"(["2024-02"])");
  EXPECT_EQ(date(0, 2, 29), R"(["--02-29"])");
  EXPECT_EQ(date(0, 0, 0), "[null]");
  EXPECT_THAT(date(2025, 2, 29), says({"bad: ", "Date is out of range"}));
}

TEST(ProtobufValues, ADateTimeIsATimeIfItSaysWhere) {
  const auto noon = [](const std::string& where) {
    return as_field("google/type/datetime", "google.type.DateTime",
                    field(1, 2025) + field(2, 7) + field(3, 1) + field(4, 12) + where);
  };
  EXPECT_EQ(noon(""), R"(["2025-07-01T12:00:00.000"])");
  EXPECT_EQ(noon(field(8, field(1, -3600))), R"(["2025-07-01T13:00:00.000Z"])");
  EXPECT_EQ(noon(field(9, field(1, "Europe/Paris"))), R"(["2025-07-01T10:00:00.000Z"])");
  EXPECT_THAT(noon(field(9, field(1, "Europe/Atlantis"))), says({"bad: ", "no time zone"}));
}

TEST(ProtobufValues, DecimalsKeepTheirDigits) {
  const auto confluent = [](const std::string& bytes, std::int64_t scale) {
    return as_field("confluent/type/decimal", "confluent.type.Decimal", field(1, bytes) + field(3, scale));
  };
  EXPECT_EQ(confluent("\xFF\x01", 1), "[-25.5]");
  EXPECT_EQ(confluent("\x07", -2), "[700]");
  EXPECT_THAT(confluent("\x07", 2'000'000'000), says({"bad: ", "scale"}));
  const auto google = [](const std::string& text) {
    return as_field("google/type/decimal", "google.type.Decimal", field(1, text));
  };
  EXPECT_EQ(google("0.12345678901234567890123"), "[0.12345678901234567890123]");
  EXPECT_THAT(google("many"), says({"bad: ", "no number"}));
}

TEST(ProtobufLimits, DepthIsBounded) {
  const MessageReader reader(named({"*"}), {},
                             schema_payloads({.proto = proto3("message M { M next = 1; }")}));
  std::string nested;
  for (std::size_t depth = 1; depth < max_nesting; ++depth) nested = field(1, nested);
  EXPECT_THAT(outcome(reader, nested), testing::StartsWith(R"([{"next":{"next":)"));
  EXPECT_THAT(outcome(reader, field(1, nested)), says({"bad: ", "over 128 levels"}));
  const std::string unknown_groups(1'000'000, '\x13');
  EXPECT_THAT(outcome(reader, unknown_groups), says({"bad: ", "over 128 levels"}));
}

TEST(ProtobufLimits, SmallMessagesCannotStandForEndlessValues) {
  std::string proto = "message M { repeated M items = 1;";
  for (int number = 2; number <= 1000; ++number)
    proto.append(" int32 f").append(std::to_string(number)).append(" = ").append(std::to_string(number)) +=
        ';';
  const MessageReader reader(named({"items"}), {}, schema_payloads({.proto = proto3(proto + '}')}));
  std::string items;
  for (int i = 0; i < 100'000; ++i) items += field(1, "");
  EXPECT_THAT(outcome(reader, items), says({"bad: ", "over 4 million values"}));
}

TEST(ProtobufMessages, OneThatDoesNotFitIsBad) {
  const SchemaOptions options{.proto = "message M { required string user = 1; optional int32 ms = 2; }"};
  const MessageReader reader(named({"ms"}), {}, schema_payloads(options));
  const std::string ann = field(1, "ann");
  EXPECT_THAT(
      outcomes(reader,
               {ann, field(2, 5), field(1, 5), ann + "\x10", "\0\0\0\0\1\0"s + ann, ann + field(2, 5)}),
      ElementsAre("[null]", says({"bad: ", R"(lacks the required field "user")"}),
                  says({"bad: ", R"(field 1, "user", is written as another type)"}),
                  says({"bad: ", "ends in the middle"}), says({"bad: ", "RegistryOptions::url"}), "[5]"));
  EXPECT_THAT(failure<InvalidPipeline>(
                  [&] { return outcome(MessageReader(named({"usr"}), {}, schema_payloads(options)), ann); }),
              says({R"(did you mean "user")"}));
}

class ProtobufRegistry : public testing::Test {
 protected:
  void add(int id, const std::string& text) { registry.add(id, text, R"(,"schemaType":"PROTOBUF")"); }

  /// `indexes` are counted, and doubled as Avro's numbers are.
  std::string read(char id, const std::string& indexes, const std::string& body = field(1, 7)) {
    return outcome(MessageReader(named({"*"}), {}, schema_payloads(options)),
                   "\0\0\0\0"s + id + indexes + body);
  }

  avro_test::MockRegistry registry;
  SchemaOptions options{.registry = {.url = registry.url(), .lag = Duration{10}}};
};

TEST_F(ProtobufRegistry, IndexesCountTheTypesThatTheTextDeclares) {
  add(1,
      proto3(
          "message A { int32 a = 1; } message B { map<string, int32> m = 2; message C { int32 c = 1; } }"));
  add(2, proto3(R"(message B {
      repeated MEntry m = 2;
      message MEntry { option map_entry = true; string key = 1; int32 value = 2; }
      message C { int32 c = 1; }
    })"));
  EXPECT_EQ(read(1, "\0"s), R"([{"a":7}])");
  EXPECT_EQ(read(1, "\4\2\0"s), R"([{"c":7}])");
  EXPECT_EQ(read(1, "\4\2\2"), R"([{"c":7}])");
  EXPECT_EQ(read(2, "\4\0\2"s), R"([{"c":7}])");
  EXPECT_EQ(read(2, "\0"s, field(2, field(1, "k") + field(2, 3))), R"([{"m":{"k":3}}])");
  for (const std::string indexes : {"\2\4", "\1", "\xFE\xFF\x7F", "\6\2"})
    EXPECT_THAT(read(1, indexes, ""), says({"bad: ", "does not fit schema 1", "names none"}));
}

TEST_F(ProtobufRegistry, CustomOptionsNeedNoDeclaration) {
  add(1,
      proto3(
          R"(option (company.owner) = "web"; message A { int32 a = 1 [(pii) = {level: 2}, deprecated = true]; })"));
  add(2, proto3("message A { Lost a = 1; }"));
  EXPECT_EQ(read(1, "\0"s), R"([{"a":7}])");
  EXPECT_THAT(read(2, "\0"s), says({"bad: ", "schema 2 is not a Protobuf schema", "line 1", "Lost"}));
}

TEST_F(ProtobufRegistry, ARegistryFromBeforeGuidsMakesOnlyThatMessageBad) {
  const MessageReader reader(named({"a"}), {},
                             schema_payloads({.registry = {.url = registry.url(), .lag = {}}}));
  const avro_test::MockRegistry::Reply no_route{404, R"({"error_code":404})"};
  registry.interpose({no_route});
  EXPECT_THAT(outcome(reader, '\1' + std::string(20, 'a')), says({"bad: ", "has no schema 61616161-6161-"}));
  registry.interpose({no_route, no_route});
  EXPECT_THAT(failure<Error>([&] { return outcome(reader, '\1' + std::string(20, 'b')); }),
              says({"check its URL"}));
}

}  // namespace
}  // namespace tidemark::protobuf_test
