#include "spill/spilled_timers.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "spill/raw_bytes.hpp"

namespace tidemark::detail {
namespace {

/// Puts the earliest on top of a heap.
constexpr auto is_due_later = [](const auto& left, const auto& right) { return right < left; };

}  // namespace

void SpilledTimers::add(Timestamp time, RecordLog::Place place) {
  if (time == Timestamp::max()) return;
  count_change(time, 1);
  push({time, place});
}

void SpilledTimers::note_erased(Timestamp time) {
  if (time != Timestamp::max()) count_change(time, -1);
  if (live_ == 0) {
    newest_.clear();
    runs_.clear();
  } else if (++erased_since_sweep_ > 4 * runs_.size()) {
    erased_since_sweep_ = 0;
    if (std::erase_if(runs_, [this](const Head& head) { return log_.has_passed(head.log_end); }) > 0)
      std::ranges::make_heap(runs_, is_due_later);
  }
}

void SpilledTimers::count_change(Timestamp time, std::int64_t change) {
  live_ += change;
  if (time < storm_) before_storm_ += change;
  if (time <= storm_) through_storm_ += change;
}

void SpilledTimers::push(const Entry& entry) {
  newest_.push_back(entry);
  std::ranges::push_heap(newest_, is_due_later);
  if (newest_.size() * sizeof(Entry) < file_.block_size()) return;

  // A sorted vector is still a heap.
  std::erase_if(newest_, [this](const Entry& each) { return !log_.is_live(each.place); });
  std::ranges::sort(newest_, std::less<>{});
  if (2 * newest_.size() * sizeof(Entry) < file_.block_size()) return;

  // There may be thousands of runs, so each reads only a little ahead.
  auto run =
      std::make_unique<Run>(Run{Tape{file_}, TapeReader{std::min<std::size_t>(512, file_.block_size() / 4)}});
  run->tape.append(raw_bytes_of_all<Entry>(newest_));
  runs_.push_back({newest_.front().time, log_.end(), std::move(run)});
  std::ranges::push_heap(runs_, is_due_later);
  newest_.clear();
}

Timestamp SpilledTimers::first() const {
  return std::min(newest_.empty() ? Timestamp::max() : newest_.front().time,
                  runs_.empty() ? Timestamp::max() : runs_.front().time);
}

std::optional<RecordLog::Place> SpilledTimers::take_due(Timestamp now) {
  if (first() >= now) return std::nullopt;
  const std::optional<Entry> entry = pop_through(now - Duration{1});
  return entry ? std::optional{entry->place} : std::nullopt;
}

/// Pops from one run for as long as it can, since a run's records are close together in the log.
std::optional<SpilledTimers::Entry> SpilledTimers::pop_through(Timestamp last) {
  while (!newest_.empty() && newest_.front().time <= last) {
    std::ranges::pop_heap(newest_, is_due_later);
    const Entry entry = newest_.back();
    newest_.pop_back();
    if (log_.is_live(entry.place)) return entry;
  }
  while (!runs_.empty() && runs_.front().time <= last) {
    Run& run = *runs_.front().run;
    if (run.offset == run.tape.size()) {
      std::ranges::pop_heap(runs_, is_due_later);
      runs_.pop_back();
      continue;
    }
    const auto entry = from_raw_bytes<Entry>(run.reader.read(run.tape, run.offset, sizeof(Entry)));
    if (entry.time <= last) {
      run.offset += sizeof(Entry);
      if (log_.is_live(entry.place)) return entry;
    } else {
      std::ranges::pop_heap(runs_, is_due_later);
      runs_.back().time = entry.time;
      std::ranges::push_heap(runs_, is_due_later);
    }
  }
  return std::nullopt;
}

/// The answer is the time of an entry three quarters of the way to `count`. It lasts until a quarter of
/// `count` have come or half have gone, which pays for finding it.
Timestamp SpilledTimers::storm_at(std::size_t count) {
  if (std::cmp_less_equal(live_, count)) return Timestamp::max();
  if (std::cmp_less_equal(before_storm_, count) && std::cmp_greater(through_storm_, count / 4)) return storm_;

  std::vector<Entry> earliest;
  const std::size_t wanted = count - count / 4 + 1;
  earliest.reserve(wanted);
  while (earliest.size() < wanted) {
    if (const std::optional<Entry> entry = pop_through(first())) earliest.push_back(*entry);
  }
  storm_ = earliest.back().time;
  before_storm_ = std::ranges::lower_bound(earliest, storm_, {}, &Entry::time) - earliest.begin();
  through_storm_ = std::ssize(earliest);
  for (const Entry& entry : earliest) push(entry);
  return storm_;
}

}  // namespace tidemark::detail
