#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "state/closing_queue.hpp"
#include "state/shard_context.hpp"
#include "tidemark/error.hpp"

namespace tidemark::detail {

/// An element that concerns every key, as well as its own.
struct Broadcast {
  std::uint32_t element;
  std::string note;  ///< What the stage must remember of the element: see `ShardContext::broadcast`.
};

/// What a shard does for each of its keys, as if that key were alone: a grouping, a stateful step, a table or
/// a lookup. An operator keeps a key's state in parts that follow the key in memory, and erases a key that
/// has none.
///
/// Before the shard hands a key over, it fires the key's timers up to the context's moment, and notes the key
/// as changed.
class KeyedOperator {
 public:
  virtual ~KeyedOperator() = default;

  /// Prefetches the state of keys that are about to have elements. Any of them may be null.
  virtual void prefetch_elements(std::span<StoredKey* const> /*keys*/) const {}

  /// Takes elements for as long as they need no timer to have fired, and returns how many it took. `keys` has
  /// a guess for each, which may be null or wrong. Here alone the shard has not prepared the keys.
  virtual std::size_t take_fast_path(std::span<const Route> /*routes*/, std::span<StoredKey*> /*keys*/) {
    return 0;
  }

  /// Takes the elements of one bundle. A key is null if it was not in the table. The operator leaves each
  /// entry of `keys` as the key is afterwards, or null.
  virtual void take_bundle(std::span<const Route> bundle, std::span<StoredKey*> keys) = 0;

  /// Shows the key an element that is a `Broadcast`, and then `settle`s it.
  virtual void take_broadcast(StoredKey& /*key*/, std::uint32_t /*element*/) {}

  /// Completes whatever work the operator has put off for the elements so far.
  virtual void finish_elements() {}

  /// Whether the operator puts off all that it is given, timers and closings too, until `finish_elements`.
  /// The shard then takes all keys through a round together, and calls that at each moment and before any key
  /// may be evicted.
  [[nodiscard]] virtual bool works_in_batches() const { return false; }

  /// Fires the key's due timers, and then `settle`s it.
  virtual void fire_timers(StoredKey& key) = 0;

  /// Prefetches the state of two keys, which may be unused, that are about to have timers fired. `far` is in
  /// the cache, and `near` has been `far` before.
  virtual void prefetch_timers(StoredKey& /*far*/, StoredKey& /*near*/) const {}

  /// Sets the key's timers to those of its first windows, or erases the key if it has no state.
  virtual void settle(StoredKey& key) = 0;

  // The next members are for closing: too many timers are due to fire at once, so their windows fire one by
  // one, in the order of output.

  /// How many windows the timer of one key may stand for, or zero if the operator's timers never emit.
  [[nodiscard]] virtual std::size_t windows_per_timer() const = 0;

  /// Lists the key's windows that have a timer due. At the end of input it may leave out those that would
  /// emit nothing.
  virtual void list_due(StoredKey& key, ClosingQueue& queue) = 0;

  /// Fires one listed window, and may list more.
  virtual void close(const Closing& closing, ClosingQueue& queue) = 0;

  /// `take_out_due` finds the same windows as `list_due`, but takes them out of the key, each as bytes that
  /// `put_back` reads.
  using TakeWindow = std::function<void(const Window&, std::string_view bytes)>;
  virtual void take_out_due(StoredKey& key, const TakeWindow& take) = 0;
  virtual void* put_back(StoredKey& key, Decoder& in) = 0;

  // The remaining members are for checkpoints and spilling.

  /// Writes a key's state, which must take at least one byte.
  virtual void save(StoredKey& key, Encoder& body) = 0;
  virtual void load(StoredKey& key, Decoder& body) = 0;

  /// Leaves the key without state, for `settle` to erase.
  virtual void drop(StoredKey& key) = 0;

  /// About how much memory a key takes, beyond what grows with its record.
  [[nodiscard]] virtual std::size_t key_overhead() const = 0;
};

/// Adds a key from its record in a checkpoint, or in a spill, whose long logs are in `logs`.
inline StoredKey& load_key(ShardContext& shard, KeyedOperator& keys, const KeyRecord& record,
                           LogStore* logs = nullptr) {
  if (shard.keys.find(record.key) != nullptr) throw Error("a key is stored twice");
  StoredKey& key = shard.keys.add(record.key);
  key.logged = true;
  Decoder in{record.body};
  in.log_store = logs;
  keys.load(key, in);
  if (!in.at_end()) throw Error("a key has more bytes than were read: a Codec reads less than it wrote");
  keys.settle(key);
  return key;
}

using MakeOperator = std::function<std::unique_ptr<KeyedOperator>(ShardContext&)>;

}  // namespace tidemark::detail
