#include "state/shard.hpp"

#include <algorithm>
#include <tuple>

#include "tidemark/detail/prefetch.hpp"

// A shard takes its share of a round: the elements of the keys that it owns, and those keys' timers.
//
// Its results are those of a watermark that moves after every record, yet it looks at no timer between
// records. That works because keys are independent, so each can go through the round by itself. A key's
// timers fire when one of its elements needs them to have fired, or else at the round's end. Each timer is
// given the moment at which it came due, which a search of the round's watermarks finds, and the stage then
// sorts all output by moment.
//
// Say the keys A and B each have a window that ends at 10, the watermark passes 10 in step 3, and step 7 has
// a late element for A.
//
// 1. At that element, the shard sees that A's timer is due. It fires A's window with the moment of step 3.
// 2. It adds the element, and the late pane gets the moment of step 7.
// 3. At the round's end it takes B from the timer wheel, and fires its window with the moment of step 3.
//
// Sorted by moment, the output is A on time, B on time, A late.
//
// What happens to a key is the business of a `KeyedOperator`. One that works in batches cannot take keys one
// by one, so the shard takes it through the round moment by moment.

namespace tidemark::detail {
namespace {

constexpr std::size_t keys_between_trims = 256;

}  // namespace

Shard::Shard(const MakeOperator& make_operator, bool holds_output)
    : context_(holds_output), operator_(make_operator(context_)) {}

void Shard::run(const Work& work, ShardOutput& output) {
  closer_.reset();
  context_.timeline = work.timeline;
  // Each look at the clocks would wait for the core that wrote them. If nothing depends on them, the
  // watermarks stand in, since those are in the cache anyway.
  if (!context_.key_timers.uses_clock()) context_.timeline.clocks = work.timeline.watermarks;
  context_.input = &work.input;
  context_.routes = work.routes;
  context_.output = &output;
  timers_begin_ = work.timers_begin;
  timers_end_ = work.timers_end;
  works_in_batches() ? run_moment_by_moment() : run_key_by_key(work);
  context_.holds.report(output.hold_changes);
  spill_ ? spill_->trim(work.routes.list.size()) : context_.key_timers.sweep();
}

void Shard::run_key_by_key(const Work& work) try {
  take_input(work);
  fire_all_before(timers_end_);
} catch (...) {
  throw_earliest_failure();
}

void Shard::run_moment_by_moment() {
  const Batch& input = *context_.input;
  const std::span<const Route> routes = context_.routes.list;
  Moment from = timers_begin_;
  for (std::size_t next = 0; next < routes.size();) {
    const Moment moment = input.moments[routes[next].element];
    fire_together(from, std::min(moment, timers_end_));
    from = std::max(from, moment);
    for (; next < routes.size() && input.moments[routes[next].element] == moment; ++next) {
      const Route& route = routes[next];
      StoredKey* key = context_.keys.find(context_.routes, route);
      if (key == nullptr && has_spilled()) key = spill_->fetch(context_.routes.key_of(route));
      if (key != nullptr) context_.log.note_change(*key);
      enter_input(moment, input.bundle(route.element));
      operator_->take_bundle({&route, 1}, {&key, 1});
    }
    operator_->finish_elements();
  }
  fire_together(from, timers_end_);
}

/// Fires timers moment by moment: at each moment when any timer is due, the due timers of all keys fire.
void Shard::fire_together(Moment from, Moment limit) {
  const Timeline& timeline = context_.timeline;
  const auto fire = [this](StoredKey& key) {
    context_.log.note_change(key);
    operator_->fire_timers(key);
  };
  while (from < limit) {
    from = timeline.first_due(earliest_due(), from, limit);
    if (from >= limit) return;
    enter_timers(from, timeline.watermark_for_timers(from), timeline.clock(from));
    context_.key_timers.take_due(context_.now(), due_);
    for (const Timer& timer : due_) {
      auto& key = *static_cast<StoredKey*>(timer.owner);
      if (key.alive && context_.key_timers.of(key).is_due(context_.now())) fire(key);
    }
    due_.clear();
    for (std::size_t fetched = 1; has_spilled(); ++fetched) {
      StoredKey* const key = spill_->fetch_due(context_.now());
      if (key == nullptr) break;
      fire(*key);
      if (fetched % keys_between_trims != 0) continue;
      operator_->finish_elements();
      spill_->trim(keys_between_trims);
    }
    operator_->finish_elements();
    // Only elements could make more timers due in the record's phase, and those would be past the limit.
    from = from.phase() == Phase::watermark ? Moment{from.step() + 1, Phase::clock}
                                            : Moment{from.step(), Phase::watermark};
  }
}

/// Throws the failure with the earliest moment. Keys go through a round one by one, so another key's timers
/// may fail at an earlier moment than the failure in hand.
void Shard::throw_earliest_failure() {
  std::tuple failure{context_.moment, context_.item, std::current_exception()};
  for (bool is_new = true; is_new;) {
    try {
      fire_all_before(std::min(get<Moment>(failure), timers_end_));
      is_new = false;
    } catch (...) {
      const auto& [moment, item, error] = failure;
      is_new = std::pair{context_.moment, context_.item} < std::pair{moment, item};
      if (is_new) failure = {context_.moment, context_.item, std::current_exception()};
    }
  }
  context_.moment = get<Moment>(failure);
  context_.item = get<std::uint32_t>(failure);
  std::rethrow_exception(get<std::exception_ptr>(failure));
}

void Shard::take_input(const Work& work) {
  std::span<const Route> rest = work.routes.list;
  for (const Broadcast& broadcast : work.broadcasts) {
    const auto end = std::ranges::lower_bound(rest, broadcast.element, {}, &Route::element);
    context_.routes.list = {rest.begin(), end};
    take_elements();
    take_broadcast(broadcast);
    rest = {end, rest.end()};
  }
  context_.routes.list = rest;
  take_elements();
}

/// All keys come into memory for a broadcast, since a key that left again could not be told from those still
/// to come.
void Shard::take_broadcast(const Broadcast& broadcast) {
  const Batch& input = *context_.input;
  const Moment moment = input.moments[broadcast.element];
  if (!overdue_.empty() && overdue_at_ < moment) fire_overdue(moment);
  while (has_spilled()) spill_->fetch_any();
  context_.keys.pool().for_each([&](StoredKey& key) {
    if (advance_key(moment, key) == nullptr) return;
    enter_input(moment, input.bundle(broadcast.element));
    context_.item = input.items[broadcast.element];
    operator_->take_broadcast(key, broadcast.element);
  });
  context_.broadcast = broadcast.note;
}

void Shard::take_elements() {
  const std::span<const Route> routes = context_.routes.list;
  keys_.resize(routes.size());
  const bool are_plain = context_.input->bundled.empty() && context_.input->retractions.empty();
  for (std::size_t next = 0; next < routes.size();) {
    const std::size_t end = prefetch_keys(next);
    while (next < end) {
      if (are_plain && overdue_.empty())
        next += operator_->take_fast_path(routes.subspan(next, end - next), std::span{keys_}.subspan(next));
      if (next < end) next = take_bundle(next);
    }
  }
}

/// Guesses the keys of as many elements as the first-level cache has room for, and starts to load their
/// state. Each loop is so short that many of its misses are under way at once. Returns the end of those
/// elements.
std::size_t Shard::prefetch_keys(std::size_t first) {
  constexpr std::size_t most = 128;
  const std::span<StoredKey*> keys = std::span{keys_}.subspan(first, std::min(most, keys_.size() - first));
  context_.keys.guess(context_.routes.list.subspan(first, keys.size()), keys);
  for (const StoredKey* key : keys) prefetch_line(key);
  operator_->prefetch_elements(keys);
  return first + keys.size();
}

/// Takes the bundle that begins at route `first`, and returns the bundle's end.
std::size_t Shard::take_bundle(std::size_t first) {
  const Batch& input = *context_.input;
  const std::span<const Route> routes = context_.routes.list;
  const Moment moment = input.moments[routes[first].element];
  const std::uint32_t bundle = input.bundle(routes[first].element);
  std::size_t end = first + 1;
  while (!input.bundled.empty() && end < routes.size() && input.bundle(routes[end].element) == bundle) ++end;

  if (!overdue_.empty() && overdue_at_ < moment) fire_overdue(moment);
  for (std::size_t i = first; i < end; ++i) keys_[i] = advance_key(moment, routes[i], keys_[i]);
  enter_input(moment, bundle);
  const std::span<StoredKey*> keys = std::span{keys_}.subspan(first, end - first);
  operator_->take_bundle(routes.subspan(first, end - first), keys);

  for (StoredKey* key : keys) {
    if (key == nullptr || !key->alive || !context_.key_timers.of(*key).is_due(context_.now())) continue;
    key->overdue = true;
    overdue_.push_back(key);
    overdue_at_ = moment;
  }
  return end;
}

/// Fires the timers of the route's key up to `moment`. Returns the key, or null if it is not there
/// afterwards.
StoredKey* Shard::advance_key(Moment moment, const Route& route, StoredKey* guess) {
  const Routes& routes = context_.routes;
  StoredKey* key =
      guess != nullptr && routes.is_for(route, *guess) ? guess : context_.keys.find(routes, route);
  if (key == nullptr && has_spilled()) key = spill_->fetch(routes.key_of(route));
  return key == nullptr ? nullptr : advance_key(moment, *key);
}

StoredKey* Shard::advance_key(Moment moment, StoredKey& key) {
  context_.log.note_change(key);
  // An earlier element of the same moment has already brought an overdue key this far.
  if (context_.key_timers.of(key).is_due(context_.timeline.reached_before(moment)) && !key.overdue)
    fire_timers_of(key, timers_begin_, moment);
  return key.alive ? &key : nullptr;
}

void Shard::enter_input(Moment moment, std::uint32_t bundle) {
  context_.moment = moment;
  context_.cause = bundle;
  context_.watermark = context_.timeline.watermark_for_inputs(moment);
  context_.clock = context_.timeline.clock(moment);
}

void Shard::fire_overdue(Moment limit) {
  while (!overdue_.empty()) {
    StoredKey& key = *overdue_.back();
    overdue_.pop_back();
    key.overdue = false;
    fire_timers_of(key, overdue_at_, std::min(limit, timers_end_));
  }
}

void Shard::fire_all_before(Moment limit) {
  operator_->finish_elements();
  fire_overdue(limit);
  if (limit <= timers_begin_) return;
  const DueTimes now = context_.timeline.reached_before(limit);
  if (context_.key_timers.first().is_due(now)) context_.key_timers.take_due(now, due_);
  fire_due_keys(limit);

  for (std::size_t fetched = 1; has_spilled(); ++fetched) {
    StoredKey* const key = spill_->fetch_due(now);
    if (key == nullptr) break;
    fire_timers_of(*key, timers_begin_, limit);
    if (fetched % keys_between_trims == 0) spill_->trim(keys_between_trims);
  }
}

/// Fires the keys in `due_`. While one key's timers fire, what the next keys will need is on its way into the
/// cache.
void Shard::fire_due_keys(Moment limit) {
  const Timeline timeline = context_.timeline;
  due_times_.clear();
  for (const Timer& timer : due_) {
    if (due_times_.empty() || timer.time != due_times_.back()) due_times_.push_back(timer.time);
  }
  due_steps_.resize(due_times_.size());
  timeline.find_steps(due_times_, due_steps_);

  const auto key_at = [this](std::size_t distance) -> StoredKey& {
    return *static_cast<StoredKey*>(due_[due_.size() - 1 - std::min(distance, due_.size() - 1)].owner);
  };
  constexpr std::size_t stride = 6;
  for (std::size_t distance = 0; distance < std::min(3 * stride, due_.size()); ++distance)
    prefetch_line(&key_at(distance));
  while (!due_.empty()) {
    prefetch_object(&key_at(3 * stride), context_.keys.pool().stride());
    operator_->prefetch_timers(key_at(2 * stride), key_at(stride));
    StoredKey& key = key_at(0);
    if (due_.back().time != due_times_.back()) due_times_.pop_back();
    due_.pop_back();
    if (!key.alive) continue;
    const DueTimes times = context_.key_timers.of(key);
    // A stale entry of the wheel says nothing about a key whose timer is now earlier.
    const bool is_found = times.event_time >= due_times_.back();
    const Moment from =
        std::max(timers_begin_, {is_found ? due_steps_[due_times_.size() - 1] : 0, Phase::clock});
    fire_timers_of(key, timeline.clock_passes(times.clock, timers_begin_, from), limit);
  }
}

void Shard::fire_timers_of(StoredKey& key, Moment from, Moment limit) {
  const Timeline& timeline = context_.timeline;
  while (key.alive && from < limit) {
    from = timeline.first_due(context_.key_timers.of(key), from, limit);
    if (from >= limit) return;
    context_.log.note_change(key);
    enter_timers(from, timeline.watermark_for_timers(from), timeline.clock(from));
    operator_->fire_timers(key);
  }
}

void Shard::enter_timers(Moment moment, Timestamp watermark, Timestamp clock) {
  context_.moment = moment;
  context_.cause = caused_by_timer;
  context_.item = no_item;
  context_.watermark = watermark;
  context_.clock = clock;
}

void Shard::begin_closing(const Timeline& timeline, Moment moment, ShardOutput& output) {
  context_.output = &output;
  enter_timers(moment, timeline.watermark_for_timers(moment), timeline.clock(moment));
  closer_.emplace(context_, *operator_, spill_.get());
}

void Shard::begin_flush(Timestamp clock, Timestamp complete_before, ShardOutput& output) {
  context_.complete_before = complete_before;
  // A stage that has been flushed has no state, and its holds no longer count.
  context_.log.turn_off();
  context_.holds = HoldLog{false};
  if (operator_->windows_per_timer() == 0) return;
  context_.output = &output;
  enter_timers({0, Phase::watermark}, max_time, clock);
  closer_.emplace(context_, *operator_, spill_.get());
}

void Shard::close_next(ShardOutput& output) {
  context_.output = &output;
  if (closer_) closer_->close_next();
}

void Shard::finish_closing() {
  if (closer_) closer_->finish();
}

DueTimes Shard::storm_at(std::size_t count) {
  const std::size_t windows = operator_->windows_per_timer();
  if (windows == 0) return {};
  count = count / windows + 1;
  return earliest(context_.key_timers.storm_at(count), has_spilled() ? spill_->storm_at(count) : DueTimes{});
}

DueTimes Shard::earliest_due() const {
  return spill_ ? earliest(context_.key_timers.first(), spill_->earliest_due()) : context_.key_timers.first();
}

void Shard::log_changes() {
  context_.log.turn_on([this](StoredKey& key, Encoder& body) { operator_->save(key, body); });
}

void Shard::restore(const KeyRecord& record) {
  load_key(context_, *operator_, record);
  context_.holds.apply();
  if (spill_ && key_count() % 1024 == 0) spill_->trim(1024);
}

void Shard::save_keys(const std::function<void(const KeyRecord&)>& visit) {
  Encoder body;
  context_.keys.pool().for_each([&](StoredKey& key) {
    body.clear();
    operator_->save(key, body);
    visit({key.view(), body.bytes()});
  });
}

}  // namespace tidemark::detail
