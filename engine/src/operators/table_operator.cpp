// Turns a log of changes into rows and retractions. Each key keeps its latest row, so that a change need not
// say what it replaces.
//
// A connector that restarts delivers some changes again, from an earlier point on. To apply those again would
// end in the right table, but by way of rows that are long gone. So each key also keeps the position of its
// last change, and passes over what precedes that. A removed key is remembered for a while, for that reason
// and so that its times never fall. A key that is new, or has been forgotten, starts at its row's own time.

#include "operators/table_operator.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "base/serialization.hpp"

namespace tidemark::detail {
namespace {

/// How far the watermark passes a removal before its key is forgotten.
constexpr Duration removal_memory = std::chrono::hours{1};

/// Whether `a` is earlier in the log. The times must bear the offsets out, since offsets start anew when a
/// database is replaced.
bool precedes(const LogPosition& a, const LogPosition& b) {
  return !a.offset.empty() && a.offset < b.offset && a.time <= b.time;
}

/// Transactions that overlap can commit in another order than they wrote, so within one instant nothing is
/// taken for a repeat. A truncation has its table to itself, and needs no such care.
bool is_repeat(const LogPosition& change, const LogPosition& last) {
  return precedes(change, last) && change.time < last.time && !last.of_snapshot;
}

/// What the table keeps for one key. Checkpoints store it.
struct TableEntry {
  std::optional<std::string> row;
  Timestamp time = min_time;  ///< The time of the key's last emission.
  LogPosition position;

  /// The key's last change was a repeated removal. The tombstone that may follow it has no position.
  bool repeats_removal = false;

  /// The key's last row had the time of a database's log, so the next will be dated after the removal.
  bool is_dated_by_log = false;
};
BOOST_DESCRIBE_STRUCT(TableEntry, (), (row, time, position, repeats_removal, is_dated_by_log))

class TableOperator final : public KeyedOperator {
 public:
  TableOperator(const ChangeAccess& access, bool is_sorted_by_time, ShardContext& shard)
      : access_(access),
        is_sorted_by_time_(is_sorted_by_time),
        shard_(shard),
        entries_(shard.keys.pool().add_object<TableEntry>()) {}

  void take_bundle(std::span<const Route> bundle, std::span<StoredKey*> keys) override {
    for (std::size_t i = 0; i < bundle.size(); ++i) {
      const std::uint32_t element = bundle[i].element;
      shard_.set_current_element(bundle[i]);
      const Header change = header_of(element);
      if (change.kind == ChangeKind::truncate) continue;
      if (!apply(change, element, shard_.key_for(bundle[i], keys[i])))
        shard_.refuse(element, Refusal::filtered);
    }
    for (StoredKey* key : keys) {
      if (key != nullptr && key->alive) settle(*key);
    }
  }

  /// A truncation comes in one split, so rows that are newer may have come before it in others.
  void take_broadcast(StoredKey& key, std::uint32_t element) override {
    const Header change = header_of(element);
    const TableEntry& entry = entries_.of(key);
    if (!entry.row || precedes(*change.position, entry.position)) return;
    remove(key, time_of(change, element, entry));
    settle(key);
  }

  void fire_timers(StoredKey& key) override {
    if (forgotten_at(entries_.of(key)) < shard_.watermark) drop(key);
    settle(key);
  }

  void settle(StoredKey& key) override {
    const TableEntry& entry = entries_.of(key);
    if (!entry.row && entry.time == min_time) return shard_.erase(key);
    shard_.key_timers.set(key, {forgotten_at(entry), Timestamp::max()}, shard_.now());
  }

  // A table's timers emit nothing, so it has nothing to close.
  [[nodiscard]] std::size_t windows_per_timer() const override { return 0; }
  void list_due(StoredKey& /*key*/, ClosingQueue& /*queue*/) override { unreachable(); }
  void close(const Closing& /*closing*/, ClosingQueue& /*queue*/) override { unreachable(); }
  void take_out_due(StoredKey& /*key*/, const TakeWindow& /*take*/) override { unreachable(); }
  void* put_back(StoredKey& /*key*/, Decoder& /*in*/) override { unreachable(); }

  void save(StoredKey& key, Encoder& body) override { encode(entries_.of(key), body); }
  void load(StoredKey& key, Decoder& body) override { entries_.of(key) = decode<TableEntry>(body); }
  void drop(StoredKey& key) override { entries_.of(key) = {}; }

