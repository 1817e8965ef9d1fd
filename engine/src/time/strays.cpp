#include "time/strays.hpp"

#include <algorithm>
#include <chrono>
#include <vector>

#include "time/arithmetic.hpp"

namespace tidemark::detail {
namespace {

/// How many records it takes to show a split's pace, or to outweigh a leap of any size.
constexpr std::uint64_t quorum = 16;

/// Up to here a leap may be a mere pause, and the records behind it stragglers.
constexpr Duration modest_leap = std::chrono::hours{1};

/// From here on a leap is in doubt even where there are too few records for a quorum.
constexpr Duration far_leap = std::chrono::hours{12};

/// The far leap for a split's second record, which has no pace to be held to. Yearly data stays under it.
constexpr Duration far_second_leap = std::chrono::days{400};

/// No number of records bears out a live split's leap this far into the future. Time zones stay under it.
constexpr Duration far_future = std::chrono::weeks{1};

/// A leap is in keeping with its split if it is no longer than this many strides.
constexpr int most_strides = 10;

/// Records agree with each other if they are this many times nearer to each other than to the suspect.
constexpr int agreement = 8;

enum class Finding : std::uint8_t { sound, open, stray };

/// The items of a chunk that come after a suspect.
struct Following {
  const Entries& entries;
  std::size_t first;

  [[nodiscard]] std::size_t size() const { return entries.size() - first; }
  [[nodiscard]] Entry operator[](std::size_t index) const { return entries[first + index]; }
};

/// What the records after a suspect say about it.
struct Evidence {
  std::uint64_t records = 0;
  std::uint64_t in_favour = 0;  ///< The records that the suspect would not make late.
  /// The records that it would make late, and that go on from where the split was.
  std::uint64_t against = 0;
  /// The records among `against` that are a far leap behind the suspect.
  std::uint64_t far_against = 0;

  [[nodiscard]] bool has_majority_against() const { return records >= quorum && 2 * against > records; }
};

/// Judges one time, of the event or of the arrival, that is ahead of its track.
class Suspect {
 public:
  using TimeIn = Timestamp (*)(const Entry&);

  Suspect(const Entry& entry, TimeIn time_in, const ClockTrack& track, Duration delay)
      : time_in_(time_in),
        track_(track),
        time_(time_in(entry)),
        leap_(time_ - track.highest),
        delay_(delay),
        tolerance_(delay + least_leap) {}

  /// `near` holds the items between the suspect and the lookahead.
  [[nodiscard]] Finding decide(const Following& near, const Lookahead& lookahead,
                               std::uint64_t strays_before) const {
    if (leap_ <= tolerance_) return Finding::sound;
    if (lookahead.is_live && leap_ > far_future && time_ - lookahead.now > track_.lead + far_future)
      return Finding::stray;
    const Evidence evidence = weigh(near, lookahead.entries);
    if (evidence.has_majority_against()) return Finding::stray;
    if (near.size() + lookahead.entries.size() >= stray_lookahead) return Finding::sound;
    if (lookahead.rest == Lookahead::Rest::coming) return Finding::open;
    if (is_unusual() && evidence.far_against > 0 && 2 * evidence.far_against >= evidence.records)
      return Finding::stray;

    const bool strays = lookahead.rest == Lookahead::Rest::none
                            ? evidence.records == 0 && track_.records >= quorum && is_far()
                            : lacks_support(strays_before + evidence.in_favour, lookahead);
    return strays ? Finding::stray : Finding::sound;
  }

 private:
  [[nodiscard]] Evidence weigh(const Following& near, std::span<const Entry> further) const {
    // A record that is long overdue in any case says nothing about the suspect.
    const Timestamp oldest = track_.highest - (leap_ > modest_leap ? leap_ : delay_);
    Timestamp previous = track_.highest;
    Evidence evidence;
    const std::size_t count = std::min(near.size() + further.size(), stray_lookahead);
    for (std::size_t i = 0; i < count && !evidence.has_majority_against(); ++i) {
      const Entry entry = i < near.size() ? near[i] : further[i - near.size()];
      const Timestamp time = time_in_(entry);
      if (!entry.is_record() || time == max_time) continue;
      ++evidence.records;
      const Duration behind = time_ - time;
      if (behind <= tolerance_) {
        ++evidence.in_favour;
      } else if (time >= oldest) {
        const bool agrees = agreement * std::chrono::abs(time - previous) < behind;
        evidence.against += agrees ? 1 : 0;
        evidence.far_against += agrees && behind > far_leap ? 1 : 0;
        previous = time;
      }
    }
    return evidence;
  }

  /// Judges a record that has to be read before those that would settle its case. Taking it for a stray only
  /// delays results, while believing a wrong clock loses records.
  [[nodiscard]] bool lacks_support(std::uint64_t support, const Lookahead& lookahead) const {
    const bool is_first = track_.records == 0;
    if (time_ - lookahead.now > track_.lead + tolerance_)
      return support < (is_first ? quorum : stray_lookahead / 2);
    if (is_first || support >= quorum) return false;
    const bool has_pace = track_.records >= quorum;
    if (lookahead.rest == Lookahead::Rest::withheld) return has_pace ? is_unusual() : is_far();
    return (has_pace ? is_unusual() && leap_ > modest_leap : is_far()) && lookahead.now - time_ > modest_leap;
  }

