#include "fuzz/target.hpp"
#include "tidemark/io/schemas.hpp"

namespace tidemark::fuzz {
namespace {

using namespace std::string_literals;

std::string as_json(const Value& value) {
  std::string json;
  append_json(json, value);
  return json;
}

/// Whether the message is good, on which a scan and the plain decoder must agree, as on its values.
bool read_in_both_ways(const PayloadFormat& format, const std::vector<Field>& fields,
                       const Message& message) {
  const std::unique_ptr<PayloadDecoder> decoder = format(fields);
  Row row(fields.size());
  const bool is_good = accepts<BadInput>([&] { decoder->decode_message(message, row); });
  std::vector<io::detail::Vector> vectors(fields.size());
  require(decoder->decode_all({&message, 1}, vectors).empty() == is_good, "a scan takes only what is good");
  for (std::size_t i = 0; is_good && i < fields.size(); ++i)
    require(as_json(vectors[i].take(0)) == as_json(row[i]), "a scan gives the plain decoder's values");
  return is_good;
}

/// A line of a `.proto` file with a message `M`, and then one of those.
bool run_protobuf_message(std::string_view input) {
  const std::string proto(take_line(input));
  bool is_good = false;
  return accepts<InvalidPipeline>([&] {
           const PayloadFormat format = schema_payloads({.proto = proto, .proto_message = "M"});
           is_good = read_in_both_ways(format, {{"*"}}, {.payload = input});
           is_good = read_in_both_ways(format, {{"a"}, {"b.a"}}, {.payload = input}) && is_good;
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

}  // namespace

constexpr Target protobuf_message{"protobuf_message", run_protobuf_message, protobuf_message_seeds};

}  // namespace tidemark::fuzz
