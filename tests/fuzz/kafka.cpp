#include "fuzz/target.hpp"
#include "kafka/direct/fetch_protocol.hpp"
#include "kafka/made_batch.hpp"

namespace tidemark::fuzz {
namespace {

using namespace sources;
using testing::made_record;
using testing::MadeBatch;

const FetchRequest request{.topic = "t"};

/// No mutation would pass a batch's checksum, so each whole batch is given a sound one.
std::string resealed(std::string_view log) {
  std::string sound;
  WireReader rest(log);
  accepts([&] {
    while (true) {
      const auto offset = rest.fixed<std::int64_t>();
      WireReader batch(rest.sized<std::int32_t>());
      batch.skip<std::int32_t, std::int8_t, std::uint32_t>();
      sound += MadeBatch::sealed(offset, 2, std::string(batch.rest()));
    }
  });
  return sound;
}

void read_all(std::string_view log, const std::vector<AbortedTransaction>& aborted) {
  RecordBatches batches(log, aborted);
  std::int64_t last = -1;
  while (const FetchedMessage* message = batches.next()) {
    require(last < message->offset && message->offset < batches.end_offset(), "offsets rise within the log");
    last = message->offset;
    static_cast<void>(std::string(message->key.value_or("")).append(message->payload.value_or("")));
  }
}

bool run_fetch(std::string_view input) {
  return accepts<BadInput>([&] {
    const FetchResponse response = decode_response(request, input);
    read_all(resealed(response.log), response.aborted);
    read_all(response.log, response.aborted);
  });
}

/// In which producer 7 has aborted from offset 0.
std::string response_with(const std::string& log) {
  WireWriter out;
  out.fixed<std::int64_t>(0);
  out.fixed<std::int16_t>(0);
  out.fixed<std::int64_t>(1);
  out.sized<std::int16_t>(request.topic);
  for (const std::int32_t field : {1, request.partition}) out.fixed<std::int32_t>(field);
  out.fixed<std::int16_t>(0);
  for (const std::int64_t offset : {9, 9, 0}) out.fixed<std::int64_t>(offset);
  out.fixed<std::int32_t>(1);
  for (const std::int64_t field : {7, 0}) out.fixed<std::int64_t>(field);
  out.sized<std::int32_t>(log);
  return out.bytes();
}

Inputs fetch_seeds() {
  using namespace std::string_literals;
  const std::string record = made_record(0);
  const auto size = static_cast<char>(record.size());
  // In each format, a block that holds the record as it is.
  const std::string snappy = std::string{size, static_cast<char>((size - 1) * 4)} + record;
  const std::string java_snappy =
      "\x82SNAPPY\0\0\0\0\1\0\0\0\1\0\0\0"s + static_cast<char>(size + 2) + snappy;
  const std::string lz4 = "\x04\x22\x4D\x18\x60\x40\x82"s + size + "\0\0\x80"s + record + "\0\0\0\0"s;
  const std::string zstd =
      "\x28\xB5\x2F\xFD\x20"s + size + static_cast<char>(size * 8 + 1) + "\0\0"s + record;

  Inputs seeds{response_with(
      MadeBatch{.attributes = MadeBatch::transactional, .producer = 7}.bytes() +
      testing::made_marker(1, 7, false).bytes() +
      MadeBatch{.first_offset = 2, .offsets = 4, .count = 2, .records = record + made_record(2)}.bytes())};
  for (const MadeBatch& packed :
       {MadeBatch{.attributes = 2, .records = snappy}, MadeBatch{.attributes = 2, .records = java_snappy},
        MadeBatch{.attributes = 3, .records = lz4}, MadeBatch{.attributes = 4, .records = zstd}})
    seeds.push_back(response_with(packed.bytes()));
  return seeds;
}

}  // namespace

constexpr Harness harness::kafka_fetch{run_fetch, fetch_seeds};

}  // namespace tidemark::fuzz
