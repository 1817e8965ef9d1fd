#include "operators/lookup_operator.hpp"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/serialization.hpp"

namespace tidemark::detail {
namespace {

/// Records that have waited leave by event time, and then in the order in which they came.
struct ReleaseOrder {
  Timestamp time;
  std::uint64_t number = 0;  ///< The record's number among all the elements of the stage's input.

  friend auto operator<=>(const ReleaseOrder&, const ReleaseOrder&) = default;

  /// A stage puts its output in order by window, so this makes a window that sorts as the record should.
  [[nodiscard]] Window as_window() const {
    return {min_time - max_duration + Duration{static_cast<std::int64_t>(number)}, time + tick};
  }
};

struct HeldRecord {
  std::string bytes;
  Stamp stamp;
  bool is_bundled = false;  ///< The record is in one bundle with the element before it.
};

/// What a record was given.
struct Answer {
  bool is_late = false;
  std::optional<std::string> row;
};

struct KeyLookups {
  /// Changes of the table add versions, and each is freed once the horizon has passed its end.
  RowVersions versions;

  /// The records that are ahead of the table, which wait until it is complete past their time.
  std::map<ReleaseOrder, HeldRecord> waiting;

  /// If records can be retracted, this keeps what each was given, until its retraction is given the same.
  std::multimap<std::string, Answer, std::less<>> given;
};

/// A record on its way out of a shard that spills, which needs its key no more.
struct Answered {
  ReleaseOrder order;
  HeldRecord record;
  std::optional<std::string> row;
};

void put_row(const std::optional<std::string_view>& row, Encoder& out) {
  out.put_byte(row ? 1 : 0);
  if (row) out.put_blob(*row);
}

std::optional<std::string> get_row(Decoder& in) {
  return in.get_byte() != 0 ? std::optional<std::string>{in.get_blob()} : std::nullopt;
}

void put_record(const ReleaseOrder& order, const HeldRecord& record, Encoder& out) {
  out.put_count(order.number);
  put_stamp(record.stamp, out);
  out.put_byte(record.is_bundled ? 1 : 0);
  out.put_blob(record.bytes);
}

std::pair<ReleaseOrder, HeldRecord> get_record(Decoder& in) {
  const std::uint64_t number = in.get_count();
  HeldRecord record{.stamp = get_stamp(in)};
  record.is_bundled = in.get_byte() != 0;
  record.bytes = in.get_blob();
  const ReleaseOrder order{record.stamp.time, number};
  return {order, std::move(record)};
}

/// The shard's `watermark` is how far the table is complete, and its `clock` is the stage's watermark. So a
/// key's event-time timer lets its records go, and its clock timer frees its rows.
class LookupOperator final : public KeyedOperator {
 public:
  LookupOperator(LookupRules rules, ShardContext& shard)
      : rules_(std::move(rules)), shard_(shard), state_of_(shard.keys.pool().add_object<KeyLookups>()) {
    shard.key_timers.use_clock();
  }

  void take_bundle(std::span<const Route> bundle, std::span<StoredKey*> keys) override {
    last_emitted_.reset();
    for (std::size_t i = 0; i < bundle.size(); ++i) {
      shard_.set_current_element(bundle[i]);
      StoredKey& key = shard_.key_for(bundle[i], keys[i]);
      take(key, bundle[i].element);
    }
    for (StoredKey* key : keys) {
      if (key->alive) settle(*key);
    }
  }

  void fire_timers(StoredKey& key) override {
    while (has_due(key)) release_bundle(key);
    forget(key);
    settle(key);
  }

  void settle(StoredKey& key) override {
    const auto& [versions, waiting, given] = state_of_.of(key);
    if (versions.empty() && waiting.empty() && given.empty()) return shard_.erase(key);
    DueTimes times;
    if (!waiting.empty()) times.event_time = waiting.begin()->first.time;
    if (versions.next_end() != Timestamp::max()) times.clock = versions.next_end() + rules_.lateness - tick;
    shard_.key_timers.set(key, times, shard_.now());
  }

