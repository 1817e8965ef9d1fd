#include "state/closer.hpp"

#include <algorithm>

#include "base/serialization.hpp"

namespace tidemark::detail {
namespace {

constexpr std::size_t closings_between_trims = 256;

}  // namespace

Closer::Closer(ShardContext& shard, KeyedOperator& keys, Spill* spill)
    : shard_(shard), operator_(keys), spill_(spill) {
  if (spill != nullptr && !spill->empty()) {
    sort_on_disk();
    return;
  }
  const auto list = [this](StoredKey& key) {
    shard_.log.note_change(key);
    operator_.list_due(key, queue_);
  };
  if (is_end_of_input()) {
    shard_.keys.pool().for_each(list);
  } else {
    for (const Timer& timer : due_keys()) list(*static_cast<StoredKey*>(timer.owner));
  }
  queue_.start();
}

/// Lists each key that has a timer due, once.
std::vector<Timer> Closer::due_keys() {
  std::vector<Timer> due;
  shard_.key_timers.take_due(shard_.now(), due);
  std::ranges::sort(due, {}, &Timer::owner);
  due.erase(std::ranges::unique(due, {}, &Timer::owner).begin(), due.end());
  std::erase_if(due, [this](const Timer& timer) {
    auto& key = *static_cast<StoredKey*>(timer.owner);
    return !key.alive || !shard_.key_timers.of(key).is_due(shard_.now());
  });
  return due;
}

void Closer::sort_on_disk() {
  sorter_.emplace(spill_->space(), spill_->sorting_memory());
  if (is_end_of_input()) {
    shard_.keys.pool().for_each([this](StoredKey& key) { take_apart(key); });
  } else {
    for (const Timer& timer : due_keys()) take_apart(*static_cast<StoredKey*>(timer.owner));
  }
  while (StoredKey* key = is_end_of_input() ? spill_->fetch_any() : spill_->fetch_due(shard_.now())) {
    take_apart(*key);
    if (++untrimmed_ == closings_between_trims) spill_->trim(std::exchange(untrimmed_, 0));
  }
  queue_.start();
  load_next();
}

void Closer::take_apart(StoredKey& key) {
  shard_.log.note_change(key);
  const KeyView view = key.view();
  const HoldLog::Pause pause{shard_.holds};
  operator_.take_out_due(key, [&](const Window& window, std::string_view bytes) {
    order_.clear();
    encode(window.end, order_);
    encode(window.start, order_);
    order_.put_bytes(view.bytes());
    payload_.clear();
    put_window(window, payload_);
    KeyRecord{view, bytes}.write(payload_);
    sorter_->add(order_.bytes(), payload_.bytes());
  });
  if (is_end_of_input()) operator_.drop(key);
  operator_.settle(key);
}

void Closer::load_next() {
  const std::optional<ExternalSorter::Item> item = sorter_ ? sorter_->take() : std::nullopt;
  if (!item) return;
  Decoder outer{item->payload};
  const Window window = get_window(outer);
  const KeyRecord record = KeyRecord::read(outer);
  if (!spill_->empty() && shard_.keys.find(record.key) == nullptr) spill_->fetch(record.key);
  StoredKey& key = shard_.find_or_add(record.key);
  const HoldLog::Pause pause{shard_.holds};
  Decoder in{record.body};
  queue_.add(window, key, operator_.put_back(key, in));
}

void Closer::close_next() {
  const Closing closing = *queue_.front();
  queue_.pop();
  if (const Closing* soon = queue_.upcoming(8)) {
    prefetch_object(soon->state, 64);
    prefetch_line(soon->key);
  }
  operator_.close(closing, queue_);
  // The shard is thrown away whole after the end of input, so what is in memory then is not worth freeing.
  if (is_end_of_input() && !sorter_) return;
  if (!puts_off_) {
    if (is_end_of_input()) operator_.drop(*closing.key);
    operator_.settle(*closing.key);
    shard_.holds.apply();
  }
  if (!sorter_) return;
  if (++untrimmed_ == closings_between_trims) {
    if (puts_off_) finish();
    spill_->trim(std::exchange(untrimmed_, 0));
  }
  load_next();
}

void Closer::finish() {
  operator_.finish_elements();
  shard_.holds.apply();
}

}  // namespace tidemark::detail
