#include "spill/spilled_keys.hpp"

#include <algorithm>
#include <utility>

#include "spill/raw_bytes.hpp"

namespace tidemark::detail {
namespace {

/// The header of a record. In the log, the key and then the body follow it.
struct KeyHeader {
  std::uint64_t hash = 0;
  DueTimes times;
  std::uint32_t key_size = 0;
  std::uint32_t identity_size = 0;
};

KeyRecord record_in(std::string_view bytes) {
  const auto header = from_raw_bytes<KeyHeader>(bytes);
  return {{header.hash, bytes.data() + sizeof header, header.key_size, header.identity_size},
          bytes.substr(sizeof header + header.key_size)};
}

/// Mixes a hash, since the hashes of one shard's keys are alike in their top bits.
std::uint64_t mixed(std::uint64_t hash) { return hash * 0x9E3779B97F4A7C15ULL; }

}  // namespace

SpilledKeys::SpilledKeys(ScratchSpace space, std::size_t memory)
    : file_(std::move(space)), log_(file_), by_event_time_(file_, log_), by_clock_(file_, log_) {
  constexpr std::size_t most_indexes = 1024;
  const std::size_t count =
      std::clamp<std::size_t>(memory / (HashIndex::blocks_of_memory * file_.block_size()), 1, most_indexes);
  indexes_.reserve(count);
  for (std::size_t i = 0; i < count; ++i) indexes_.emplace_back(file_, log_);
}

/// The choice goes by bits in the middle of the hash, as an index has uses for those at both ends.
HashIndex& SpilledKeys::index_of(std::uint64_t mixed_hash) {
  return indexes_[(mixed_hash >> 28U) % 65536 * indexes_.size() / 65536];
}

void SpilledKeys::put(const KeyRecord& record, const DueTimes& times) {
  add(record, times);
  compact(sizeof(KeyHeader) + record.key.size + record.body.size());
}

std::optional<KeyRecord> SpilledKeys::take(const KeyView& key) {
  RecordLog::Place found = 0;
  const std::uint64_t hash = mixed(key.hash);
  const bool is_here = index_of(hash).find(hash, [&](RecordLog::Place place) {
    found = place;
    return record_in(log_.read(place)).key.identity() == key.identity();
  });
  if (!is_here) return std::nullopt;
  return take_at(found);
}

std::optional<KeyRecord> SpilledKeys::take_due(const DueTimes& now) {
  std::optional<RecordLog::Place> place = by_event_time_.take_due(now.event_time);
  if (!place) place = by_clock_.take_due(now.clock);
  if (!place) return std::nullopt;
  return take_at(*place);
}

std::optional<KeyRecord> SpilledKeys::take_any() {
  if (empty()) return std::nullopt;
  return take_at(log_.oldest());
}

KeyRecord SpilledKeys::take_at(RecordLog::Place place) {
  remove(place, taken_);
  compact(taken_.size());
  return record_in(taken_);
}

void SpilledKeys::add(const KeyRecord& record, const DueTimes& times) {
  const KeyHeader header{record.key.hash, times, record.key.size, record.key.identity_size};
  const RecordLog::Place place = log_.append({raw_bytes_of(header), record.key.bytes(), record.body});
  const std::uint64_t hash = mixed(header.hash);
  index_of(hash).add(hash, place);
  by_event_time_.add(times.event_time, place);
  by_clock_.add(times.clock, place);
  ++size_;
}

void SpilledKeys::remove(RecordLog::Place place, std::string& bytes) {
  bytes = log_.read(place);
  const auto header = from_raw_bytes<KeyHeader>(bytes);
  log_.erase(place, bytes.size());
  index_of(mixed(header.hash)).note_erased();
  by_event_time_.note_erased(header.times.event_time);
  by_clock_.note_erased(header.times.clock);
  --size_;
}

/// Moves the oldest keys to the end of a sparse log. Twice the bytes that came or went is enough to keep up.
void SpilledKeys::compact(std::size_t work) {
  for (std::size_t moved = 0; moved < 2 * work && !empty() && log_.is_sparse(); moved += moved_.size()) {
    remove(log_.oldest(), moved_);
    add(record_in(moved_), from_raw_bytes<KeyHeader>(moved_).times);
  }
  file_.shrink();
}

}  // namespace tidemark::detail
