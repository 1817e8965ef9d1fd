#include "state/shard.hpp"

#include <algorithm>
#include <tuple>

#include "time/prefetch.hpp"

namespace tidemark::detail {
namespace {

constexpr std::size_t keys_between_trims = 256;

}  // namespace

Shard::Shard(const MakeOperator& make_operator, bool holds_output)
    : context_(holds_output), operator_(make_operator(context_)) {}

void Shard::run(const Work& work, ShardOutput& output) {
  closer_.reset();
  context_.timeline = work.timeline;
  context_.input = &work.input;
  context_.routes = work.routes;
  context_.output = &output;
  timers_begin_ = work.timers_begin;
  timers_end_ = work.timers_end;
  works_in_batches() ? run_moment_by_moment() : run_key_by_key(work);
  context_.holds.report(output.hold_changes);
  spill_ ? spill_->trim(work.routes.list.size()) : context_.alarms.sweep();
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

/// At each moment when any timer is due, those of all keys fire.
void Shard::fire_together(Moment from, Moment limit) {
  const Timeline& timeline = context_.timeline;
  const auto fire = [this](StoredKey& key) {
    context_.log.note_change(key);
    operator_->fire_timers(key);
  };
  while (from < limit) {
    from = timeline.first_due(first_wakes(), from, limit);
    if (from >= limit) return;
    enter_timers(from, timeline.watermark_for_timers(from), timeline.clock(from));
    context_.alarms.take_due(context_.now(), due_);
    for (const Timer& timer : due_) {
      auto& key = *static_cast<StoredKey*>(timer.owner);
      if (key.alive && context_.alarms.of(key).is_due(context_.now())) fire(key);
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

/// Keys go through a round one by one, so another's timers may fail at an earlier moment than the one in
/// hand.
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

/// All keys come into memory for it, since one that left again could not be told from those still to come.
void Shard::take_broadcast(const Broadcast& broadcast) {
  const Batch& input = *context_.input;
  const Moment moment = input.moments[broadcast.element];
  if (!overdue_.empty() && overdue_at_ < moment) fire_overdue(moment);
  while (has_spilled()) spill_->fetch_any();
  context_.keys.pool().for_each([&](StoredKey& key) {
    if (bring_up_to(moment, key) == nullptr) return;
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
    const std::size_t end = look_ahead(next);
    while (next < end) {
      if (are_plain && overdue_.empty())
        next += operator_->take_usual(routes.subspan(next, end - next), std::span{keys_}.subspan(next));
      if (next < end) next = take_bundle(next);
    }
  }
}

/// Guesses the keys of as many elements as the first-level cache has room for, and starts to load their
/// state. Each loop is so short that many of its misses are under way at once. Returns the end of those
/// elements.
std::size_t Shard::look_ahead(std::size_t first) {
  constexpr std::size_t most = 128;
  const std::span<StoredKey*> keys = std::span{keys_}.subspan(first, std::min(most, keys_.size() - first));
  context_.keys.guess(context_.routes.list.subspan(first, keys.size()), keys);
  for (const StoredKey* key : keys) prefetch_line(key);
  operator_->prefetch_elements(keys);
  return first + keys.size();
}

/// Returns the end of the bundle.
std::size_t Shard::take_bundle(std::size_t first) {
  const Batch& input = *context_.input;
  const std::span<const Route> routes = context_.routes.list;
  const Moment moment = input.moments[routes[first].element];
  const std::uint32_t bundle = input.bundle(routes[first].element);
  std::size_t end = first + 1;
  while (!input.bundled.empty() && end < routes.size() && input.bundle(routes[end].element) == bundle) ++end;

  if (!overdue_.empty() && overdue_at_ < moment) fire_overdue(moment);
  for (std::size_t i = first; i < end; ++i) keys_[i] = bring_up_to(moment, routes[i], keys_[i]);
  enter_input(moment, bundle);
  const std::span<StoredKey*> keys = std::span{keys_}.subspan(first, end - first);
  operator_->take_bundle(routes.subspan(first, end - first), keys);

  for (StoredKey* key : keys) {
    if (key == nullptr || !key->alive || !context_.alarms.of(*key).is_due(context_.now())) continue;
    key->overdue = true;
    overdue_.push_back(key);
    overdue_at_ = moment;
  }
  return end;
}

/// Returns the route's key, or null if it is not there once its timers have fired.
StoredKey* Shard::bring_up_to(Moment moment, const Route& route, StoredKey* guess) {
  const Routes& routes = context_.routes;
  StoredKey* key =
      guess != nullptr && routes.is_for(route, *guess) ? guess : context_.keys.find(routes, route);
  if (key == nullptr && has_spilled()) key = spill_->fetch(routes.key_of(route));
  return key == nullptr ? nullptr : bring_up_to(moment, *key);
}

StoredKey* Shard::bring_up_to(Moment moment, StoredKey& key) {
  context_.log.note_change(key);
  // An earlier element of the same moment has already brought an overdue key this far.
  if (context_.alarms.of(key).is_due(context_.timeline.reached_before(moment)) && !key.overdue)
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
  const Wakes now = context_.timeline.reached_before(limit);
  if (context_.alarms.first().is_due(now)) context_.alarms.take_due(now, due_);
  fire_due_keys(limit);

  for (std::size_t fetched = 1; has_spilled(); ++fetched) {
    StoredKey* const key = spill_->fetch_due(now);
    if (key == nullptr) break;
    fire_timers_of(*key, timers_begin_, limit);
    if (fetched % keys_between_trims == 0) spill_->trim(keys_between_trims);
  }
}

/// While one key's timers fire, what those after it will need is on its way into the cache.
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
    const Wakes wakes = context_.alarms.of(key);
    // A stale timer says nothing of an alarm that is earlier.
    const bool is_found = wakes.event_time >= due_times_.back();
    const Moment from =
        std::max(timers_begin_, {is_found ? due_steps_[due_times_.size() - 1] : 0, Phase::clock});
    fire_timers_of(key, timeline.clock_passes(wakes.clock, timers_begin_, from), limit);
  }
}

void Shard::fire_timers_of(StoredKey& key, Moment from, Moment limit) {
  const Timeline& timeline = context_.timeline;
  while (key.alive && from < limit) {
    from = timeline.first_due(context_.alarms.of(key), from, limit);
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
  if (operator_->windows_per_alarm() == 0) return;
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

Wakes Shard::crowded_at(std::size_t count) {
  const std::size_t windows = operator_->windows_per_alarm();
  if (windows == 0) return {};
  count = count / windows + 1;
  return earliest(context_.alarms.crowded_at(count), has_spilled() ? spill_->crowded_at(count) : Wakes{});
}

Wakes Shard::first_wakes() const {
  return spill_ ? earliest(context_.alarms.first(), spill_->first_wakes()) : context_.alarms.first();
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