  [[nodiscard]] std::size_t windows_per_timer() const override { return 1; }

  void list_due(StoredKey& key, ClosingQueue& queue) override {
    forget(key);
    has_due(key) ? list_next(key, queue) : settle(key);
  }

  void close(const Closing& closing, ClosingQueue& queue) override {
    StoredKey& key = *closing.key;
    if (closing.state == nullptr) {
      release_bundle(key);
      if (has_due(key)) list_next(key, queue);
      return;
    }
    last_emitted_.reset();
    for (const auto& [order, record, row] : std::exchange(answered_, {})) emit(key, order, record, row);
  }

  void take_out_due(StoredKey& key, const TakeWindow& take_window) override {
    forget(key);
    while (has_due(key)) {
      const Window window = state_of_.of(key).waiting.begin()->first.as_window();
      bytes_.clear();
      answer_bundle(key, [this](const ReleaseOrder& order, const HeldRecord& record, const auto& row) {
        bytes_.put_byte(1);
        put_record(order, record, bytes_);
        put_row(row, bytes_);
      });
      bytes_.put_byte(0);
      take_window(window, bytes_.bytes());
    }
  }

  void* put_back(StoredKey& /*key*/, Decoder& in) override {
    while (in.get_byte() != 0) {
      auto [order, record] = get_record(in);
      answered_.push_back({order, std::move(record), get_row(in)});
    }
    return &answered_;
  }

  void save(StoredKey& key, Encoder& body) override {
    const auto& [versions, waiting, given] = state_of_.of(key);
    versions.save(body);
    body.put_count(waiting.size());
    for (const auto& [order, record] : waiting) put_record(order, record, body);
    body.put_count(given.size());
    for (const auto& [record, answer] : given) {
      body.put_blob(record);
      body.put_byte(answer.is_late ? 1 : 0);
      put_row(answer.row, body);
    }
  }

  void load(StoredKey& key, Decoder& body) override {
    auto& [versions, waiting, given] = state_of_.of(key);
    versions.load(body);
    for (std::uint64_t left = body.get_count(); left > 0; --left)
      waiting.insert(waiting.end(), get_record(body));
    for (std::uint64_t left = body.get_count(); left > 0; --left) {
      const std::string_view record = body.get_blob();
      given.emplace_hint(given.end(), record, Answer{body.get_byte() != 0, get_row(body)});
    }
  }

  void drop(StoredKey& key) override { state_of_.of(key) = {}; }

  [[nodiscard]] std::size_t key_overhead() const override {
    constexpr std::size_t nodes_and_timers = 160;
    return nodes_and_timers + shard_.keys.pool().stride();
  }

 private:
  using FoundRow = std::optional<std::string_view>;

  [[nodiscard]] Timestamp horizon() const { return shard_.progress.horizon(shard_.clock, rules_.lateness); }

  /// Frees a key's old rows, except in a flush. There the shard has the real clock, and all its state is
  /// about to go.
  void forget(StoredKey& key) {
    if (shard_.watermark != max_time) state_of_.of(key).versions.forget_before(horizon());
  }

  void take(StoredKey& key, std::uint32_t element) {
    const Batch& input = *shard_.input;
    const Stamp stamp = input.stamp(element);
    auto& [versions, waiting, given] = state_of_.of(key);
    bytes_.clear();
    const bool is_change = rules_.codec.encode(input.values(), input.row(element), bytes_);
    forget(key);
    if (is_change) {
      stamp.retraction ? versions.retract(stamp.time, bytes_.bytes(), rules_.table)
                       : versions.add(stamp.time, bytes_.bytes(), rules_.table, horizon());
      forget(key);
      return;
    }

    const ReleaseOrder order{stamp.time, shard_.timeline.elements_before + element};
    HeldRecord record{std::string(bytes_.bytes()), stamp, input.bundled[element] > 0};
    if (stamp.time >= shard_.watermark) {
      waiting.emplace(order, std::move(record));
      return;
    }
    const auto pass_on = [&](const FoundRow& row) {
      Emission& emission = emit(key, order, record, row);
      // The elements of a bundle keep their order, whatever their times.
      emission.fired = ReleaseOrder{end_of_global_window, order.number}.as_window();
      emission.item = shard_.item;
    };
    if (answer(key, record, pass_on)) return;
    // The retraction of a late record has nothing to withdraw.
    const Refusal why = stamp.retraction ? Refusal::filtered : Refusal::late;
    shard_.output->refused.push_back({element, why, shard_.clock});
  }

