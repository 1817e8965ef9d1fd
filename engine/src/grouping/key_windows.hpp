#pragma once

#include <any>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "grouping/grouping.hpp"
#include "grouping/window_store.hpp"
#include "tidemark/detail/revisable.hpp"
#include "time/arithmetic.hpp"

namespace tidemark::detail {

/// What the parts of a grouping's operator share: its strategy, the shard, and each key's windows.
class KeyWindows {
 public:
  KeyWindows(const Grouping& grouping, ShardContext& context)
      : strategy(grouping.strategy),
        aggregator(*grouping.aggregator),
        gaps(grouping.gaps),
        shard(context),
        store(aggregator),
        list_(context.keys.pool().add_part<WindowList>()),
        reader_(dynamic_cast<const RevisionReader*>(&aggregator)),
        revision_(reader_ != nullptr ? reader_->revision() : 0) {}

  [[nodiscard]] Revision revision() const { return revision_; }

  // These two load what the revision `from` has saved.

  void load(Revision from, void* accumulator, Decoder& in) const {
    from == revision_ ? aggregator.load(accumulator, in) : reader_->load_earlier(from, accumulator, in);
  }
  [[nodiscard]] std::any load_kept(Revision from, Decoder& in) const {
    return from == revision_ ? aggregator.load_kept(in) : reader_->load_earlier_kept(from, in);
  }

  [[nodiscard]] PoolPart<WindowList> lists() const { return list_; }
  [[nodiscard]] WindowList& of(StoredKey& key) const { return list_.of(key); }

  [[nodiscard]] bool is_past(const Window& window) const { return shard.watermark > window.last(); }
  [[nodiscard]] bool is_expired(const Window& window) const {
    // A window may reach beyond any watermark, but expires with the global one.
    return earlier(window.last(), end_of_global_window) < shard.horizon(strategy.lateness);
  }

  /// The event time of the window's next visit.
  [[nodiscard]] Timestamp next_timer(const WindowState& state) const {
    const Timestamp expiry = strategy.expiry(state.window);
    return state.armed ? earlier(state.window.last(), expiry) : expiry;
  }

  /// Queues an element for an accumulator. Elements are added many at a time, so call `finish_adding` before
  /// any accumulator is looked at.
  void add(void* accumulator, std::uint32_t element) {
    room().front() = {accumulator, element, static_cast<std::uint32_t>(shard.input->row(element))};
    note_added(1);
  }

  /// The free part of the queue, which is never empty, for a loop that fills it by itself.
  [[nodiscard]] std::span<Additions::Addition> room() { return std::span{additions_}.subspan(unfinished_); }

  void note_added(std::size_t count) {
    unfinished_ += count;
    if (unfinished_ == additions_.size()) finish_adding();
  }

  [[nodiscard]] std::size_t unfinished() const { return unfinished_; }

  void finish_adding() {
    if (unfinished_ == 0) return;
    Additions all{std::span{additions_}.first(std::exchange(unfinished_, 0)), shard.input->values(),
                  shard.input->times};
    try {
      aggregator.add(all);
    } catch (...) {
      const std::uint32_t element = additions_[all.done].element;
      shard.moment = shard.input->moments[element];
      shard.item = shard.input->items[element];
      throw;
    }
  }

  const WindowingStrategy& strategy;
  const Aggregator& aggregator;
  const Gaps gaps;
  ShardContext& shard;
  WindowStore store;

 private:
  PoolPart<WindowList> list_;
  const RevisionReader* reader_;
  Revision revision_;
  std::array<Additions::Addition, 128> additions_{};
  std::size_t unfinished_ = 0;
};

}  // namespace tidemark::detail
