// Holds the decoder to libprotobuf's own parser, and its scan to its plain reading.

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>

#include <bit>
#include <map>
#include <random>

#include "protobuf/wire.hpp"

namespace tidemark::protobuf_test {
namespace {

namespace pb = google::protobuf;
using namespace io_test;
using Declared = pb::FieldDescriptor;

constexpr std::string_view older_file = R"(
    syntax = "proto2";
    message Older {
      required sint32 id = 1;
      optional string name = 2 [default = "nobody"];
      optional uint64 big = 3 [default = 18446744073709551615];
      optional double ratio = 4;
      repeated fixed32 packed = 5 [packed = true];
      optional group Note = 6 { optional int32 mark = 7; }
    })";

constexpr std::string_view newer_file = R"(
    syntax = "proto3";
    import "older.proto";
    enum Colour { NONE = 0; RED = 1; FAR = 70000; BELOW = -2; }
    message All {
      int32 i32 = 1; int64 i64 = 2; uint32 u32 = 3; uint64 u64 = 4; sint32 s32 = 5; sint64 s64 = 6;
      fixed32 f32 = 7; fixed64 f64 = 8; sfixed32 sf32 = 9; sfixed64 sf64 = 10;
      float single = 11; double real = 12; bool truth = 13; bytes text = 15; Colour colour = 14;
      optional int32 maybe = 16;
      oneof choice { int64 count = 17; bytes label = 18; All chosen = 19; }
      All next = 20;
      Older older = 21;
      repeated sint64 numbers = 22; repeated bytes texts = 23; repeated All items = 24;
      map<int32, All> by_number = 25; map<bool, Colour> by_truth = 26;
      bytes far = 536870911;
    })";

Value model_of(const pb::Message& message);

/// `index` is -1 unless the field is repeated.
Value model_of(const pb::Message& message, const Declared* field, int index) {
  const pb::Reflection& r = *message.GetReflection();
  const auto get = [&](auto single, auto repeated) -> decltype(auto) {
    return index < 0 ? (r.*single)(message, field) : (r.*repeated)(message, field, index);
  };
  using R = pb::Reflection;
  switch (field->cpp_type()) {
    case Declared::CPPTYPE_INT32: return Value::integer(get(&R::GetInt32, &R::GetRepeatedInt32));
    case Declared::CPPTYPE_INT64: return Value::integer(get(&R::GetInt64, &R::GetRepeatedInt64));
    case Declared::CPPTYPE_UINT32: return Value::integer(get(&R::GetUInt32, &R::GetRepeatedUInt32));
    case Declared::CPPTYPE_UINT64:
      return Value::big_integer(std::to_string(get(&R::GetUInt64, &R::GetRepeatedUInt64)));
    case Declared::CPPTYPE_FLOAT: return Value::real(get(&R::GetFloat, &R::GetRepeatedFloat));
    case Declared::CPPTYPE_DOUBLE: return Value::real(get(&R::GetDouble, &R::GetRepeatedDouble));
    case Declared::CPPTYPE_BOOL: return Value::boolean(get(&R::GetBool, &R::GetRepeatedBool));
    case Declared::CPPTYPE_STRING: return Value::text(get(&R::GetString, &R::GetRepeatedString));
    case Declared::CPPTYPE_ENUM: {
      const int number = get(&R::GetEnumValue, &R::GetRepeatedEnumValue);
      const auto* const symbol = field->enum_type()->FindValueByNumber(number);
      return Value::text(symbol != nullptr ? std::string(symbol->name()) : std::to_string(number));
    }
    default:
      return model_of(index < 0 ? r.GetMessage(message, field) : r.GetRepeatedMessage(message, field, index));
  }
}

