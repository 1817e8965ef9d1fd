#include "tidemark/profile/profiler.hpp"

#include <algorithm>

namespace tidemark::profile {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_neighbours = 256;
constexpr std::size_t fewest_neighbours = 4;
constexpr std::size_t most_outliers = 100;

/// How far a time may lie from its neighbours, in spreads between their quartiles.
constexpr int reach_in_spreads = 10;

constexpr Duration least_ahead = 1min;

/// A record that is behind by less may only have been slow to come.
constexpr Duration least_behind = 12h;

}  // namespace

void Profiler::see(const Sighting& record) {
  const Place place = record.place();
  auto found = splits_.find(record.split);
  if (found == splits_.end()) {
    found = splits_.try_emplace(std::string{record.split}).first;
    found->second.place = place;
  }
  Split& split = found->second;
  split.disorder.add(split.highest - record.time);
  split.highest = std::max(split.highest, record.time);
  profile_.needs.add(record.watermark - record.time);
  split.pending.push_back({record.time, record.watermark - record.time, place.number});
  if (split.pending.size() > most_neighbours) judge_first(split);
}

Profile Profiler::finish() && {
  for (auto& [name, split] : splits_) {
    while (!split.pending.empty()) judge_first(split);
    profile_.all.merge(split.disorder);
    profile_.splits.emplace(name, std::move(split.disorder));
  }
  return std::move(profile_);
}

void Profiler::judge_first(Split& split) {
  const auto [time, needed, number] = split.pending.front();
  split.pending.pop_front();
  if (split.ahead.uses_left > 0) --split.ahead.uses_left;
  if (const std::optional<Duration> distance = strays_by(time, split)) {
    split.place.number = number;
    if (++profile_.outlier_count <= most_outliers)
      profile_.outliers.push_back({split.place, time, *distance});
    return;
  }
  split.highest_sound = std::max(time, split.highest_sound.value_or(time));
  profile_.needs_without_outliers.add(std::min(needed, *split.highest_sound - time));
  profile_.earliest = std::min(profile_.earliest, time);
  profile_.latest = std::max(profile_.latest, time);
}

/// An outlier is far from the records before it and from those after it, on the same side. So the first
/// record after a pause is none.
std::optional<Duration> Profiler::strays_by(Timestamp time, Split& split) {
  const Duration step = time - split.highest_sound.value_or(time);
  const bool is_usual_step = split.highest_sound && step <= least_ahead && step >= -least_behind;
  if (is_usual_step || split.pending.size() < fewest_neighbours) return std::nullopt;

  // A record that is ahead could spoil the watermark, and so gets a look of its own.
  if (split.ahead.uses_left == 0 || step > Duration{}) {
    std::vector<Timestamp> times(split.pending.size());
    std::ranges::transform(split.pending, times.begin(), &Pending::time);
    std::ranges::sort(times);
    const std::size_t last = times.size() - 1;
    split.ahead = {times[last / 2], reach_in_spreads * (times[last - last / 4] - times[last / 4]), last / 8};
  }
  const auto side_of = [reach = split.ahead.reach](Duration distance) {
    if (distance > std::max(reach, least_ahead)) return 1;
    return distance < -std::max(reach, least_behind) ? -1 : 0;
  };
  const Duration distance = time - split.ahead.middle;
  const bool strays = side_of(distance) != 0 && (!split.highest_sound || side_of(step) == side_of(distance));
  return strays ? std::optional{distance} : std::nullopt;
}

}  // namespace tidemark::profile
