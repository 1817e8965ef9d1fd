#pragma once

#include <cstddef>

#include "state/key_record.hpp"
#include "tidemark/time.hpp"

namespace tidemark::detail {

/// A key's first timers. Until a time passes one of them, only an element can concern the key.
struct Wakes {
  Timestamp event_time = Timestamp::max();
  Timestamp clock = Timestamp::max();
};

/// How checkpoints and spilling see a shard: as keys that go out and come back whole, with their timers.
class KeyHolder {
 public:
  virtual ~KeyHolder() = default;

  [[nodiscard]] virtual std::size_t key_count() const = 0;
  [[nodiscard]] virtual StoredKey* find_key(const KeyView& key) const = 0;

  /// Goes round and round the keys, of which there must be one.
  virtual StoredKey& next_key_in_turn() = 0;

  /// Writes at least one byte.
  virtual Wakes save_key(StoredKey& key, Encoder& body) = 0;
  virtual StoredKey& load_key(const KeyRecord& record) = 0;
  virtual void drop_key(StoredKey& key) = 0;

  /// Frees what dropped keys have left behind, if that is much.
  virtual void sweep_timers() = 0;

  /// A hint that the key, which is in the cache, is about to be saved.
  virtual void prefetch_contents(const StoredKey& /*key*/) const {}
};

}  // namespace tidemark::detail
