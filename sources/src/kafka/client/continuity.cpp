#include "kafka/client/continuity.hpp"

#include <utility>

namespace tidemark::sources {

void FetchBreaks::expect_fetches_within(Duration interval) {
  const std::scoped_lock lock(mutex_);
  interval_ = interval;
}

void FetchBreaks::note_request(std::int32_t broker, std::int16_t api_key, SteadyTime now) {
  constexpr std::int16_t fetch_key = 1;
  if (api_key != fetch_key) return add();
  const std::scoped_lock lock(mutex_);
  SteadyTime& last = last_fetches_.try_emplace(broker, now).first->second;
  if (now - std::exchange(last, now) > interval_) add();
}

void Continuity::begin() {
  note_arrival();
  broker_.reset();
  settled_ = false;
}

void Continuity::before_drain() {
  if (!broker_) initial_breaks_ = breaks_at_arrival_;
}

bool Continuity::holds_for(std::int32_t broker) {
  if (!broker_) broker_ = broker;
  return broker_ == broker && (!settled_ || breaks_.count() == initial_breaks_);
}

}  // namespace tidemark::sources
