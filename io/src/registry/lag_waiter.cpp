#include "registry/lag_waiter.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tidemark::io::detail::registry {
namespace {

using namespace std::chrono_literals;

constexpr int lags_in_allowance = 2;
constexpr int refill_ratio = 10;  // Junk can take a tenth of a job's time.
constexpr std::size_t most_absences = 10'000;

}  // namespace

LagWaiter::LagWaiter(Duration lag, std::stop_token stop, Notify notify, const Clock& clock)
    : lag_(std::min<Duration>(lag, std::chrono::days{365})),
      stop_(std::move(stop)),
      notify_(std::move(notify)),
      clock_(clock),
      allowance_(lags_in_allowance * lag_),
      topped_up_(clock.steady_time()) {}

SchemaText LagWaiter::fetch(Client& registry, const SchemaId& id, const std::string& subject) {
  if (const auto known = absences_.find({id, subject});
      known != absences_.end() && clock_.steady_time() < known->second.ask_again)
    throw UnknownSchema(known->second.reason);
  std::string reason;
  const auto ask = [&]() -> std::optional<SchemaText> {
    try {
      return registry.fetch(id, subject);
    } catch (const UnknownSchema& error) {
      reason = error.what();
      return std::nullopt;
    }
  };
  if (auto schema = ask()) return std::move(*schema);

  if (absences_.size() == most_absences) absences_.clear();
  const SteadyTime start = clock_.steady_time();
  // No registry gives out an id below 1.
  const bool may_come = id.number > 0 || !id.guid.empty();
  Absence& absence =
      absences_.try_emplace({id, subject}, Absence{may_come ? start + lag_ : start}).first->second;
  const SteadyTime::duration wait = std::clamp(absence.lag_ends - start, {}, available(start));
  if (notify_ && wait >= 1s) {
    notify_(fmt::format("the schema registry does not have all of schema {} yet; asking again for {}",
                        id.text(), to_string(std::chrono::ceil<std::chrono::seconds>(wait))));
  }
  BackOff back_off;
  for (SteadyTime::duration left = wait; left > 0s; left = start + wait - clock_.steady_time()) {
    back_off.pause(stop_, std::min<Duration>(std::chrono::ceil<Duration>(left), 1s));
    if (stop_.stop_requested())
      throw Error(
          fmt::format("the schema registry did not yet have schema {} when the run was stopped", id.text()));
    if (auto schema = ask()) return std::move(*schema);
  }
  allowance_ -= wait;
  // Until the lag is over, an answer counts against one message only.
  if (const SteadyTime now = clock_.steady_time(); now >= absence.lag_ends)
    absence = {absence.lag_ends, now + 1s, reason};
  throw UnknownSchema(reason);
}

/// Dribbles are saved up, since they would all go to junk and be too short for a replica.
SteadyTime::duration LagWaiter::available(SteadyTime now) {
  allowance_ =
      std::min(allowance_ + (now - std::exchange(topped_up_, now)) / refill_ratio, lags_in_allowance * lag_);
  return allowance_ >= lag_ / refill_ratio ? allowance_ : SteadyTime::duration{};
}

}  // namespace tidemark::io::detail::registry
