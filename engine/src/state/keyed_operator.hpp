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
  std::string note;  ///< What is to be remembered of it: see `ShardContext::broadcast`.
};

/// What a shard does for each of its keys, as if that were alone: a grouping, or a stateful step. It keeps a
/// key's state in parts that follow the key, and erases a key that has none.
///
/// The shard brings a key up to the context's moment before it hands it over, and notes it as changed.
class KeyedOperator {
 public:
  virtual ~KeyedOperator() = default;

  /// A hint that these keys, of which any may be null, are about to have elements.
  virtual void prefetch_elements(std::span<StoredKey* const> /*keys*/) const {}

  /// Takes a run of elements for as long as they need no timer to have fired, and returns how many. `keys`
  /// has a guess for each, which may be null or wrong. This is the exception to all that is said above.
  virtual std::size_t take_usual(std::span<const Route> /*routes*/, std::span<StoredKey*> /*keys*/) {
    return 0;
  }

  /// A key is null if it was not there. The operator leaves each as it is afterwards, or null.
  virtual void take_bundle(std::span<const Route> bundle, std::span<StoredKey*> keys) = 0;

  /// Shows the key an element that is a `Broadcast`, and then `settle`s it.
  virtual void take_broadcast(StoredKey& /*key*/, std::uint32_t /*element*/) {}

  /// Completes whatever it has put off of the elements so far.
  virtual void finish_elements() {}

  /// Whether it puts off all that it is given, timers and closings too, until `finish_elements`. The shard
  /// then takes all keys through a round together, and calls that at each moment and before any key may be
  /// evicted.
  [[nodiscard]] virtual bool works_in_batches() const { return false; }

  /// Fires the key's due timers, and then `settle`s it.
  virtual void fire_timers(StoredKey& key) = 0;

  /// A hint that two keys, which may be spare, are about to have timers fired. `far` is in the cache, and
  /// `near` has been `far` before.
  virtual void prefetch_timers(StoredKey& /*far*/, StoredKey& /*near*/) const {}

  /// Sets the key's alarms for its first timers, or erases it.
  virtual void settle(StoredKey& key) = 0;

  // Closing: too many timers are due to fire at once, so their windows fire one by one, in the order of
  // output.

  /// How many windows the alarm of one key may stand for. Zero if its timers never emit.
  [[nodiscard]] virtual std::size_t windows_per_alarm() const = 0;

  /// Lists the key's windows that have a timer due. At the end of input it may leave out those that are
  /// silent.
  virtual void list_due(StoredKey& key, ClosingQueue& queue) = 0;

  /// Fires one of them. It may list more.
  virtual void close(const Closing& closing, ClosingQueue& queue) = 0;

  /// As `list_due`, but takes the windows out of the key, each as bytes that `put_back` reads.
  using TakeWindow = std::function<void(const Window&, std::string_view bytes)>;
  virtual void take_out_due(StoredKey& key, const TakeWindow& take) = 0;
  virtual void* put_back(StoredKey& key, Decoder& in) = 0;

  // Checkpoints and spilling.

  /// Writes at least one byte.
  virtual void save(StoredKey& key, Encoder& body) = 0;
  virtual void load(StoredKey& key, Decoder& body) = 0;

  /// Leaves the key without state, for `settle` to erase.
  virtual void drop(StoredKey& key) = 0;

  /// About how much memory a key takes, beyond what grows with its record.
  [[nodiscard]] virtual std::size_t key_overhead() const = 0;
};

/// Adds a key as a checkpoint has it, or a spill with its `logs`.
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