  [[nodiscard]] std::size_t key_overhead() const override {
    constexpr std::size_t slots_and_timers = 64;
    return slots_and_timers + shard_.keys.pool().stride();
  }

 private:
  using Header = ChangeAccess::Header;

  [[noreturn]] static void unreachable() { throw std::logic_error("a table has no windows to close"); }

  [[nodiscard]] Header header_of(std::uint32_t element) const {
    return access_.header(shard_.input->values(), shard_.input->row(element));
  }

  /// When a removed key is forgotten. Where a later step sorts by time that may be never, since a row that
  /// came back with an old time would overtake its own removal.
  [[nodiscard]] Timestamp forgotten_at(const TableEntry& entry) const {
    const bool stays = entry.row || (is_sorted_by_time_ && !entry.is_dated_by_log);
    return stays ? Timestamp::max() : entry.time + removal_memory;
  }

  /// Applies a change, and returns whether the row has changed.
  bool apply(const Header& change, std::uint32_t element, StoredKey& key) {
    TableEntry& entry = entries_.of(key);
    const bool removes = change.kind == ChangeKind::remove;
    const bool follows_repeat = std::exchange(entry.repeats_removal, false);
    if (removes && follows_repeat && change.position->offset.empty()) return false;
    if (is_repeat(*change.position, entry.position) || is_truncated(*change.position)) {
      entry.repeats_removal = removes;
      return false;
    }
    if (removes && !entry.row) return false;
    entry.position = *change.position;
    const Timestamp time = time_of(change, element, entry);
    if (removes) {
      remove(key, time);
      return true;
    }
    entry.is_dated_by_log = change.time == change.position->time && !change.position->offset.empty();
    return upsert(key, element, time);
  }

  /// Whether the change is from before the last truncation, and has only come later.
  [[nodiscard]] bool is_truncated(const LogPosition& position) const {
    return !shard_.broadcast.empty() && precedes(position, from_bytes<LogPosition>(shard_.broadcast));
  }

  [[nodiscard]] Timestamp time_of(const Header& change, std::uint32_t element,
                                  const TableEntry& entry) const {
    return std::clamp(std::max(change.time.value_or(shard_.input->times[element]), entry.time), min_time,
                      end_of_global_window);
  }

  bool upsert(StoredKey& key, std::uint32_t element, Timestamp time) {
    TableEntry& entry = entries_.of(key);
    row_.clear();
    access_.encode_row(shard_.input->values(), shard_.input->row(element), entry.row, row_);
    if (entry.row == row_.bytes()) return false;
    if (entry.row) emit(key, *entry.row, {.time = time, .retraction = true});
    emit(key, row_.bytes(), {.time = time}).starts_bundle = !entry.row.has_value();
    entry.row = row_.bytes();
    entry.time = time;
    return true;
  }

  void remove(StoredKey& key, Timestamp time) {
    TableEntry& entry = entries_.of(key);
    if (const auto row = std::exchange(entry.row, std::nullopt))
      emit(key, *row, {.time = time, .retraction = true});
    entry.time = time;
    if (forgotten_at(entry) < shard_.watermark) drop(key);
  }

  Emission& emit(const StoredKey& key, std::string_view row, const Stamp& stamp) {
    access_.decode_row(row, *shard_.output->values);
    Emission& emission = shard_.emitted(stamp, key);
    emission.item = shard_.item;
    return emission;
  }

  const ChangeAccess& access_;
  bool is_sorted_by_time_;
  ShardContext& shard_;
  PoolPart<TableEntry> entries_;
  Encoder row_;
};

}  // namespace

std::unique_ptr<KeyedOperator> make_table_operator(const ChangeAccess& access, bool is_sorted_by_time,
                                                   ShardContext& shard) {
  return std::make_unique<TableOperator>(access, is_sorted_by_time, shard);
}

void find_truncations(const ChangeAccess& access, const Batch& changes, std::vector<Broadcast>& found) {
  for (std::uint32_t element = 0; element < changes.size(); ++element) {
    const ChangeAccess::Header change = access.header(changes.values(), changes.row(element));
    if (change.kind == ChangeKind::truncate) found.push_back({element, to_bytes(*change.position)});
  }
}

}  // namespace tidemark::detail
