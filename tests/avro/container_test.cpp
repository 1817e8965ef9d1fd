#include <algorithm>
#include <fstream>
#include <iterator>
#include <random>

#include "avro/encoding.hpp"
#include "tidemark/io/detail/row_formatter.hpp"

namespace tidemark::avro_test {
namespace {

using namespace io_test;
using testing::ElementsAre;

const Lines codecs{"null", "deflate", "snappy", "zstandard", "bzip2", "xz"};
const std::string marker = "0123456789abcdef";

std::string fixture(const std::string& name) {
  std::ifstream file(TIDEMARK_SOURCE "/tests/avro/fixtures/" + name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// Each line of a fixture, as a row of the whole record.
Lines expected(const std::string& name) {
  std::ifstream file(TIDEMARK_SOURCE "/tests/avro/fixtures/" + name);
  Lines rows;
  for (std::string line; std::getline(file, line);) rows.push_back('[' + line + ']');
  EXPECT_FALSE(rows.empty());
  return rows;
}

std::string header(const std::string& schema, const std::string& codec = "null") {
  return "Obj\1" + number(2) + counted("avro.schema") + counted(schema) + counted("avro.codec") +
         counted(codec) + number(0) + marker;
}

std::string block(std::int64_t count, const std::string& bytes) {
  return number(count) + counted(bytes) + marker;
}

/// Has nothing to give before each of its bytes.
class Trickle final : public io::detail::ByteStream {
 public:
  explicit Trickle(std::string bytes) : bytes_(std::move(bytes)) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    if (++calls_ % 2 == 1) return std::nullopt;
    return bytes_.copy(buffer.data(), 1, std::min(calls_ / 2 - 1, bytes_.size()));
  }

 private:
  std::string bytes_;
  std::size_t calls_ = 0;
};

class AvroFiles : public WithFiles {
 protected:
  Lines read_once(const std::string& bytes) {
    return describe(drain(row_files({put("a.avro", bytes)}, named({"*"}))));
  }

  std::string refusal(const std::string& bytes) {
    return failure<Error>([&] { return read_once(bytes); });
  }

  const std::string ints = header(holding(R"("int")"));
};

TEST_F(AvroFiles, EveryTypeAndCodecReadsAsInFastavro) {
  for (const std::string& codec : codecs) {
    EXPECT_EQ(read("a.avro", fixture(codec + ".avro"), named({"*"})), expected("written.jsonl")) << codec;
  }
  EXPECT_EQ(read("a.AVRO.gz", compressed(".gz", fixture("null.avro")), named({"*"})),
            expected("written.jsonl"));
}

TEST_F(AvroFiles, AGivenSchemaConvertsAsInFastavro) {
  const FormatOptions options{.avro_schema =
                                  read_avro_schema(TIDEMARK_SOURCE "/tests/avro/fixtures/reader.avsc")};
  EXPECT_EQ(read("part-0", fixture("null.avro"), named({"*"}), options), expected("converted.jsonl"));
}

TEST_F(AvroFiles, FieldsAndPathsAreThoseOfTheSameRecordsInJson) {
  const auto fields =
      named({"sizes", "user.referrer.name", "user.name", "tags", "id", "_line", "state", "id"});
  EXPECT_EQ(read("a.avro", fixture("null.avro"), fields), read("a.jsonl", fixture("written.jsonl"), fields));

  const auto new_fields = named({"user.age", "user.name", "limits.a", "country", "quantity"});
  EXPECT_EQ(read("a.avro", fixture("null.avro"), new_fields, {.avro_schema = fixture("reader.avsc")}),
            read("a.jsonl", fixture("converted.jsonl"), new_fields));
}

TEST_F(AvroFiles, BytesMayComeOneAtATime) {
  const io::detail::InputFormat format(named({"*"}), {.format = Format::avro});
  const auto framer = format.open("pipe", std::make_unique<Trickle>(fixture("snappy.avro")), {}, nullptr);
  Lines rows;
  for (io::detail::PolledBlock polled; !polled.ended; polled = framer->poll(2)) {
    io::detail::Vectors decoded;
    detail::Entries entries;
    Records<Row> records{decoded, entries};
    if (polled.block) polled.block->decode(records);
    EXPECT_TRUE(entries.reasons.empty());
    decoded.for_each({decoded.size()}, [&](const Row& row) { rows.push_back(json_of(row)); });
  }
  EXPECT_EQ(rows, expected("written.jsonl"));
}

TEST_F(AvroFiles, ARecordDecodesAgainFromTheHeaderAlone) {
  const io::detail::InputFormat format(named({"x", "_line"}), {});
  const auto open = [&](std::string_view bytes) {
    auto framer = format.open("a.avro", std::make_unique<Trickle>(std::string(bytes)), {}, nullptr);
    io::detail::PolledBlock polled;
    while (!polled.block && !polled.ended) polled = framer->poll(9);
    return std::pair{framer->decoders(), std::move(polled.block)};
  };
  const auto records = open(ints + block(2, number(7) + number(8))).second;
  io::detail::Vectors decoded;
  detail::Entries entries;
  Records<Row> into{decoded, entries};
  records->decode(into);
  ASSERT_EQ(decoded.size(), 2U);
  const auto second = records->file_record(1).value_or(io::detail::FileRecord{});
  Row row;
  open(second.preamble).first()->decode(second, row);
  EXPECT_EQ(json_of(row), "[8,2]");
}

TEST_F(AvroFiles, AFieldMayBeInOnlySomeFilesButMustBeInOne) {
  put("1.avro", ints + block(1, number(7)));
  put("2.avro", header(record_of(R"({"name":"page","type":"string"})")) + block(1, counted("/")));
  const auto rows = [&](const std::vector<Field>& fields) {
    return describe(drain(row_files({path("*.avro")}, fields)));
  };
  EXPECT_THAT(rows(named({"x", "page"})), ElementsAre("[7,null]", R"([null,"/"])"));
  EXPECT_THAT(rows({{"page", true}}), ElementsAre(says({R"(the record has no field "page")"}), R"(["/"])"));
  EXPECT_THAT(failure<InvalidPipeline>([&] { return rows(named({"pgae"})); }),
              says({R"(did you mean "page")"}));
}

TEST_F(AvroFiles, ABadValueSpoilsOnlyItsRecord) {
  const std::string wide = number(std::int64_t{1} << 40);
  const auto items = drain(row_files(
      {put("a.avro", ints + block(0, "") + block(1, number(1)) + block(2, wide + number(3)))}, named({"x"})));
  ASSERT_THAT(describe(items), ElementsAre("[1]", says({"over 32 bits"}), "[3]"));
  EXPECT_EQ(items[1].place, (Place{path("a.avro"), "record", 2}));
  EXPECT_EQ(items[1].bytes, wide);
}

TEST_F(AvroFiles, DamageEndsTheRunAndNamesItsPlace) {
  const std::string start = ints + block(2, number(1) + number(2));
  const std::int64_t huge = std::int64_t{1} << 60;
  EXPECT_THAT(read_once(ints), testing::IsEmpty());
  EXPECT_THAT(refusal(""), says({"a.avro: ", "cut off"}));
  EXPECT_THAT(refusal(R"({"x":1})"), says({"a.avro: ", "not an Avro container"}));
  EXPECT_THAT(refusal(header("{")), says({"a.avro: ", "not an Avro schema"}));
  EXPECT_THAT(refusal(header(holding(R"("int")"), "lzo")), says({R"(codec "lzo")"}));
  EXPECT_THAT(refusal(start + number(1)), says({"a.avro, record 3: ", "cut off"}));
  EXPECT_THAT(refusal(start + number(1) + number(huge)), says({"record 3: ", "over 64 MB"}));
  EXPECT_THAT(refusal(start + block(huge, "")), says({"record 3: ", "over 64 MB"}));
  EXPECT_THAT(refusal(start + number(1) + counted("x") + std::string(16, 'x')),
              says({"record 3: ", "marker"}));
  EXPECT_THAT(refusal(start + block(2, number(1))), says({"record 3: ", "ends in the middle"}));
  EXPECT_THAT(refusal(start + block(1, number(1) + number(2))), says({"record 3: ", "more after"}));
  EXPECT_THAT(refusal(header(record_of("")) + block(50'000'000, "")), says({"far more values"}));
}

TEST_F(AvroFiles, ABlockIsNotUnpackedBeyondTheLimit) {
  const std::string schema = holding(R"("int")");
  const std::string zeros = compressed(".zst", std::string(max_record_size + 1, '\0'));
  EXPECT_THAT(refusal(header(schema, "zstandard") + block(1, zeros)), says({"holds over 64 MB"}));
  EXPECT_THAT(refusal(header(schema, "snappy") + block(1, "\xff\xff\xff\xff\x0f....")),
              says({"holds over 64 MB"}));
  EXPECT_THAT(refusal(header(schema, "snappy") + block(1, {"\1\0\2....", 7})), says({"checksum"}));
}

TEST_F(AvroFiles, RandomDamageGivesRecordsOrAnErrorThatNamesTheFile) {
  std::mt19937 random(1);
  for (const std::string& codec : codecs) {
    int refused = 0;
    for (int trial = 0; trial < 80; ++trial) {
      std::string bytes = fixture(codec + ".avro");
      bytes[random() % bytes.size()] = static_cast<char>(random());
      try {
        EXPECT_EQ(read_once(bytes).size(), 12) << codec << ", trial " << trial;
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::StartsWith(path("a.avro")));
        ++refused;
      }
    }
    EXPECT_GT(refused, 0) << codec;
  }
}

TEST_F(AvroFiles, WrongOptionsAreRefused) {
  const auto with = [](const FormatOptions& options) {
    return failure<InvalidPipeline>([&] { return row_files({"a.avro"}, named({"y"}), options); });
  };
  EXPECT_THAT(with({.format = Format::csv, .avro_schema = record_of("")}),
              says({"FormatOptions::avro_schema is for Avro"}));
  EXPECT_THAT(with({.format = Format::avro, .encoding = "latin1"}), says({"remove FormatOptions::encoding"}));
  EXPECT_THAT(with({.avro_schema = holding(R"("int")")}), says({R"(no field "y")"}));
  EXPECT_THAT(failure<InvalidPipeline>([] { return RowFormatter({}, {.format = Format::avro}); }),
              says({"not written"}));
}

TEST_F(AvroFiles, ASchemaFileMustHoldASchema) {
  const auto of = [](const std::string& file) {
    return failure<InvalidPipeline>([&] { return read_avro_schema(file); });
  };
  EXPECT_EQ(read_avro_schema(put("a.avsc", "\xEF\xBB\xBF\"int\"\r\n")), "\"int\"\r\n");
  EXPECT_THAT(of(put("a.avsc", "record R {}")), says({"a.avsc is not an Avro schema"}));
  EXPECT_THAT(of(put("a.avsc", "")), says({"a.avsc is empty"}));
  EXPECT_THAT(of(path("none.avsc")), says({"cannot read", "No such file"}));
  EXPECT_THAT(of(path("")), says({"cannot read", "directory"}));
}

}  // namespace
}  // namespace tidemark::avro_test