Value model_of(const pb::Message& message, const Declared* field) {
  const pb::Reflection& reflection = *message.GetReflection();
  if (!field->is_repeated()) {
    const bool is_null =
        field->has_presence() && !reflection.HasField(message, field) && !field->has_default_value();
    return is_null ? Value{} : model_of(message, field, -1);
  }
  std::vector<Value> items;
  std::map<std::string, Value> entries;
  for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
    if (field->is_map()) {
      const pb::Message& entry = reflection.GetRepeatedMessage(message, field, i);
      entries[to_string(model_of(entry, entry.GetDescriptor()->map_key(), -1))] =
          model_of(entry, entry.GetDescriptor()->map_value(), -1);
    } else {
      items.push_back(model_of(message, field, i));
    }
  }
  std::vector<Member> members;
  members.reserve(entries.size());
  for (const auto& [key, value] : entries) members.push_back({key, value});
  return field->is_map() ? Value::object(members) : Value::list(items);
}

Value model_of(const pb::Message& message) {
  std::vector<Member> members;
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const Declared* const field = message.GetDescriptor()->field(i);
    members.push_back({std::string(field->name()), model_of(message, field)});
  }
  return Value::object(std::move(members));
}

Value model_at(const Value& value, const std::string& path) {
  if (path.empty() || path == "*") return value;
  const std::size_t dot = path.find('.');
  if (value.kind() != Value::Kind::object) return {};
  for (const auto& [name, member] : value.as_object()) {
    if (name == path.substr(0, dot))
      return model_at(member, dot == std::string::npos ? "" : path.substr(dot + 1));
  }
  return {};
}

class ProtobufParser : public WithFiles, public testing::WithParamInterface<unsigned> {
 protected:
  ProtobufParser() {
    put("older.proto", older_file);
    options.proto = read_proto(put("newer.proto", newer_file));
    pb::FileDescriptorSet set;
    EXPECT_TRUE(set.ParseFromString(options.proto));
    for (const pb::FileDescriptorProto& file : set.file()) pool.BuildFile(file);
    root = pool.FindMessageTypeByName("All");
  }

  std::size_t below(std::size_t limit) { return random() % limit; }

  std::string any_bytes(std::size_t size) {
    std::string bytes;
    while (bytes.size() < size) bytes += static_cast<char>('A' + below(60));
    return bytes;
  }

  /// A number without its tag, and its wire type.
  std::pair<std::string, unsigned> any_number(const Declared& declared) {
    switch (declared.type()) {
      case Declared::TYPE_FIXED32:
      case Declared::TYPE_SFIXED32:
      case Declared::TYPE_FLOAT: return {any_bytes(3) + static_cast<char>(random()), 5};
      case Declared::TYPE_FIXED64:
      case Declared::TYPE_SFIXED64:
      case Declared::TYPE_DOUBLE: return {any_bytes(7) + static_cast<char>(random()), 1};
      default: {
        const std::uint64_t bits = random();
        return {varint(below(2) == 0 ? bits % 3 : bits >> below(8) * 9), 0};
      }
    }
  }

  std::string any_field(const Declared& declared, int depth) {
    const auto number = static_cast<std::uint64_t>(declared.number());
    if (const pb::Descriptor* const type = declared.message_type()) {
      const std::string inner = any_message(*type, depth + 1);
      return declared.type() == Declared::TYPE_GROUP
                 ? varint(number << 3U | 3U) + inner + varint(number << 3U | 4U)
                 : field(number, inner);
    }
    if (declared.cpp_type() == Declared::CPPTYPE_STRING) return field(number, any_bytes(below(30)));
    const auto [bytes, wire_type] = any_number(declared);
    if (declared.is_repeated() && below(2) == 0) return field(number, bytes + any_number(declared).first);
    return varint(number << 3U | wire_type) + bytes;
  }

  /// Fields come in any order, and any number of times. Some are unknown.
  std::string any_message(const pb::Descriptor& type, int depth) {
    std::string bytes = type.name() == "Older" ? field(1, 7) : "";
    for (std::size_t left = depth > 3 ? 0 : below(depth == 0 ? 14 : 7); left > 0; --left) {
      bytes += any_field(*type.field(static_cast<int>(below(static_cast<std::size_t>(type.field_count())))),
                         depth);
      if (below(20) == 0 && type.map_key() == nullptr)
        bytes += below(2) == 0 ? field(40, 1) : field(4000, "new");
    }
    return bytes;
  }

