#include "protobuf/wire.hpp"

namespace tidemark::protobuf_test {
namespace {

using namespace io_test;

class ProtobufSchema : public WithFiles {
 protected:
  static std::string whole(const SchemaOptions& options, const std::string& bytes) {
    return outcome(MessageReader(named({"*"}), {}, schema_payloads(options)), bytes);
  }

  static std::string refusal(const SchemaOptions& options) {
    return failure<InvalidPipeline>([&] { return schema_payloads(options); });
  }

  std::string refusal_of_file(const std::string& text) const {
    return failure<InvalidPipeline>([&] { return read_proto(put("a.proto", text)); });
  }
};

TEST_F(ProtobufSchema, ImportsAreFoundInTheFoldersAboveOrAreBuiltIn) {
  put("protos/geo/v1/place.proto", proto3("package geo; message Place { string city = 1; }"));
  const std::string proto = read_proto(put("protos/shop/v1/click.proto", "\xEF\xBB\xBF" + proto3(R"(
      import "geo/v1/place.proto";
      import "confluent/meta.proto";
      import "google/type/money.proto";
      message Click {
        geo.Place place = 1 [(confluent.field_meta) = {tags: "PII"}];
        google.type.Money price = 2;
      })")));
  const std::string click = field(1, field(1, "Oslo"));
  EXPECT_EQ(whole({.proto = proto}, click), R"([{"place":{"city":"Oslo"},"price":null}])");
  EXPECT_EQ(whole({.proto = read_proto(put("click.desc", proto))}, click), whole({.proto = proto}, click));
  EXPECT_EQ(whole({.proto = proto, .proto_message = "Place"}, ""), R"([{"city":""}])");
}

TEST_F(ProtobufSchema, AMessageIsNamedInFullOrByAnEndThatNoOtherHas) {
  const std::string proto = proto3(
      "package shop; message Click { message Id { int32 a = 1; } } message Order { message Id { int32 b = 1; "
      "} }");
  EXPECT_EQ(whole({.proto = proto, .proto_message = "Order.Id"}, ""), R"([{"b":0}])");
  EXPECT_EQ(whole({.proto = proto, .proto_message = ".shop.Click.Id"}, ""), R"([{"a":0}])");
  EXPECT_THAT(refusal({.proto = proto}), says({"shop.Click and shop.Order", "SchemaOptions::proto_message"}));
  EXPECT_THAT(refusal({.proto = proto, .proto_message = "Id"}), says({"shop.Click.Id and shop.Order.Id"}));
  EXPECT_THAT(refusal({.proto = proto, .proto_message = "Clik"}), says({R"(did you mean "Click")"}));
  EXPECT_THAT(refusal({.proto_message = "Click"}), says({"SchemaOptions::proto"}));
}

TEST_F(ProtobufSchema, AMistakeHasItsFileAndLine) {
  EXPECT_THAT(refusal_of_file(proto3("\nmessage A {\n  int32 a = ;\n}")), says({"a.proto, line 3"}));
  EXPECT_THAT(refusal_of_file(proto3("\nmessage A { B b = 1; }")), says({"a.proto, line 2", R"("B")"}));
  EXPECT_THAT(refusal_of_file(proto3(R"(import "lost.proto";)")), says({R"(imports "lost.proto")"}));
  EXPECT_THAT(refusal_of_file(proto3(R"(import "a.proto";)")), says({"imports itself"}));
  EXPECT_THAT(failure<InvalidPipeline>([&] { return read_proto(path("absent.proto")); }),
              says({"absent.proto"}));
}

TEST_F(ProtobufSchema, SizeAndDepthAreBounded) {
  std::string deep;
  for (int i = 0; i < 100'000; ++i) deep += "message A {";
  EXPECT_THAT(refusal_of_file(deep), says({"over 30 levels"}));
  EXPECT_THAT(refusal_of_file(std::string(std::size_t{9} << 20U, ' ')), says({"over 8 MB"}));
}

}  // namespace
}  // namespace tidemark::protobuf_test
