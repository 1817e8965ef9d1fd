#include "time/bulk_merge.hpp"

#include <algorithm>

#include "tidemark/detail/prefetch.hpp"
#include "time/arithmetic.hpp"

namespace tidemark::detail {

void BulkMerge::begin(const TimeRules& rules, Timestamp reached, Timestamp clock, Timestamp highest) {
  highest_ = highest;
  rules_ = rules;
  inputs_.clear();
  ranks_.clear();
  reached_ = reached;
  clock_ = clock;
  leap_.reset();
  taken_ = 0;
}

void BulkMerge::enter(const MergeInput& input, std::pair<Timestamp, std::size_t> next_best,
                      Timestamp others) {
  ranks_.set(inputs_.size(), rank(input.watermark, input.fetcher, inputs_.size()));
  inputs_.push_back(input);
  next_best_ = rank(next_best.first, next_best.second, 0);
  others_ = others;
}

bool BulkMerge::run(std::size_t most, Duration largest_leap, const Timestamp* destination) {
  if (steps_.size() < most) {
    steps_.resize(most);
    clocks_.resize(most);
    watermarks_.resize(most);
  }
  if (leap_) largest_leap = leap_->to - leap_->from;
  return inputs_.size() == 1 ? run_alone(most, largest_leap, destination) : run_together(most, largest_leap);
}

/// With one input, the watermarks are a running maximum of its times.
bool BulkMerge::run_alone(std::size_t most, Duration largest_leap, const Timestamp* destination) {
  MergeInput& input = inputs_.front();
  const std::size_t fetcher = input.fetcher;
  const Timestamp next_best{Duration{static_cast<std::int64_t>(next_best_ >> 64U)}};
  const Timestamp leads_until = rank(next_best, fetcher, 0) < next_best_ ? next_best : next_best - tick;
  const Timestamp last =
      others_ > highest_ ? earlier(leads_until, later(highest_, input.watermark)) : leads_until;
  const auto [times, arrivals] = input.records;
  const std::size_t first = input.taken;
  const std::size_t count = std::min(times.size() - first, most - taken_);
  Timestamp* const watermarks = watermarks_.data() + taken_;

  // The first loop finds the split's own watermarks. Each loop has so little to do that it stays in
  // registers.
  Timestamp own = input.watermark;
  std::size_t i = 0;
  const Timestamp* const bounds = arrivals != nullptr ? arrivals : times.data();
  const bool has_delay = rules_.delay.has_value();
  const Duration delay = rules_.delay.value_or(Duration{});
  for (; i < count && own <= last; ++i) {
    const Timestamp time = earlier(times[first + i], bounds[first + i]);
    const Timestamp reach = has_delay ? time - delay : min_time;
    if (reach - own > largest_leap && own != min_time) [[unlikely]] {
      largest_leap = reach - own;
      leap_ = {0, first + i, own, reach};
    }
    prefetch_to_write_after(destination + i);
    watermarks[i] = own = later(own, reach);
  }
  // The split's watermarks rise, so the source's differ from them only at the two ends.
  const std::span<Timestamp> own_watermarks{watermarks, i};
  std::fill(std::ranges::upper_bound(own_watermarks, others_), own_watermarks.end(), others_);
  std::fill(own_watermarks.begin(), std::ranges::lower_bound(own_watermarks, reached_), reached_);

  Timestamp clock = clock_;
  const TimeRules rules = rules_;
  Timestamp* const clocks = clocks_.data() + taken_;
  if (arrivals == nullptr && !rules.own_clock) {
    for (std::size_t step = 0; step < i; ++step) clocks[step] = clock = later(clock, times[first + step]);
  } else {
    for (std::size_t step = 0; step < i; ++step) {
      const Entry entry{times[first + step], arrivals == nullptr ? max_time : arrivals[first + step]};
      clocks[step] = clock = later(clock, rules.clock_of(entry));
    }
  }
  std::fill_n(steps_.begin() + static_cast<std::ptrdiff_t>(taken_), i, 0);
  taken_ += i;
  input.taken += i;
  input.watermark = own;
  ranks_.replace(0, rank(own, fetcher, 0));
  clock_ = clock;
  if (i > 0) reached_ = watermarks[i - 1];
  return taken_ < most && own > leads_until && reached_ <= highest_;
}

bool BulkMerge::run_together(std::size_t most, Duration largest_leap) {
  // The loop works on copies, because the compiler must assume that any store of a time changes the members.
  const TimeRules rules = rules_;
  const Timestamp others = others_;
  const Timestamp highest = highest_;
  const Rank next_best = next_best_;
  std::uint32_t* const steps = steps_.data();
  Timestamp* const clocks = clocks_.data();
  Timestamp* const watermarks = watermarks_.data();
  Timestamp reached = reached_;
  Timestamp clock = clock_;
  std::size_t taken = taken_;
  Rank leader = ranks_.least();
  for (; taken < most && leader < next_best && reached <= highest; ++taken) {
    const auto number = static_cast<std::uint32_t>(leader);
    MergeInput& input = inputs_[number];
    const auto& [times, arrivals] = input.records;
    if (input.taken == times.size()) break;
    const std::size_t record = input.taken++;
    const Entry entry{times[record], arrivals == nullptr ? max_time : arrivals[record]};
    // The processor does not look ahead by itself in so many arrays that take turns.
    const std::size_t soon = std::min(record + 16, times.size() - 1);
    prefetch_line(&times[soon]);
    if (arrivals != nullptr) prefetch_line(&arrivals[soon]);

    const Timestamp before = input.watermark;
    const Timestamp after = later(before, rules.watermark_of(entry));
    if (after - before > largest_leap && before != min_time) [[unlikely]] {
      largest_leap = after - before;
      leap_ = {number, record, before, after};
    }
    input.watermark = after;
    leader = rank(after, 0, 0) | static_cast<std::uint64_t>(leader);
    leader = ranks_.replace(number, leader);
    const Timestamp least{Duration{static_cast<std::int64_t>(leader >> 64U)}};

    steps[taken] = number;
    clocks[taken] = clock = later(clock, rules.clock_of(entry));
    watermarks[taken] = reached = later(reached, earlier(least, others));
  }
  reached_ = reached;
  clock_ = clock;
  taken_ = taken;
  return taken < most && leader >= next_best && reached <= highest;
}

}  // namespace tidemark::detail
