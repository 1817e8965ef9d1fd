#include <future>

#include "avro/encoding.hpp"
#include "avro/mock_registry.hpp"

namespace tidemark::avro_test {
namespace {

using namespace io_test;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string click_1 = record_of(R"({"name":"user","type":"string"})");
const std::string click_2 =
    record_of(R"({"name":"user","type":"string"},{"name":"ms","type":"int","default":-1})");

std::string framed(std::uint32_t id, const std::string& value) {
  std::string bytes(1, '\0');
  for (const unsigned shift : {24, 16, 8, 0}) bytes += static_cast<char>(id >> shift);
  return bytes + value;
}

class AvroMessages : public testing::Test {
 protected:
  AvroMessages() {
    registry.add(1, click_1);
    registry.add(70'000, click_2);
  }

  MessageReader reader(std::initializer_list<const char*> fields = {"user"}) {
    return MessageReader(named(fields), {}, avro_payloads(options));
  }

  /// What a value written as one type is when read as another.
  std::string converted(const std::string& written, const std::string& wanted, const std::string& value) {
    registry.add(5, holding(written));
    options.schema = holding(wanted);
    return outcome(reader({"x"}), framed(5, value));
  }

  MockRegistry registry;
  Lines notes;
  AvroOptions options{.registry = registry.url(),
                      .notify = [this](std::string_view note) { notes.emplace_back(note); },
                      .registry_lag = Duration{50}};
  const std::string ann = framed(1, counted("ann"));
  const std::string bob = framed(70'000, counted("bob") + number(250));
};

TEST_F(AvroMessages, EachIsReadByItsOwnSchemaAndAWrongFirstByteIsBad) {
  const auto clicks = reader({"user", "ms", "user"});
  EXPECT_EQ(outcome(clicks, ann), R"(["ann",null,"ann"])");
  EXPECT_EQ(outcome(clicks, bob), R"(["bob",250,"bob"])");
  EXPECT_THAT(outcome(clicks, '\1' + ann.substr(1)),
              says({"bad: ", "zero byte", "SchemaOptions::avro_schema"}));
  EXPECT_THAT(outcome(clicks, ann.substr(0, 4)), says({"bad: ", "zero byte"}));
  EXPECT_THAT(outcome(clicks, ann + "x"), says({"bad: ", "does not fit schema 1", "more after"}));
  EXPECT_THAT(notes, ElementsAre(says({R"(schema 1 has no field "ms")"})));
}

TEST_F(AvroMessages, ThreadsShareOneRequestForEachId) {
  const auto clicks = reader();
  std::vector<std::future<std::string>> results(8);
  for (auto& result : results)
    result = std::async(std::launch::async, [&] { return outcome(clicks, ann) + outcome(clicks, bob); });
  for (auto& result : results) EXPECT_EQ(result.get(), R"(["ann"]["bob"])");
  EXPECT_THAT(registry.requests(),
              testing::UnorderedElementsAre(HasSubstr("GET /schemas/ids/1 "), HasSubstr("/70000 ")));
}

TEST_F(AvroMessages, AGivenSchemaAddsDefaultsAndDropsFields) {
  options.schema = click_2;
  EXPECT_EQ(outcome(reader({"ms", "*"}), ann), R"([-1,{"user":"ann","ms":-1}])");
  EXPECT_EQ(outcome(reader({"ms"}), ann), "[-1]");
  options.schema = click_1;
  EXPECT_EQ(outcome(reader({"*"}), bob), R"([{"user":"bob"}])");
  options.schema = record_of(R"({"name":"user","type":"string"},{"name":"ms","type":"int"})");
  EXPECT_THAT(outcome(reader(), ann), says({"bad: ", R"(field "ms" was not written)", "default"}));
  EXPECT_THAT(failure<InvalidPipeline>([&] { return outcome(reader({"usr"}), ann); }),
              says({R"(did you mean "user")"}));
}

TEST_F(AvroMessages, DefaultsAreReadAsIfWritten) {
  options.schema = record_of(R"(
      {"name":"t","type":{"type":"long","logicalType":"timestamp-millis"},"default":1000},
      {"name":"d","type":{"type":"bytes","logicalType":"decimal","precision":4,"scale":1},"default":"\u00ff\u0001"},
      {"name":"u","type":["null","double"],"default":2},
      {"name":"r","default":{"a":1},"type":{"type":"record","name":"In","fields":[
        {"name":"a","type":"int"},{"name":"b","type":"string","default":"z"}]}})");
  EXPECT_EQ(outcome(reader({"t", "d", "u", "r.b"}), ann), R"(["1970-01-01T00:00:01.000Z",-25.5,2.0,"z"])");
  options.schema =
      record_of(R"({"name":"a","type":"double","default":"NaN"},{"name":"b","type":"float","default":NaN})");
  EXPECT_EQ(outcome(reader({"a", "b"}), ann), "[null,null]");
  options.schema = record_of(R"({"name":"n","type":"int","default":"1"})");
  EXPECT_THAT(outcome(reader({"n"}), ann), says({"bad: ", "no default of its type"}));
}

TEST_F(AvroMessages, TypesWidenButNeverNarrow) {
  EXPECT_EQ(converted(R"("int")", R"("float")", number(16'777'217)), "[16777216.0]");
  EXPECT_EQ(converted(R"("int")", R"(["double","int"])", number(3)), "[3]");
  EXPECT_EQ(converted(R"("long")", R"(["null","int","double"])", number(3)), "[3.0]");
  EXPECT_EQ(converted(R"(["null","int"])", R"("long")", number(1) + number(3)), "[3]");
  EXPECT_THAT(converted(R"(["null","int"])", R"("long")", number(0)),
              says({"bad: ", R"("x" was written as null)"}));
  EXPECT_THAT(converted(R"("long")", R"("int")", number(3)), says({"bad: ", "as long", "schema's int"}));
  EXPECT_THAT(converted(R"({"type":"enum","name":"E","symbols":["A","B"]})",
                        R"({"type":"enum","name":"E","symbols":["A"]})", number(1)),
              says({"bad: ", R"(lacks the symbol "B")"}));
}

TEST_F(AvroMessages, ATimeKeepsTheUnitThatItWasWrittenIn) {
  const std::string micros = R"({"type":"long","logicalType":"timestamp-micros"})";
  const std::string millis = R"({"type":"long","logicalType":"timestamp-millis"})";
  EXPECT_EQ(converted(micros, millis, number(2'000'001)), R"(["1970-01-01T00:00:02.000Z"])");
  EXPECT_EQ(converted(R"("long")", millis, number(2000)), R"(["1970-01-01T00:00:02.000Z"])");
  EXPECT_EQ(converted(micros, R"("long")", number(2'000'001)), "[2000001]");
}

TEST_F(AvroMessages, KeysAreAvroIfFramedOrGivenASchema) {
  registry.add(3, R"("long")");
  registry.add(4, R"("bytes")");
  const auto keys = reader({"_key"});
  EXPECT_EQ(outcome(keys, ann, bob), R"([{"user":"bob","ms":250}])");
  EXPECT_EQ(outcome(keys, ann, framed(3, number(-7))), "[-7]");
  EXPECT_EQ(outcome(keys, ann, framed(4, "raw")), R"(["raw"])");
  EXPECT_EQ(outcome(keys, ann, "plain"), R"(["plain"])");
  // The number 65, as Java writes an int and a long.
  EXPECT_EQ(outcome(keys, ann, std::string(3, '\0') + 'A'), R"(["\u0000\u0000\u0000A"])");
  EXPECT_THAT(outcome(keys, ann, std::string(7, '\0') + 'A'), says({R"(\u0000A"])"}));
  EXPECT_EQ(outcome(keys, ann), "[null]");
  EXPECT_THAT(outcome(keys, ann, framed(3, "")), says({"bad: the key does not fit"}));
  options.key_schema = R"("int")";
  EXPECT_EQ(outcome(reader({"_key"}), ann, number(0)), "[0]");
}

TEST_F(AvroMessages, ReferencesAreFetchedOnce) {
  const auto to = [](const std::string& subject) {
    return R"({"name":"n","version":2,"subject":")" + subject + R"("})";
  };
  registry.add("/subjects/geo%2Fcity/versions/2", R"({"type":"enum","name":"geo.City","symbols":["Oslo"]})");
  registry.add("/subjects/home/versions/2",
               R"({"type":"record","name":"geo.Home","fields":[{"name":"city","type":"City"}]})",
               R"(,"references":[)" + to("geo/city") + "]");
  registry.add(8, holding(R"("geo.Home")"), R"(,"references":[)" + to("home") + "," + to("geo/city") + "]");
  registry.add(9, holding(R"("Lost")"), R"(,"references":[)" + to("lost") + "]");
  EXPECT_EQ(outcome(reader({"x.city"}), framed(8, number(0))), R"(["Oslo"])");
  EXPECT_EQ(registry.requests().size(), 3);
  EXPECT_THAT(outcome(reader({"x"}), framed(9, "")), says({"bad: ", R"(version 2 of "lost")"}));
}

TEST_F(AvroMessages, AnIdWithoutASchemaThatCanBeReadIsBad) {
  registry.add(3, "message Click {}", R"(,"schemaType":"THRIFT")");
  registry.add(4, R"({"type":"record"})");
  const auto clicks = reader();
  EXPECT_THAT(outcome(clicks, framed(2, "")), says({"bad: ", "has no schema 2"}));
  EXPECT_THAT(outcome(clicks, framed(0xFFFF'FFFF, "")), says({"bad: ", "has no schema -1"}));
  EXPECT_THAT(outcome(clicks, framed(3, "")), says({"bad: ", "THRIFT"}));
  EXPECT_THAT(outcome(clicks, framed(4, "")), says({"bad: ", "schema 4 is not an Avro schema"}));
  EXPECT_EQ(outcome(clicks, ann), R"(["ann"])");
}

TEST_F(AvroMessages, AnOutageIsWaitedOut) {
  registry.interpose({{503}, {MockRegistry::hang_up}, {429}, {500, R"({"error_code":50001})"}});
  EXPECT_EQ(outcome(reader(), ann), R"(["ann"])");
  EXPECT_THAT(notes, ElementsAre(says({"is down (HTTP 503)"}), says({"answers again"})));
}

TEST_F(AvroMessages, ALongOutageOrAWrongServerEndsTheRunAndMakesNothingBad) {
  options.retry_for = Duration{1};
  const auto error_after = [&](const MockRegistry::Reply& reply) {
    registry.interpose({10, reply});
    return failure<Error>([&] { return outcome(reader(), ann); });
  };
  EXPECT_THAT(error_after({502}), says({"has been down for 1ms (HTTP 502)"}));
  EXPECT_THAT(error_after({404, R"({"error_code":404})"}), says({"HTTP 404", "check its URL"}));
  EXPECT_THAT(error_after({200, "<html>"}), says({"does not answer as one"}));
  EXPECT_THAT(error_after({401}), says({"refuses access"}));
}

TEST_F(AvroMessages, AStopEndsTheWait) {
  for (const int status : {503, MockRegistry::say_nothing}) {
    const std::stop_source stop;
    options.stop = stop.get_token();
    registry.interpose({1000, {status}});
    const std::size_t before = registry.requests().size();
    auto waiting = std::async(std::launch::async, [&] { return outcome(reader(), ann); });
    registry.requests(before + 1);
    stop.request_stop();
    EXPECT_THAT(failure<Error>([&] { return waiting.get(); }), says({"stopped"}));
  }
}

TEST_F(AvroMessages, CredentialsGoToTheRegistryAndNowhereElse) {
  options.registry = registry.url("who:1/se@cret%21@") + "/";
  registry.interpose({{503}, {200, "{}"}, {403, "who:1/se@cret!"}});
  notes.push_back(failure<Error>([&] { return outcome(reader(), ann); }));
  notes.push_back(failure<Error>([&] { return outcome(reader(), ann); }));
  notes.push_back(outcome(reader(), framed(2, "")));
  for (const char* url :
       {"who:secret@127.0.0.1", "ftp://who:secret@127.0.0.1", "http://who:secret", "http://"}) {
    notes.push_back(failure<InvalidPipeline>([&] { return avro_payloads({.registry = url}); }));
  }
  EXPECT_THAT(notes, testing::Each(testing::AllOf(HasSubstr("registry"), Not(HasSubstr("who")),
                                                  Not(HasSubstr("cret")))));
  EXPECT_THAT(registry.requests(), testing::Each(HasSubstr("Authorization: Basic d2hvOjEvc2VAY3JldCE=\r\n")));
}

}  // namespace
}  // namespace tidemark::avro_test
