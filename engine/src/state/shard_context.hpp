#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "keys/key_table.hpp"
#include "keys/router.hpp"
#include "state/change_log.hpp"
#include "state/hold_log.hpp"
#include "state/key_timers.hpp"
#include "state/log_store.hpp"
#include "state/shard_output.hpp"
#include "tidemark/detail/batch.hpp"
#include "tidemark/detail/prefetch.hpp"
#include "time/stage_progress.hpp"
#include "time/timeline.hpp"

namespace tidemark::detail {

/// What a shard shares with its operator: its keys, the round in hand, and where in that the key in hand is.
struct ShardContext {
  explicit ShardContext(bool holds_output) : holds(holds_output) {}

  std::unique_ptr<LogStore> logs;  ///< This is set if the shard spills. Accumulators refer to it.
  KeyTable keys;
  KeyTimers key_timers{keys};
  ChangeLog log;
  HoldLog holds;
  StageProgress progress;
  std::string broadcast;  ///< The note of the stage's last `Broadcast`, which checkpoints keep.

  Timeline timeline;
  const Batch* input = nullptr;
  Routes routes;
  ShardOutput* output = nullptr;
  /// After an interruption, the input may lack elements from this time on.
  Timestamp complete_before = max_time;

  Moment moment;
  std::uint32_t cause = caused_by_timer;
  std::uint32_t item = no_item;  ///< A failure is blamed on this item.
  Timestamp watermark = min_time;
  Timestamp clock = min_time;

  [[nodiscard]] DueTimes now() const { return {watermark, clock}; }

  /// A window whose last instant is before the horizon has expired, in this run or an earlier one.
  [[nodiscard]] Timestamp horizon(Duration lateness) const {
    return watermark > end_of_global_window ? max_time : progress.horizon(watermark, lateness);
  }

  void set_current_element(const Route& route) { item = input->items[route.element]; }

  /// Returns the route's key, which it finds or adds if `key` is null.
  StoredKey& key_for(const Route& route, StoredKey*& key) {
    if (key == nullptr) key = &find_or_add(routes.key_of(route));
    return *key;
  }

  StoredKey& find_or_add(const KeyView& view) {
    StoredKey* key = keys.find(view);
    if (key == nullptr) key = &keys.add(view);
    log.note_change(*key);
    return *key;
  }

  void erase(StoredKey& key) {
    const KeyView view = key.view();
    log.note_gone(key, view);
    keys.erase(key, view.hash);
  }

  void add_hold(Timestamp time) { holds.add(moment.step(), time); }
  void release_hold(Timestamp time) { holds.release(moment.step(), time); }

  /// Records the stamp and key of the value that has just been appended to the output.
  Emission& emitted(const Stamp& stamp, const StoredKey& key) {
    const std::string_view bytes = key.bytes();
    // The emission is built in place, since a copy of what has only just been stored in parts must wait for
    // those stores.
    Emission& emission =
        output->emissions.emplace_back(Occurrence{moment, cause}, stamp.window, key.prefix(), stamp,
                                       output->keys.size(), static_cast<std::uint32_t>(bytes.size()));
    prefetch_to_write_after(&emission);
    prefetch_to_write_after(&emission.stamp.pane);
    output->keys += bytes;
    return emission;
  }

  void refuse(std::uint32_t element, Refusal why) const {
    output->refused.push_back({element, why, watermark});
  }
};

}  // namespace tidemark::detail
