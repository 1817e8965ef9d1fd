#include "state/spill.hpp"

#include <algorithm>

namespace tidemark::detail {
namespace {

/// Counts what long logs have in memory, without copying it.
struct LogSizer final : LogWriter {
  void put(const ByteLog& log, Encoder& /*out*/) override { size += log.tail().size(); }

  std::size_t size = 0;
};

}  // namespace

Spill::Spill(ShardContext& shard, KeyedOperator& keys, const ScratchSpace& space, std::size_t memory)
    : shard_(shard), operator_(keys), space_(space), memory_(memory), spilled_(space, memory / 4) {
  shard.logs = std::make_unique<LogStore>(space);
}

StoredKey* Spill::bring_back(const std::optional<KeyRecord>& record) {
  if (!record) return nullptr;
  const HoldLog::Pause pause{shard_.holds};
  StoredKey& key = load_key(shard_, operator_, *record, shard_.logs.get());
  key.recent = true;
  return &key;
}

void Spill::trim(std::size_t work) {
  sample(work);
  // What a key takes in memory cannot be known, as accumulators are the user's. This estimate is on the high
  // side for the built-in ones.
  const double weight = static_cast<double>(operator_.key_overhead()) + 4 * mean_size_;
  const auto most = static_cast<std::size_t>(0.75 * static_cast<double>(memory_) / weight);
  while (shard_.keys.size() > most) {
    StoredKey& key = shard_.keys.advance_hand();
    if (!std::exchange(key.recent, false)) evict(key);
  }
  shard_.key_timers.sweep();
}

/// Keys grow, so they are measured again and again, at a cost of about a byte for each element.
void Spill::sample(std::size_t work) {
  sampling_credit_ = std::min<std::int64_t>(sampling_credit_ + static_cast<std::int64_t>(work), 1 << 16);
  while (sampling_credit_ > 0 && shard_.keys.size() > 0) {
    StoredKey& key = shard_.keys.advance_hand();
    LogSizer logs;
    const std::size_t encoded = save(key, logs).size() + key.bytes().size() / 2;
    const std::size_t size = encoded + logs.size;
    samples_ = std::min({samples_ + 1, shard_.keys.size(), std::size_t{256}});
    mean_size_ += (static_cast<double>(size) - mean_size_) / static_cast<double>(samples_);
    sampling_credit_ -= static_cast<std::int64_t>(256 + encoded);
  }
}

std::string_view Spill::save(StoredKey& key, LogWriter& logs) {
  body_.clear();
  body_.log_writer = &logs;
  operator_.save(key, body_);
  body_.log_writer = nullptr;
  return body_.bytes();
}

void Spill::evict(StoredKey& key) {
  shard_.log.note_evicted(key);
  spilled_.put({key.view(), save(key, *shard_.logs)}, shard_.key_timers.of(key));

  const HoldLog::Pause pause{shard_.holds};
  operator_.drop(key);
  operator_.settle(key);
}

}  // namespace tidemark::detail
