#include "kafka/direct/record_batches.hpp"

#include <isa-l/crc.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "tidemark/io/detail/compression.hpp"
#include "tidemark/io/format.hpp"

namespace tidemark::sources {

using io::detail::Compression;
using io::detail::decompress_block;

namespace {

using namespace std::string_view_literals;

// The bits of a batch's attributes.
constexpr unsigned codec_bits = 0x07;
constexpr unsigned stamped_by_broker = 0x08;
constexpr unsigned transactional = 0x10;
constexpr unsigned control = 0x20;

std::uint32_t crc32c(std::string_view bytes) {
  auto* const data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  return ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~0U);
}

/// Java's clients send a series of blocks after a header, and librdkafka one bare block.
std::string from_snappy(std::string_view compressed) {
  constexpr std::string_view java_mark = "\x82SNAPPY\0"sv;
  if (!compressed.starts_with(java_mark)) return decompress_block(Compression::snappy, compressed);
  WireReader blocks(compressed.substr(java_mark.size()));
  blocks.skip<std::int32_t, std::int32_t>();  // Two versions.
  std::string bytes;
  while (!blocks.rest().empty()) {
    bytes += decompress_block(Compression::snappy, blocks.sized<std::int32_t>());
    expect(bytes.size() <= max_record_size, "a batch is too large");
  }
  return bytes;
}

std::string decompress(unsigned codec, std::string_view compressed) {
  switch (codec) {
    case 1: return decompress_block(Compression::gzip, compressed);
    case 2: return from_snappy(compressed);
    case 3: return decompress_block(Compression::lz4, compressed);
    case 4: return decompress_block(Compression::zstandard, compressed);
    default: throw BadInput("a batch has an unknown compression");
  }
}

bool marks_an_abort(const FetchedMessage& marker) {
  WireReader key(marker.key.value_or(""));
  key.skip<std::int16_t>();  // Its version.
  return key.fixed<std::int16_t>() == 0;
}

/// Wraps around as Java does, since a producer may send any times.
std::int64_t plus(std::int64_t base, std::int64_t delta) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(base) + static_cast<std::uint64_t>(delta));
}

}  // namespace

RecordBatches::RecordBatches(std::string_view log, std::vector<AbortedTransaction> aborted)
    : aborted_ahead_(std::move(aborted)) {
  std::ranges::sort(aborted_ahead_, std::greater{}, &AbortedTransaction::first_offset);
  WireReader ahead(log);
  while (const std::optional<Batch> batch = take_batch(ahead)) {
    expect(batch->first_offset >= end_offset_, "its batches are out of order");
    if (end_offset_ == 0) first_epoch_ = batch->epoch;
    last_epoch_ = batch->epoch;
    end_offset_ = batch->end_offset;
  }
  log_ = WireReader(log.substr(0, log.size() - ahead.rest().size()));
}

bool RecordBatches::enter_next_batch() {
  while (records_left_ == 0) {
    expect(records_.rest().empty(), "a batch has more records than it says");
    const std::optional<Batch> batch = take_batch(log_);
    if (!batch) return false;
    enter(*batch);
  }
  return true;
}

std::optional<RecordBatches::Batch> RecordBatches::take_batch(WireReader& log) {
  WireReader ahead = log;
  if (ahead.rest().size() < sizeof(std::int64_t) + sizeof(std::uint32_t)) return std::nullopt;
  Batch batch{.first_offset = ahead.fixed<std::int64_t>()};
  const auto size = ahead.fixed<std::uint32_t>();
  if (ahead.rest().size() < size) return std::nullopt;
  WireReader fields(ahead.take(size));
  log = ahead;

  batch.epoch = fields.fixed<std::int32_t>();
  expect(fields.fixed<std::int8_t>() == 2, "a batch is in another version of the format");
  batch.checksum = fields.fixed<std::uint32_t>();
  batch.checked = fields.rest();
  batch.attributes = fields.fixed<std::uint16_t>();
  batch.end_offset = plus(batch.first_offset, std::int64_t{fields.fixed<std::int32_t>()} + 1);
  expect(0 <= batch.first_offset && batch.first_offset < batch.end_offset, "a batch has no offsets");
  batch.first_time = fields.fixed<std::int64_t>();
  batch.latest_time = fields.fixed<std::int64_t>();
  batch.producer = fields.fixed<std::int64_t>();
  fields.skip<std::int16_t, std::int32_t>();  // The producer's epoch and sequence number.
  batch.count = fields.fixed<std::uint32_t>();
  batch.records = fields.rest();
  return batch;
}

void RecordBatches::enter(const Batch& batch) {
  expect(crc32c(batch.checked) == batch.checksum, "a batch fails its checksum");
  for (; !aborted_ahead_.empty() && aborted_ahead_.back().first_offset < batch.end_offset;
       aborted_ahead_.pop_back())
    aborting_producers_.insert(aborted_ahead_.back().producer);

  // Compaction can leave a batch with no records.
  if (batch.count == 0) return expect(batch.records.empty(), "a batch has more records than it says");
  const bool is_marker = (batch.attributes & control) != 0;
  const bool is_aborted =
      (batch.attributes & transactional) != 0 && aborting_producers_.contains(batch.producer);
  if (is_aborted && !is_marker) return;

  const unsigned codec = batch.attributes & codec_bits;
  if (codec != 0) decompressed_ = decompress(codec, batch.records);
  batch_ = batch;
  records_ = WireReader(codec != 0 ? decompressed_ : batch.records);
  records_left_ = batch.count;
  while (is_marker && records_left_ > 0) {
    if (marks_an_abort(take_record())) aborting_producers_.erase(batch.producer);
  }
}

[[gnu::flatten]] const FetchedMessage& RecordBatches::take_record() {
  --records_left_;
  WireReader record(records_.take(records_.varint()));
  record.skip<std::int8_t>();  // Attributes, of which none is defined.
  const std::int64_t own_time = plus(batch_.first_time, record.varint());
  const std::int64_t offset = plus(batch_.first_offset, record.varint());
  expect(batch_.first_offset <= offset && offset < batch_.end_offset, "a record lies outside its batch");
  expect(offset > message_.offset, "its records are out of order");
  message_.offset = offset;
  message_.time = kafka_time((batch_.attributes & stamped_by_broker) != 0 ? batch_.latest_time : own_time);
  message_.key = record.nullable();
  message_.payload = record.nullable();
  const bool has_headers = record.varint() > 0;
  message_.headers = MessageHeaders(has_headers ? record.rest() : std::string_view{});
  return message_;
}

}  // namespace tidemark::sources