  /// Calls `give` with the record's row, unless that cannot be known. Returns whether it did.
  bool answer(StoredKey& key, const HeldRecord& record, const auto& give) {
    auto& [versions, waiting, given] = state_of_.of(key);
    const auto original = record.stamp.retraction ? given.lower_bound(record.bytes) : given.end();
    if (original != given.end() && original->first == record.bytes) {
      const Answer earlier = std::move(given.extract(original).mapped());
      if (!earlier.is_late) give(earlier.row);
      return !earlier.is_late;
    }
    const Timestamp time = record.stamp.time;
    const bool is_known = shard_.watermark == max_time || versions.knows(time, rules_.table, horizon());
    const FoundRow row = is_known ? versions.at(time) : std::nullopt;
    if (rules_.records_retract && !record.stamp.retraction)
      given.emplace(record.bytes, Answer{!is_known, std::optional<std::string>{row}});
    if (is_known) give(row);
    return is_known;
  }

  [[nodiscard]] bool has_due(StoredKey& key) const {
    const auto& waiting = state_of_.of(key).waiting;
    return !waiting.empty() && waiting.begin()->first.time < shard_.watermark;
  }

  void list_next(StoredKey& key, ClosingQueue& queue) const {
    queue.add(state_of_.of(key).waiting.begin()->first.as_window(), key, nullptr);
  }

  /// Takes out the first record that waits, with those of its time that follow it in its bundle.
  void answer_bundle(StoredKey& key, const auto& give) {
    auto& waiting = state_of_.of(key).waiting;
    for (bool goes_on = true; goes_on;) {
      const auto first = waiting.extract(waiting.begin());
      answer(key, first.mapped(), [&](const FoundRow& row) { give(first.key(), first.mapped(), row); });
      const ReleaseOrder next{first.key().time, first.key().number + 1};
      goes_on = !waiting.empty() && waiting.begin()->first == next && waiting.begin()->second.is_bundled;
    }
  }

  void release_bundle(StoredKey& key) {
    last_emitted_.reset();
    answer_bundle(key, [&](const ReleaseOrder& order, const HeldRecord& record, const FoundRow& row) {
      emit(key, order, record, row);
    });
  }

  /// Neighbours of one key stay in one bundle, such as the two halves of an update.
  Emission& emit(const StoredKey& key, const ReleaseOrder& order, const HeldRecord& record,
                 const FoundRow& row) {
    rules_.codec.emit(record.bytes, row, *shard_.output->values);
    Emission& emission = shard_.emitted(record.stamp, key);
    emission.fired = order.as_window();
    emission.starts_bundle = !record.is_bundled || last_emitted_ != std::pair{&key, order.number - 1};
    last_emitted_ = {&key, order.number};
    return emission;
  }

  LookupRules rules_;
  ShardContext& shard_;
  PoolPart<KeyLookups> state_of_;

  std::optional<std::pair<const StoredKey*, std::uint64_t>> last_emitted_;
  std::vector<Answered> answered_;  ///< The one bundle that has been put back.
  Encoder bytes_;
};

}  // namespace

std::unique_ptr<KeyedOperator> make_lookup_operator(LookupRules rules, ShardContext& shard) {
  return std::make_unique<LookupOperator>(std::move(rules), shard);
}

}  // namespace tidemark::detail
