// Holds the scan of a batch to the plain decoder, which values_test.cpp and the fixtures hold to the format.

#include <random>

#include "avro/encoding.hpp"
#include "avro/mock_registry.hpp"

namespace tidemark::avro_test {
namespace {

using namespace io_test;
using namespace std::string_literals;

const std::string common_fields = R"(
    {"name":"text","type":"string"},
    {"name":"small","type":"int"},
    {"name":"truth","type":"boolean"},
    {"name":"time","type":{"type":"long","logicalType":"timestamp-millis"}},
    {"name":"fine","type":{"type":"long","logicalType":"timestamp-micros"}},
    {"name":"real","type":"double"},
    {"name":"any","type":["null","long","string"]},
    {"name":"page","type":["null",{"type":"record","name":"Page","fields":[{"name":"url","type":"string"}]}]},
    {"name":"tags","type":{"type":"map","values":"long"}},)";

const std::string written_schema = record_of(common_fields + R"(
    {"name":"kind","type":{"type":"enum","name":"Kind","symbols":["view","a_rather_long_symbol","cart"]}},
    {"name":"count","type":"long"})");

const std::string later_schema = record_of(common_fields + R"(
    {"name":"kind","type":{"type":"enum","name":"Kind","symbols":["view","a_rather_long_symbol"]}},
    {"name":"count","type":"double"},
    {"name":"added","type":"string","default":"new"})");

class AvroScan : public testing::TestWithParam<unsigned> {
 protected:
  std::int64_t below(std::uint64_t limit) { return static_cast<std::int64_t>(random() % limit); }

  std::string any_long() {
    const auto bits = static_cast<std::int64_t>(random());
    return number(bits >> (8 + below(56)));
  }

  std::string any_text() { return counted(std::string(static_cast<std::size_t>(below(40)), 'a')); }

  /// Its frame names one of two schemas that differ only in spaces, and one in ten is damaged.
  std::string any_message() {
    std::string bytes = below(30) == 0 ? "\0\0\0\0\2"s : "\0\0\0\0\1"s;
    const auto add = [&](const std::string& part) { bytes += part; };
    add(any_text());
    add(number(below(1000) - 500));
    add(std::string(1, static_cast<char>(below(2))));
    add(any_long());
    add(any_long());
    add(std::string(8, static_cast<char>(below(100))));
    const std::array any{number(0), number(1) + any_long(), number(2) + any_text()};
    add(any.at(static_cast<std::size_t>(below(3))));
    add(below(3) == 0 ? number(0) : number(1) + any_text());
    add(below(2) == 0 ? number(0) : number(1) + counted("k") + any_long() + number(0));
    add(number(below(3)));
    add(any_long());
    if (below(20) == 0) bytes.pop_back();
    if (below(20) == 0) bytes.at(static_cast<std::size_t>(5 + below(bytes.size() - 5))) ^= '\x41';
    return bytes;
  }

  std::vector<Field> any_fields() {
    std::vector<Field> fields;
    for (const char* name : {"text", "small", "truth", "time", "fine", "real", "any", "page", "page.url",
                             "tags", "tags.k", "kind", "count", "added", "text", "_offset"}) {
      if (below(2) == 0) fields.push_back({name});
    }
    return fields;
  }

  std::mt19937_64 random{GetParam()};
};

TEST_P(AvroScan, AMessageIsTheSameInABatchAsAlone) {
  MockRegistry registry;
  registry.add(1, written_schema);
  registry.add(2, written_schema + ' ');
  for (int round = 0; round < 10; ++round) {
    const AvroOptions options{.registry = registry.url(), .schema = round % 2 == 0 ? "" : later_schema};
    const MessageReader reader(any_fields(), {}, avro_payloads(options));
    Lines messages(round == 0 ? 700 : 100);
    for (std::string& bytes : messages) bytes = any_message();
    const Lines rows = outcomes(reader, messages);
    for (std::size_t i = 0; i < messages.size(); ++i)
      ASSERT_EQ(rows[i], outcome(reader, messages[i])) << "round " << round << ", message " << i;
    EXPECT_GT(std::ranges::count_if(rows, [](const std::string& row) { return row.starts_with('['); }), 30);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, AvroScan, testing::Range(1U, 5U));

}  // namespace
}  // namespace tidemark::avro_test
