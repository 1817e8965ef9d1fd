#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "state/change_log.hpp"
#include "state/key_holder.hpp"
#include "state/wake_queue.hpp"
#include "time/holds.hpp"

namespace tidemark::detail {

/// Keeps a shard within its memory by moving cold keys to a scratch store, and brings each back before an
/// element or a timer needs it. The shard's holds stay in memory all the while.
class Spill {
 public:
  Spill(KeyHolder& keys, ChangeLog& log, Holds& holds, ScratchSpace space, std::size_t memory);

  [[nodiscard]] bool empty() const { return spilled_ == 0; }
  [[nodiscard]] Wakes first_wakes() const { return {by_event_time_.first(), by_clock_.first()}; }

  /// Brings back the key, if it is away.
  void fetch(const KeyView& key);

  /// Brings back the keys that have a timer before these times.
  void fetch_due(const Wakes& now);

  /// Evicts keys until the rest fit. `work` is the number of elements since the last call.
  void trim(std::size_t work);

  /// For the end of input: hands over each key in turn, first those in memory. `finish` must leave none of
  /// it.
  void finish_each(const std::function<void(StoredKey&)>& finish);

  /// Room for the shard's own use.
  [[nodiscard]] ScratchSpace spare_space() const { return space_.within('x'); }

 private:
  void bring_back(std::string_view identity);
  void sample(std::size_t work);
  void evict(StoredKey& key, Changes& changes);
  void note_size(std::size_t size);

  KeyHolder& keys_;
  ChangeLog& log_;
  Holds& holds_;
  ScratchSpace space_;
  ScratchSpace records_;
  WakeQueue by_event_time_;
  WakeQueue by_clock_;
  std::size_t memory_;
  std::size_t spilled_ = 0;

  double mean_size_ = 0;  ///< Of a key's record, lately.
  std::size_t samples_ = 0;
  std::int64_t sampling_credit_ = 0;
  Encoder body_;
  Encoder entry_;
};

}  // namespace tidemark::detail