  std::vector<Field> any_fields() {
    std::vector<std::string> paths{"*",           "older.id",     "older.name",      "older.big",
                                   "older.ratio", "older.packed", "older.note.mark", "by_number.1.i32"};
    for (const std::string prefix : {"", "next.", "chosen.", "next.next."}) {
      for (int i = 0; i < root->field_count(); ++i)
        paths.push_back(prefix + std::string(root->field(i)->name()));
    }
    std::vector<Field> fields(1 + below(12));
    // The outermost's fields, which are the first, come more often.
    for (Field& each : fields) each.name = paths[below(below(2) == 0 ? 35 : paths.size())];
    return fields;
  }

  /// Nothing if libprotobuf refuses it.
  std::optional<std::string> expected(const std::string& bytes, const std::vector<Field>& fields) {
    const std::unique_ptr<pb::Message> message(factory.GetPrototype(root)->New());
    if (!message->ParsePartialFromString(bytes) || !message->IsInitialized()) return std::nullopt;
    const Value whole = model_of(*message);
    Row row;
    for (const Field& each : fields) row.push_back(model_at(whole, each.name));
    return json_of(row);
  }

  static constexpr int rounds = 12;

  std::mt19937_64 random{GetParam()};
  SchemaOptions options;
  pb::DescriptorPool pool;
  pb::DynamicMessageFactory factory;
  const pb::Descriptor* root = nullptr;
};

TEST_P(ProtobufParser, AgreesOnMessagesInAnyShape) {
  for (int round = 0; round < rounds; ++round) {
    const std::vector<Field> fields = any_fields();
    const MessageReader reader(fields, {}, schema_payloads(options));
    Lines messages(round == 0 ? 600 : 60);
    for (std::string& bytes : messages) bytes = any_message(*root, 0);
    const Lines rows = outcomes(reader, messages);
    for (std::size_t i = 0; i < messages.size(); ++i) {
      ASSERT_EQ(rows[i], expected(messages[i], fields)) << "round " << round << ", message " << i;
      ASSERT_EQ(rows[i], outcome(reader, messages[i])) << "round " << round << ", message " << i;
    }
  }
}

TEST_P(ProtobufParser, AgreesOnWhichPrefixesAreMessages) {
  const std::vector<Field> fields = any_fields();
  Lines prefixes;
  while (prefixes.size() < 300) {
    for (std::string bytes = any_message(*root, 0); !bytes.empty(); bytes.pop_back())
      prefixes.push_back(bytes);
  }
  const Lines rows = outcomes(MessageReader(fields, {}, schema_payloads(options)), prefixes);
  for (std::size_t i = 0; i < prefixes.size(); ++i)
    ASSERT_EQ(rows[i].starts_with("bad: ") ? "bad" : rows[i], expected(prefixes[i], fields).value_or("bad"))
        << i;
}

TEST_P(ProtobufParser, ADamagedMessageIsTheSameInABatchAsAlone) {
  for (int round = 0; round < rounds; ++round) {
    const MessageReader reader(any_fields(), {}, schema_payloads(options));
    Lines messages(60);
    for (std::string& bytes : messages) {
      bytes = any_message(*root, 0) + field(1, 1);
      const std::size_t place = below(bytes.size());
      bytes[place] = static_cast<char>(bytes[place] ^ 1 << below(8));
    }
    const Lines rows = outcomes(reader, messages);
    for (std::size_t i = 0; i < messages.size(); ++i)
      ASSERT_EQ(rows[i], outcome(reader, messages[i])) << "round " << round << ", message " << i;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, ProtobufParser, testing::Range(1U, 6U));

}  // namespace
}  // namespace tidemark::protobuf_test
