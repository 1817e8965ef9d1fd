#include <algorithm>
#include <utility>

#include "fuzz/messages.hpp"
#include "fuzz/target.hpp"
#include "tidemark/io/avro.hpp"
#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/io/detail/json.hpp"

// The formats of input.

namespace tidemark::fuzz {
namespace {

using namespace io::detail;
using namespace std::string_literals;

/// Has nothing ready after each piece, as a pipe may.
class Trickle final : public io::detail::ByteStream {
 public:
  Trickle(std::string_view bytes, std::size_t piece) : rest_(bytes), piece_(piece) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    if (std::exchange(pauses_, !pauses_)) return std::nullopt;
    const std::size_t count = rest_.copy(buffer.data(), std::min(piece_, buffer.size()));
    rest_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view rest_;
  std::size_t piece_;
  bool pauses_ = false;
};

struct Item {
  std::string bytes;
  std::int64_t number = 0;
  std::optional<std::string> values;  ///< None if it is bad.

  friend bool operator==(const Item&, const Item&) = default;
};

struct Reading {
  std::vector<Item> items;
  std::vector<Position> positions;  ///< After each.
  bool is_whole = false;
};

struct File {
  std::string name;
  std::vector<Field> fields;
  FormatOptions options;
};

std::optional<std::string> values_of(const auto& decode) {
  Row row;
  if (!accepts<BadInput>([&] { decode(row); })) return std::nullopt;
  return to_json(Value::list({row.begin(), row.end()}));
}

Reading read(const File& file, std::string_view bytes, std::size_t piece, std::size_t batch,
             Position start = {}) {
  Reading reading;
  reading.is_whole = accepts([&] {
    const InputFormat format(file.fields, file.options);
    const auto framer = format.open(file.name, std::make_unique<Trickle>(bytes, piece), start, {});
    for (PolledBlock polled; !polled.ended;) {
      polled = framer->poll(batch);
      Block* const block = polled.block.get();
      io::detail::Vectors rows;
      tidemark::detail::Entries entries;
      Records<Row> records{rows, entries};
      if (block == nullptr) continue;
      block->decode(records);
      const std::unique_ptr<FileDecoder> plain = framer->decoders()();
      for (std::size_t i = 0; i < entries.size(); ++i) {
        const auto copy = [&](Row& row) { row = tidemark::detail::copy_of<Row>(rows, entries.row(i)); };
        reading.items.push_back({block->bytes(i), block->place(i).number,
                                 entries.reasons.contains(i) ? std::nullopt : values_of(copy)});
        reading.positions.push_back(block->position_after(i));
        if (const std::optional<FileRecord> record = block->file_record(i)) {
          require(values_of([&](Row& row) { plain->decode(*record, row); }) == reading.items.back().values,
                  "a scan gives the plain decoder's values");
        }
      }
    }
  });
  return reading;
}

Reading read_in_all_ways(const File& file, std::string_view bytes) {
  Reading whole = read(file, bytes, bytes.size(), 1000);
  const Reading trickled = read(file, bytes, 1 + bytes.size() / 16, 2);
  require(trickled.is_whole == whole.is_whole && (!whole.is_whole || trickled.items == whole.items),
          "records do not depend on how their bytes arrive");
  if (!whole.is_whole || whole.items.empty()) return whole;

  const std::size_t last = whole.items.size() / 2;
  const Reading resumed = read(file, bytes, bytes.size(), 1000, whole.positions[last]);
  require(resumed.is_whole && std::ranges::equal(resumed.items, std::span(whole.items).subspan(last + 1)),
          "a reading goes on from a position");
  return whole;
}

bool is_good(const Reading& reading) {
  return reading.is_whole && !reading.items.empty() && reading.items.front().values;
}

bool run_csv(std::string_view input) {
  read_in_all_ways({"in.csv", {{"*"}}}, input);
  return is_good(read_in_all_ways(
      {"in.csv", {{"b"}, {"a"}}, {.decimal_comma = {"a"}, .thousands_comma = {"b"}}}, input));
}

Inputs csv_seeds() {
  return {"a,b\n2,\"1,234.5\"\n\n1,\"x\"\"\ny\"", "\xEF\xBB\xBFTitle\r\n\r\n A ;B;c\r\n1.234,5;2;é\r\n;;\r\n",
          "sep=|\na|b\n1|2\n", "a\tb\r1\t2\r"};
}

/// Five bytes for the separator, the quote, the comment's sign, the header's line and how many columns are
/// named. A zero leaves the default. Then the file.
bool run_csv_dialect(std::string_view input) {
  const std::string choices(take_line(input));
  if (choices.size() != 5) return false;
  const auto chosen = [&](std::size_t i) {
    return choices[i] == 0 ? std::nullopt : std::optional{choices[i]};
  };
  File file{"in.csv",
            {{"*"}},
            {.separator = chosen(0), .header_line = chosen(3), .quote = chosen(1), .comment = chosen(2)}};
  for (int left = choices[4] & 3; left > 0; --left) file.options.columns.push_back(std::to_string(left));
  return is_good(read_in_all_ways(file, input));
}

Inputs csv_dialect_seeds() {
  return {";'#\0\0\n# note\na;b\n1;'x;''y'\n#\n2;z\n"s, "\0\0\0\2\2\ntitle\na,b\n1,2\n"s,
          " \0\0\0\2\n1 \"a b\"\n"s};
}

bool run_tsv(std::string_view input) { return is_good(read_in_all_ways({"in.tsv", {{"b"}, {"a"}}}, input)); }

Inputs tsv_seeds() { return {"a\tb\n5\" nail\t\"x\ty\"\n\"open\t2\n"}; }

bool run_w3c(std::string_view input) {
  return is_good(read_in_all_ways({"in.log", {{"*"}, {"date"}}, {.format = Format::w3c}}, input));
}

Inputs w3c_seeds() {
  return {
      "#Version: 1.0\r\n#Fields: date cs(Referer)\r\n2025-01-01 -\r\n#Fields: date cs(Referer)\r\n- \"a "
      "b\"\r\n",
      "#Fields: date time\n2025-01-01\t10:00:00\n"};
}

/// A decoder learns the shapes of records, and reads later ones without simdjson.
bool run_json(std::string_view input) {
  const File picking{"in.jsonl", {{"a"}, {"b.c"}, {"d"}}};
  for (const Item& item : read_in_all_ways(picking, input).items) {
    const auto afresh = [&](Row& row) { row = MessageDecoder(picking.fields).decode(item.bytes); };
    require(values_of(afresh) == item.values, "a record does not depend on those before it");
  }
  const Reading whole = read(File{"in.jsonl", {{"*"}}}, input, input.size(), 1000);
  for (const Item& item : whole.items) {
    const std::optional<Value> again = item.values ? parse_json(*item.values) : std::nullopt;
    require(!again || to_json(*again) == item.values, "JSON is read as it is written");
  }
  return is_good(whole);
}

Inputs json_seeds() {
  return {R"({"a":1,"b":{"c":"x"},"d":true,"e":2.5}
{"a":-20,"b":{"c":"yé"},"d":false,"e":1e3}
{"a":300,"b":{"c":"\u00e9\n"},"d":null,"e":0}
{"a":123456789012345678901234567890,"b":{"c":""},"d":[1,{}],"e":"z"}
)",
          "[\n  {\"a\": \"]\\\"\", \"d\": [1]},\n  {\"a\": \"b\", \"d\": [2]}\n]\n"};
}

bool run_lines(std::string_view input) {
  read_in_all_ways({"in.txt", {{"line"}}, {.encoding = "utf-16"}}, input);
  read_in_all_ways({"in.txt", {{"*"}}, {.pattern = R"((?P<a>\w+) (?P<b>\d+)?)"}}, input);
  return is_good(read_in_all_ways({"in.txt", {{"line"}}}, input));
}

Inputs lines_seeds() { return {"one 1\ntwo \r\n\nthrée", "\xEF\xBB\xBFone\rtwo\r"}; }

bool run_avro_file(std::string_view input) { return is_good(read_in_all_ways({"in.avro", {{"*"}}}, input)); }

Inputs avro_file_seeds() { return project_files("tests/avro/fixtures", ".avro"); }

std::string avro_text(std::string_view text) {
  std::string bytes;
  std::size_t bits = 2 * text.size();
  for (; bits >= 0x80; bits >>= 7U) bytes += static_cast<char>(bits | 0x80U);
  return (bytes + static_cast<char>(bits)).append(text);
}

/// A line each for the writer's schema and the reader's, and then a record.
bool run_avro_message(std::string_view input) {
  const std::string writer(take_line(input));
  const std::string reader(take_line(input));
  const std::string marker(16, 'm');
  const std::string container = "Obj\1\2" + avro_text("avro.schema") + avro_text(writer) + '\0' + marker +
                                '\2' + avro_text(input) + marker;
  const bool is_converted =
      is_good(read({"in.avro", {{"*"}, {"a"}}, {.avro_schema = reader}}, container, container.size(), 1));
  bool is_read = false;
  accepts<InvalidPipeline>([&] {
    is_read = decodes_alike(avro_payloads({.schema = writer}), {{"a"}, {"b.a"}}, {.payload = input});
  });
  return is_converted && is_read;
}

Inputs avro_message_seeds() {
  const auto record = [](const std::string& fields) {
    return R"({"type":"record","name":"n.R","fields":[{"name":"b","type":["null","R"]},)" + fields + "]}\n";
  };
  const auto holding = [&](const std::string& type) { return record(R"({"name":"a","type":)" + type + "}"); };
  const auto unchanged = [&](const std::string& type, const std::string& bytes) {
    return holding(type) + holding(type) + '\0' + bytes;
  };
  return {
      holding(R"("int")") +
          record(R"({"name":"a","type":["null","double"],"aliases":["z"]},)"
                 R"({"name":"c","type":{"type":"map","values":"bytes"},"default":{"k":"\u00ff"}})") +
          "\2\0\4\6"s,
      unchanged(R"({"type":"array","items":{"type":"enum","name":"E","symbols":["x","y"],"default":"x"}})",
                "\4\0\2\0"s),
      unchanged(R"({"type":"bytes","logicalType":"decimal","precision":9,"scale":2})", "\4\xFF\1"),
      unchanged(R"({"type":"fixed","name":"F","size":12,"logicalType":"duration"})", "123456789012"),
      unchanged(R"({"type":"long","logicalType":"timestamp-micros"})", "\xFF\xFF\1"),
      unchanged(R"({"type":"int","logicalType":"date"})", "\2"),
      unchanged(R"({"type":"long","logicalType":"time-micros"})", "\2")};
}

}  // namespace

constexpr Harness harness::csv{run_csv, csv_seeds};
constexpr Harness harness::csv_dialect{run_csv_dialect, csv_dialect_seeds};
constexpr Harness harness::tsv{run_tsv, tsv_seeds};
constexpr Harness harness::w3c{run_w3c, w3c_seeds};
constexpr Harness harness::json{run_json, json_seeds};
constexpr Harness harness::lines{run_lines, lines_seeds};
constexpr Harness harness::avro_file{run_avro_file, avro_file_seeds};
constexpr Harness harness::avro_message{run_avro_message, avro_message_seeds};

}  // namespace tidemark::fuzz
