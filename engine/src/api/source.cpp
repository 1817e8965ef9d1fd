#include "tidemark/detail/entries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "tidemark/read_options.hpp"
#include "tidemark/source.hpp"

namespace tidemark {

std::string to_string(const Place& place) {
  return fmt::format("{}, {} {}", place.split, place.unit, place.number);
}

void SplitBase::resume(Position position, std::string_view /*bookmark*/) {
  if (seek(position)) return;
  throw Error(
      fmt::format("{} can be read only once, so the run cannot go on from its checkpoint; reset its step",
                  name().empty() ? "the input" : name()));
}

}  // namespace tidemark

namespace tidemark::detail {
namespace {

constexpr std::uint32_t no_row = std::numeric_limits<std::uint32_t>::max();

[[noreturn]] void refuse_times(Timestamp time, Timestamp arrival, const ReadPolicy& policy) {
  if (time < min_time || time > end_of_global_window) {
    throw BadInput("the event time is over 292,000 years from 1970; check its unit");
  }
  if (time < policy.time_range.start || time >= policy.time_range.end) {
    throw BadInput(
        fmt::format("the event time {} is outside the time range {}; correct the record or widen the range",
                    to_string(time), to_string(policy.time_range)));
  }
  throw BadInput(fmt::format(
      "the event time {} is more than {} after the arrival time {}; correct the sender's clock or raise "
      "max-future",
      to_string(time), to_string(policy.max_future.value_or(max_duration)), to_string(arrival)));
}

}  // namespace

void check_times(Entries& entries, const ReadPolicy& policy) {
  const auto is_in_range = [range = policy.time_range](Timestamp time) {
    return time >= range.start && time < range.end;
  };
  if (entries.arrivals.empty() && std::ranges::all_of(entries.times, is_in_range)) return;
  entries.check_records([&](std::size_t item) {
    const Timestamp time = entries.times[item];
    const Timestamp arrival = entries.arrivals[item];
    if (!is_in_range(time) || (policy.max_future && time > arrival + *policy.max_future))
      refuse_times(time, arrival, policy);
  });
}

void Entries::add_records(std::size_t first_row, std::size_t count) {
  for (std::size_t i = 0; !rows.empty() && i < count; ++i)
    rows.push_back(static_cast<std::uint32_t>(first_row + i));
  grow_with(times, size() + count, min_time);
}

void Entries::add_without_value(const Entry& entry) {
  while (rows.size() < size()) rows.push_back(static_cast<std::uint32_t>(rows.size()));
  rows.push_back(no_row);
  arrivals.set(size(), entry.arrival);
  kinds.set(size(), entry.kind);
  times.push_back(entry.time);
}

void Entries::reject(std::size_t item, std::string reason) {
  times[item] = min_time;
  arrivals.set(item, max_time);
  kinds.set(item, Entry::Kind::bad);
  strays.set(item, 0);
  reasons[item] = std::move(reason);
}

void Entries::truncate(std::size_t size) {
  times.resize(size);
  arrivals.truncate(size);
  kinds.truncate(size);
  bundled.truncate(size);
  strays.truncate(size);
  rows.resize(std::min(rows.size(), size));
  reasons.erase(reasons.lower_bound(size), reasons.end());
}

void Entries::clear() {
  times.clear();
  arrivals.clear();
  kinds.clear();
  bundled.clear();
  strays.clear();
  rows.clear();
  reasons.clear();
  events.clear();
}

}  // namespace tidemark::detail
