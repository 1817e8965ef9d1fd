#include <deque>

#include "columns/column_times.hpp"
#include "fuzz/messages.hpp"
#include "fuzz/target.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/detail/serializer.hpp"
#include "tidemark/io/schemas.hpp"

// A record's text is parsed once more on its way out, as the time, number or bytes that a schema asks for.

namespace tidemark::fuzz {
namespace {

using io::detail::Serializer;

/// A schema with one field, `a`, and a value that it can hold.
struct Case {
  OutputSchema schema;
  std::string json;
};

Case in_avro(const std::string& type, std::string json) {
  return {{.text = R"({"type":"record","name":"R","fields":[{"name":"a","type":)" + type + "}]}"},
          std::move(json)};
}

Case in_avro(const std::string& type, const std::string& logical_type, std::string json) {
  return in_avro(R"({"type":")" + type + R"(","logicalType":")" + logical_type + "\"}", std::move(json));
}

Case in_protobuf(const std::string& type, const std::string& file, std::string json) {
  return {{.format = OutputSchema::Format::protobuf,
           .text = R"(syntax = "proto3"; import ")" + file + R"(.proto"; message M { )" + type +
                   " a = 1; enum E { X = 0; Y = 1; } }",
           .message = "M"},
          std::move(json)};
}

const std::vector<Case>& cases() {
  const std::string time = R"("2025-03-30T02:30:00.123456789+01:00")";
  const std::string any = "google/protobuf/empty";
  static const std::vector<Case> all{
      in_avro(R"(["null","boolean","int","long","float","double","string"])", "1.5"),
      in_avro(R"({"type":"map","values":{"type":"array","items":"long"}})", R"({"k":[1,"2"]})"),
      in_avro(R"("bytes")", R"("AAEC")"),
      in_avro(R"({"type":"bytes","logicalType":"decimal","precision":20,"scale":2})", R"("-12.50")"),
      in_avro(R"({"type":"fixed","name":"F","size":4,"logicalType":"decimal","precision":9})", "12"),
      in_avro(R"({"type":"fixed","name":"F","size":16,"logicalType":"uuid"})",
              R"("123e4567-e89b-12d3-a456-426614174000")"),
      in_avro("bytes", "big-decimal", "1.25e30"),
      in_avro("int", "date", R"("2025-01-31")"),
      in_avro("long", "time-micros", time),
      in_avro("long", "timestamp-nanos", time),
      in_avro("long", "local-timestamp-millis", "1735689600"),
      in_protobuf("uint64", any, R"("18446744073709551615")"),
      in_protobuf("repeated float", any, R"([0.5,"1e3"])"),
      in_protobuf("map<sint32, E>", any, R"({"-1":"Y"})"),
      in_protobuf("google.protobuf.Timestamp", "google/protobuf/timestamp", time),
      in_protobuf("google.protobuf.Duration", "google/protobuf/duration", "1500.25"),
      in_protobuf("google.protobuf.FieldMask", "google/protobuf/field_mask", R"("a,b.c")"),
      in_protobuf("google.protobuf.Value", "google/protobuf/struct", R"({"k":[1,null,"x"]})"),
      in_protobuf("google.type.Date", "google/type/date", R"("--01-31")"),
      in_protobuf("google.type.TimeOfDay", "google/type/timeofday", time),
      in_protobuf("google.type.DateTime", "google/type/datetime", time),
      in_protobuf("confluent.type.Decimal", "confluent/type/decimal", "-0.001")};
  return all;
}

struct RoundTrip {
  explicit RoundTrip(const OutputSchema& schema)
      : writer(schema, Serializer::Part::value, "t",
               {.spell_time = std::bind_front(&sinks::ColumnTimes::spell, &times)}),
        reader(schema.format == OutputSchema::Format::avro
                   ? schema_payloads({.avro_schema = schema.text})
                   : schema_payloads({.proto = schema.text, .proto_message = schema.message})) {
    writer.open();
  }

  sinks::ColumnTimes times{{.format = "%d.%m.%Y %H:%M:%S"}, "Europe/Berlin"};
  Serializer writer;
  PayloadFormat reader;
};

/// The first byte picks a case, and the rest is the field's value in JSON.
bool run_written_message(std::string_view input) {
  static std::deque<RoundTrip> trips;
  while (trips.size() < cases().size()) trips.emplace_back(cases()[trips.size()].schema);

  if (input.empty()) return false;
  RoundTrip& trip = trips[static_cast<std::uint8_t>(input.front()) % trips.size()];
  const std::optional<Value> value = io::detail::parse_json(input.substr(1));
  std::string payload;
  return value && accepts([&] { trip.writer.append(payload, Value::object({{"a", *value}})); }) &&
         decodes_alike(trip.reader, {{"a"}}, {.payload = payload});
}

Inputs written_message_seeds() {
  Inputs seeds;
  for (const Case& each : cases()) seeds.push_back(static_cast<char>(seeds.size()) + each.json);
  return seeds;
}

}  // namespace

constexpr Harness harness::written_message{run_written_message, written_message_seeds};

}  // namespace tidemark::fuzz
