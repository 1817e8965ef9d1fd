#include "fuzz/messages.hpp"

#include "avro/mock_registry.hpp"
#include "fuzz/target.hpp"
#include "tidemark/io/detail/change_parser.hpp"
#include "tidemark/io/detail/header_fields.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/schemas.hpp"

// What a Kafka message may hold.

namespace tidemark::fuzz {

bool decodes_alike(const PayloadFormat& format, const std::vector<Field>& fields, const Message& message) {
  using io::detail::to_json;
  const std::unique_ptr<PayloadDecoder> decoder = format(fields);
  Row row(fields.size());
  const bool is_good = accepts<BadInput>([&] { decoder->decode_message(message, row); });
  std::vector<io::detail::Vector> vectors(fields.size());
  require(decoder->decode_all({&message, 1}, vectors).empty() == is_good, "a scan takes only what is good");
  for (std::size_t i = 0; is_good && i < fields.size(); ++i)
    require(to_json(vectors[i].take(0)) == to_json(row[i]), "a scan gives the plain decoder's values");
  return is_good;
}

namespace {

using namespace std::string_literals;

/// A line of a `.proto` file with a message `M`, and then one of those.
bool run_protobuf_message(std::string_view input) {
  const std::string proto(take_line(input));
  bool is_good = false;
  return accepts<InvalidPipeline>([&] {
           const PayloadFormat format = schema_payloads({.proto = proto, .proto_message = "M"});
           is_good = decodes_alike(format, {{"*"}}, {.payload = input});
           is_good = decodes_alike(format, {{"a"}, {"b.a"}}, {.payload = input}) && is_good;
         }) &&
         is_good;
}

Inputs protobuf_message_seeds() {
  const auto holding = [](const std::string& type, const std::string& file = "google/protobuf/empty") {
    return R"(syntax = "proto3"; import ")" + file + R"(.proto"; message M { )" + type +
           " a = 1; oneof o { M b = 2; bytes c = 3; } enum E { X = 0; Y = 1; } }\n";
  };
  return {
      holding("uint64") + "\10\xFF\1\22\2\10\7",
      holding("E") + "\10\1\32\1x",
      holding("repeated sint32") + "\12\2\1\2\10\3",
      holding("map<string, M>") + "\12\5\12\1k\22\0"s,
      holding("google.protobuf.Timestamp", "google/protobuf/timestamp") + "\12\4\10\1\20\2",
      holding("google.protobuf.Duration", "google/protobuf/duration") + "\12\4\10\1\20\2",
      holding("google.protobuf.FloatValue", "google/protobuf/wrappers") + "\12\5\15wxyz",
      holding("google.protobuf.Struct", "google/protobuf/struct") + "\12\11\12\7\12\1k\22\2\40\1",
      holding("google.type.DateTime", "google/type/datetime") + "\12\10\10\1\20\2\30\3\102\0"s,
      holding("confluent.type.Decimal", "confluent/type/decimal") + "\12\5\12\1\xFF\30\2",
      "message M { required int32 a = 1; optional group B = 2 { optional bool a = 1; } }\n\10\1\23\10\1\24"};
}

std::string written_again(const MessageHeaders& headers) {
  std::string bytes;
  for (const MessageHeader& header : headers) MessageHeaders::append(bytes, header);
  return bytes;
}

bool run_headers(std::string_view input) {
  using io::detail::header_members;
  const std::string again = written_again(MessageHeaders(input));
  require(Value::object(header_members(MessageHeaders(again))) ==
              Value::object(header_members(MessageHeaders(again.empty() ? "" : input))),
          "headers are read as they are written");
  return again == input;
}

Inputs headers_seeds() { return {"\2a\4bc\2d\1\2a\0"s}; }

/// Of a registry with an Avro, a Protobuf and a JSON schema, which have the ids 1, 2 and 3.
const PayloadFormat& registered_payloads() {
  static avro_test::MockRegistry registry;
  static const PayloadFormat format = [] {
    registry.add(1, R"({"type":"record","name":"R","fields":[{"name":"a","type":["null","string"]}]})");
    const std::string proto = R"(syntax = "proto3"; message M { int32 a = 1; message N { string a = 1; } })";
    registry.add(2, proto, R"(,"schemaType":"PROTOBUF")");
    registry.add("/schemas/guids/30303030-3030-3030-3030-303030303030", proto, R"(,"schemaType":"PROTOBUF")");
    registry.add(3, R"({"properties":{"a":{}}})", R"(,"schemaType":"JSON")");
    return schema_payloads({.registry = {.url = registry.url(), .lag = {}}});
  }();
  return format;
}

/// A line each for the headers and the key, and then the payload.
bool run_framed_message(std::string_view input) {
  Message message{.topic = "t", .headers = MessageHeaders(take_line(input))};
  message.key = take_line(input);
  message.payload = input;
  const std::vector<Field> fields{{"a"}, {"*"}};
  const bool has_good_key = accepts<BadInput>([&] { return registered_payloads()(fields)->key_of(message); });
  return decodes_alike(registered_payloads(), fields, message) && has_good_key;
}

Inputs framed_message_seeds() {
  const std::string avro = "\0\0\0\0\1\2\2x"s;
  return {"\n" + avro + "\n" + avro, "\nkey\n\0\0\0\0\2\0\10\7"s, "\nkey\n\0\0\0\0\2\4\0\0\12\1x"s,
          "\nkey\n\0\0\0\0\3{\"a\":1}"s,
          "\42__value_schema_id\44\1" + std::string(16, '0') + "\0\nkey\n\10\7"s};
}

/// A line each for the path to unnest and for a field's, and then JSON objects.
bool run_unnested(std::string_view input) {
  const FormatOptions options{.unnest = std::string(take_line(input))};
  const std::vector<Field> fields{{std::string(take_line(input))}, {"*"}, {"_envelope.a"}, {"_offset"}};
  const Message message{.topic = "t", .payload = input};
  io::detail::Vectors rows;
  tidemark::detail::Entries entries;
  Records<Row> records{rows, entries};
  io::detail::Items items;
  if (!accepts<InvalidPipeline>(
          [&] { MessageReader(fields, options).decoder().add_all({&message, 1}, records, items); }))
    return false;
  require(entries.size() > 0 && items.record_of(entries.size() - 1) == 0, "a message is accounted for");
  return entries.reasons.empty();
}

Inputs unnested_seeds() {
  return {"b.c\nd.e\n"s + R"({"a":1,"b":[{"c":[{"d":{"e":2}},{"a":3}]},{"c":[]}]})",
          "b\n_envelope\n"s + R"({"b":[{"x":1}]} {"b":[{"x":2}]})", "\na\n"s + R"([{"a":1},{"a":2}])"};
}

/// A line for the key, and then the payload: a change event, perhaps in Kafka Connect's envelope.
bool run_change_event(std::string_view input) {
  using io::detail::ChangeParser;
  const Message message{.topic = "t", .key = take_line(input), .payload = input};
  const auto changes = [&](const ChangeOptions& options) {
    const ChangeParser parser(options, {{"id"}, {"a"}, {"_offset"}}, true, [](std::string_view) {});
    Row row;
    MessageReader(parser.source_fields()).decoder().decode(message, row);
    if (Timestamp time; !parser.parse(row, time)) return;
    for (const auto& change : ChangeParser::changes_in(row, {})) {
      if (change.kind == ChangeKind::upsert) static_cast<void>(parser.merge(change.row, change.row));
    }
  };
  accepts<BadInput>([&] { changes({ChangeFormat::upsert, {"id"}}); });
  return accepts<BadInput>([&] { changes({ChangeFormat::debezium}); });
}

Inputs change_event_seeds() {
  const std::string key = R"({"schema":{"type":"struct"},"payload":{"id":1}})"s + '\n';
  const auto typed = [&](const std::string& schema, const std::string& value) {
    return key + R"({"schema":{"type":"struct","fields":[{"field":"a",)" + schema + R"(}]},"payload":{"a":)" +
           value + "}}";
  };
  return {key + R"({"op":"u","before":{"id":2},"after":{"id":1,"a":"__debezium_unavailable_value"},)"
                R"("source":{"ts_ms":5,"lsn":7}})",
          key + R"({"op":"d","before":"{\"id\":1}","source":{"ts_ms":5,"file":"log.1","pos":3}})",
          key + R"({"id":1,"__op":"d","__deleted":"true","__source_ts_ms":5})",
          typed(R"("type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"})",
                R"("DE4=")"),
          typed(R"("type":"struct","name":"io.debezium.data.VariableScaleDecimal")",
                R"({"scale":1,"value":"/w=="})"),
          typed(R"("type":"array","items":{"type":"int64","name":"io.debezium.time.MicroTime"})", "[1,-2]"),
          typed(R"("type":"map","keys":{"name":"io.debezium.time.Date"},)"
                R"("values":{"name":"io.debezium.time.NanoTimestamp"})",
                "[[1,2]]")};
}

}  // namespace

constexpr Harness harness::change_event{run_change_event, change_event_seeds};
constexpr Harness harness::framed_message{run_framed_message, framed_message_seeds};
constexpr Harness harness::headers{run_headers, headers_seeds};
constexpr Harness harness::unnested{run_unnested, unnested_seeds};
constexpr Harness harness::protobuf_message{run_protobuf_message, protobuf_message_seeds};

}  // namespace tidemark::fuzz
