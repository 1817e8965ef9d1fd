#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "spill/spilled_keys.hpp"
#include "state/keyed_operator.hpp"

namespace tidemark::detail {

/// Keeps a shard within its memory by moving cold keys to disk, and brings each back before an element or a
/// timer needs it. The shard's holds stay in memory all the while.
class Spill {
 public:
  Spill(ShardContext& shard, KeyedOperator& keys, const ScratchSpace& space, std::size_t memory);

  [[nodiscard]] bool empty() const { return spilled_.empty(); }
  [[nodiscard]] std::size_t size() const { return spilled_.size(); }
  [[nodiscard]] DueTimes earliest_due() const { return spilled_.earliest_due(); }
  [[nodiscard]] DueTimes storm_at(std::size_t count) { return spilled_.storm_at(count); }

  // Each of these brings back a key, or returns null if there is no such key.
  StoredKey* fetch(const KeyView& key) { return bring_back(spilled_.take(key)); }
  StoredKey* fetch_due(const DueTimes& now) { return bring_back(spilled_.take_due(now)); }
  StoredKey* fetch_any() { return bring_back(spilled_.take_any()); }

  /// Evicts keys until the rest fit. `work` is the number of elements or timers since the last call.
  void trim(std::size_t work);

  /// The space and the memory for sorting the windows that close.
  [[nodiscard]] const ScratchSpace& space() const { return space_; }
  [[nodiscard]] std::size_t sorting_memory() const { return memory_ / 8; }

 private:
  StoredKey* bring_back(const std::optional<KeyRecord>& record);
  void sample(std::size_t work);
  std::string_view save(StoredKey& key, LogWriter& logs);
  void evict(StoredKey& key);

  ShardContext& shard_;
  KeyedOperator& operator_;
  ScratchSpace space_;
  std::size_t memory_;
  SpilledKeys spilled_;

  double mean_size_ = 0;  ///< The recent mean size of a key's record.
  std::size_t samples_ = 0;
  std::int64_t sampling_credit_ = 0;
  Encoder body_;
};

}  // namespace tidemark::detail
