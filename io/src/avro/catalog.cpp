#include "avro/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include "tidemark/io/detail/advice.hpp"

namespace tidemark::io::detail::avro {
namespace {

using namespace std::chrono_literals;

constexpr int lags_in_allowance = 2;
constexpr int refill_ratio = 10;  // Junk can take a tenth of a job's time.
constexpr std::size_t most_absences = 10'000;

SharedSchema parse_fetched(const registry::SchemaText& schema, std::int32_t id) {
  if (schema.type != registry::SchemaType::avro)
    throw BadInput(
        fmt::format("schema {} is PROTOBUF or JSON, and only Avro can be read; skip bad records", id));
  std::vector<std::string> references;
  for (const auto& [name, text] : schema.referred) references.push_back(text);
  try {
    return std::make_shared<const Schema>(schema.text, references);
  } catch (const BadInput& error) {
    throw BadInput(
        fmt::format("schema {} is not an Avro schema: {}; correct the producer", id, error.what()));
  }
}

}  // namespace

LagWaiter::LagWaiter(Duration lag, std::stop_token stop, Notify notify)
    : lag_(std::min<Duration>(lag, std::chrono::days{365})),
      stop_(std::move(stop)),
      notify_(std::move(notify)),
      allowance_(lags_in_allowance * lag_) {}

SharedSchema LagWaiter::fetch(Registry& registry, std::int32_t id) {
  if (const auto known = absences_.find(id);
      known != absences_.end() && Clock::now() < known->second.ask_again)
    throw UnknownSchema(known->second.reason);
  std::string reason;
  const auto ask = [&]() -> SharedSchema {
    try {
      return parse_fetched(registry.fetch({id}, ""), id);
    } catch (const UnknownSchema& error) {
      reason = error.what();
      return nullptr;
    }
  };
  if (SharedSchema schema = ask()) return schema;

  if (absences_.size() == most_absences) absences_.clear();
  const Clock::time_point start = Clock::now();
  // No registry gives out an id below 1.
  Absence& absence = absences_.try_emplace(id, Absence{id > 0 ? start + lag_ : start}).first->second;
  const Clock::duration wait = std::clamp(absence.lag_ends - start, {}, available(start));
  if (notify_ && wait >= 1s) {
    notify_(fmt::format("the schema registry does not have all of schema {} yet; asking again for {}", id,
                        to_string(std::chrono::ceil<std::chrono::seconds>(wait))));
  }
  BackOff back_off;
  for (Clock::duration left = wait; left > 0s; left = start + wait - Clock::now()) {
    back_off.pause(stop_, std::min<Duration>(std::chrono::ceil<Duration>(left), 1s));
    if (stop_.stop_requested())
      throw Error(fmt::format("the schema registry did not yet have schema {} when the run was stopped", id));
    if (SharedSchema schema = ask()) return schema;
  }
  allowance_ -= wait;
  // Until the lag is over, an answer counts against one message only.
  if (const Clock::time_point now = Clock::now(); now >= absence.lag_ends)
    absence = {absence.lag_ends, now + 1s, reason};
  throw UnknownSchema(reason);
}

/// Dribbles are saved up, since they would all go to junk and be too short for a replica.
LagWaiter::Clock::duration LagWaiter::available(Clock::time_point now) {
  allowance_ =
      std::min(allowance_ + (now - std::exchange(topped_up_, now)) / refill_ratio, lags_in_allowance * lag_);
  return allowance_ >= lag_ / refill_ratio ? allowance_ : Clock::duration{};
}

Catalog::Catalog(const AvroOptions& options)
    : given(given_schema(options.schema, "the schema")),
      given_for_keys(given_schema(options.key_schema, "the key schema")),
      notify_(options.notify),
      patient_(options.registry_lag, options.stop, options.notify),
      hasty_(options.registry_lag / 10, options.stop, nullptr) {
  if (!options.registry.empty())
    registry_ = std::make_unique<Registry>(
        RegistryOptions{options.registry, options.retry_for, options.stop, options.notify});
  if (!registry_ && !given)
    throw InvalidPipeline(
        in_users_terms("Avro messages need a schema; give --schema-registry URL or --avro-schema FILE"));
}

SharedSchema Catalog::schema(std::int32_t id) { return find(id, patient_); }
SharedSchema Catalog::schema_if_any(std::int32_t id) { return find(id, hasty_); }

SharedSchema Catalog::find(std::int32_t id, LagWaiter& waiter) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = schemas_.find(id); known != schemas_.end()) return known->second;
  if (const auto known = unreadable_.find(id); known != unreadable_.end()) throw BadInput(known->second);
  try {
    return schemas_.emplace(id, waiter.fetch(*registry_, id)).first->second;
  } catch (const UnknownSchema&) {
    throw;
  } catch (const BadInput& error) {
    unreadable_.emplace(id, error.what());
    throw;
  }
}

KeyFraming Catalog::key_framing(std::string_view topic) {
  const std::scoped_lock lock(mutex_);
  auto known = key_framings_.find(topic);
  if (known == key_framings_.end()) known = key_framings_.emplace(topic, registry_->key_framing(topic)).first;
  return known->second;
}

void Catalog::notify_once(const std::string& note) {
  const std::scoped_lock lock(mutex_);
  if (notify_ && notes_.insert(note).second) notify_(note);
}

}  // namespace tidemark::io::detail::avro
