#include "state/spill.hpp"

#include <algorithm>

#include "tidemark/codec.hpp"

namespace tidemark::detail {
namespace {

/// What a key takes in memory cannot be known, as accumulators are the user's. This is on the high side for
/// the built-in ones: a slot, a window and its timers, and a few bytes for each that is stored.
double weight_of(double record_size) { return 256 + 4 * record_size; }

struct Entry {
  Wakes wakes;
  KeyRecord record;
};

Entry read_entry(std::string_view bytes) {
  Decoder in{bytes};
  return {{decode<Timestamp>(in), decode<Timestamp>(in)}, KeyRecord::read(in)};
}

}  // namespace

Spill::Spill(KeyHolder& keys, ChangeLog& log, Holds& holds, ScratchSpace space, std::size_t memory)
    : keys_(keys),
      log_(log),
      holds_(holds),
      space_(std::move(space)),
      records_(space_.within('r')),
      by_event_time_(space_.within('e')),
      by_clock_(space_.within('c')),
      memory_(memory) {}

void Spill::fetch(const KeyView& key) {
  if (keys_.find_key(key) == nullptr) bring_back(key.identity());
}

void Spill::fetch_due(const Wakes& now) {
  while (by_event_time_.first() < now.event_time) bring_back(std::string{by_event_time_.first_identity()});
  while (by_clock_.first() < now.clock) bring_back(std::string{by_clock_.first_identity()});
}

void Spill::bring_back(std::string_view identity) {
  std::string name = records_.key(identity);
  const std::optional<std::string> bytes = records_.store().get(name);
  if (!bytes) return;
  const auto [wakes, record] = read_entry(*bytes);
  {
    const Holds::Pause pause{holds_};
    StoredKey& key = keys_.load_key(record);
    key.logged = key.recent = true;
  }
  --spilled_;

  Changes changes;
  changes.erase(std::move(name));
  by_event_time_.remove(wakes.event_time, identity, changes);
  by_clock_.remove(wakes.clock, identity, changes);
  records_.store().write(changes);
  by_event_time_.settle();
  by_clock_.settle();
}

void Spill::trim(std::size_t work) {
  constexpr std::size_t most_changes = 8192;
  sample(work);
  const auto is_over = [this] {
    return static_cast<double>(keys_.key_count()) * weight_of(mean_size_) > static_cast<double>(memory_);
  };
  while (is_over()) {
    Changes changes;
    while (is_over() && changes.list.size() < most_changes) {
      StoredKey& key = keys_.next_key_in_turn();
      if (!std::exchange(key.recent, false)) evict(key, changes);
    }
    records_.store().write(changes);
    by_event_time_.settle();
    by_clock_.settle();
    keys_.sweep_timers();
  }
}

/// Keys grow, so they are weighed again and again, at a cost of about a byte for each element.
void Spill::sample(std::size_t work) {
  sampling_credit_ = std::min<std::int64_t>(sampling_credit_ + static_cast<std::int64_t>(work), 1 << 16);
  while (sampling_credit_ > 0 && keys_.key_count() > 0) {
    body_.clear();
    keys_.save_key(keys_.next_key_in_turn(), body_);
    note_size(body_.size());
    sampling_credit_ -= static_cast<std::int64_t>(256 + body_.size());
  }
}

void Spill::note_size(std::size_t size) {
  samples_ = std::min({samples_ + 1, keys_.key_count(), std::size_t{256}});
  mean_size_ += (static_cast<double>(size) - mean_size_) / static_cast<double>(samples_);
}

void Spill::evict(StoredKey& key, Changes& changes) {
  body_.clear();
  const Wakes wakes = keys_.save_key(key, body_);
  if (key.changed) log_.add(key, body_.bytes());

  entry_.clear();
  encode(wakes.event_time, entry_);
  encode(wakes.clock, entry_);
  KeyRecord{key.view(), body_.bytes()}.write(entry_);
  const std::string_view identity = key.view().identity();
  changes.put(records_.key(identity), std::string{entry_.bytes()});
  by_event_time_.add(wakes.event_time, identity, changes);
  by_clock_.add(wakes.clock, identity, changes);
  ++spilled_;

  // To the log it is not gone.
  key.logged = false;
  const Holds::Pause pause{holds_};
  keys_.drop_key(key);
}

void Spill::finish_each(const std::function<void(StoredKey&)>& finish) {
  while (keys_.key_count() > 0) finish(keys_.next_key_in_turn());
  records_.store().scan(records_.prefix(), end_of(records_.prefix()),
                        [&](std::string_view, std::string_view bytes) {
                          finish(keys_.load_key(read_entry(bytes).record));
                          keys_.sweep_timers();
                          return true;
                        });
  spilled_ = 0;
}

}  // namespace tidemark::detail