  [[nodiscard]] bool is_unusual() const { return leap_ > most_strides * track_.stride(); }
  [[nodiscard]] bool is_far() const {
    return is_unusual() && leap_ > (track_.records > 1 ? far_leap : far_second_leap);
  }

  TimeIn time_in_;
  const ClockTrack& track_;
  Timestamp time_;
  Duration leap_;
  Duration delay_;
  Duration tolerance_;
};

Timestamp event_time_in(const Entry& entry) { return std::min(entry.time, entry.arrival); }
Timestamp arrival_in(const Entry& entry) { return entry.arrival; }

bool leaps(const Entry& entry, const ClockHistory& history) {
  return event_time_in(entry) - history.event.highest > least_leap ||
         (entry.arrival != max_time && entry.arrival - history.arrival.highest > least_leap);
}

Finding finding_for(const Entries& entries, std::size_t item, const Lookahead& lookahead, Duration delay,
                    const ClockHistory& history) {
  const Entry entry = entries[item];
  const auto decide = [&](Suspect::TimeIn time_in, const ClockTrack& track) {
    return Suspect{entry, time_in, track, delay}.decide({entries, item + 1}, lookahead,
                                                        history.strays_in_a_row);
  };
  return std::max(decide(event_time_in, history.event),
                  entry.arrival == max_time ? Finding::sound : decide(arrival_in, history.arrival));
}

/// A bundle comes from one sender, so one wrong clock in it puts all in doubt.
Finding judge_bundle(const Entries& entries, std::size_t item, std::size_t end, const Lookahead& lookahead,
                     Duration delay, ClockHistory history) {
  for (; item < end; history.add(entries[item++])) {
    if (!entries[item].is_record() || !leaps(entries[item], history)) continue;
    if (const Finding finding = finding_for(entries, item, lookahead, delay, history);
        finding != Finding::sound)
      return finding;
  }
  return Finding::sound;
}

/// Adds to `history` the records from `first` on that do not leap, as nearly all do not. Returns their end.
std::size_t skip_steady_records(const Entries& entries, std::size_t first, ClockHistory& history) {
  Timestamp event = history.event.highest;
  Timestamp arrival = history.arrival.highest;
  std::uint64_t arrivals = 0;
  const std::span<const Timestamp> times = entries.times;
  const std::span<const Timestamp> known = entries.arrivals.stored();
  const std::span<const Entry::Kind> kinds = entries.kinds.stored();
  const auto has_record = [&](std::size_t item) {
    return item < times.size() && (item >= kinds.size() || kinds[item] <= Entry::Kind::filtered);
  };
  std::size_t item = first;
  if (known.empty()) {
    for (; has_record(item) && times[item] - event <= least_leap; ++item) event = later(event, times[item]);
  }
  for (; has_record(item); ++item) {
    const Timestamp arrived = item < known.size() ? known[item] : max_time;
    const Timestamp time = earlier(times[item], arrived);
    if (time - event > least_leap) break;
    if (arrived != max_time) {
      if (arrived - arrival > least_leap) break;
      arrival = later(arrival, arrived);
      ++arrivals;
    }
    event = later(event, time);
  }
  if (item > first) history.strays_in_a_row = 0;
  history.event.highest = event;
  history.event.records += item - first;
  history.arrival.highest = arrival;
  history.arrival.records += arrivals;
  return item;
}

void note_lead(ClockTrack& track, const ClockTrack& before, Timestamp now) {
  if (track.highest > before.highest) track.lead = std::max(track.highest - now, Duration{});
}

}  // namespace

std::optional<std::size_t> mark_strays(Entries& entries, const Lookahead& lookahead, Duration delay,
                                       ClockHistory& history) {
  ClockHistory after = history;
  std::vector<std::size_t> strays;
  for (std::size_t item = 0, end = 0; item < entries.size(); item = end) {
    if (entries.bundled.empty()) item = skip_steady_records(entries, item, after);
    end = std::min(entries.end_of_bundle(item), entries.size());
    const Finding finding = judge_bundle(entries, item, end, lookahead, delay, after);
    if (finding == Finding::open) return std::nullopt;
    for (; item < end; ++item) {
      Entry entry = entries[item];
      entry.stray = finding == Finding::stray && entry.is_record();
      if (entry.stray) strays.push_back(item);
      after.add(entry);
    }
  }
  note_lead(after.event, history.event, lookahead.now);
  note_lead(after.arrival, history.arrival, lookahead.now);
  history = after;
  for (const std::size_t item : strays) entries.strays.set(item, 1);
  return strays.size();
}

}  // namespace tidemark::detail
