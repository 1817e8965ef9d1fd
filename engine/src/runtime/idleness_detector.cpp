#include "runtime/idleness_detector.hpp"

#include <algorithm>
#include <set>

namespace tidemark::detail {
namespace {

constexpr Duration gain_interval{100};

// A review looks at every quiet fetcher, so one for each round would be quadratic in thousands of small
// files.
constexpr std::size_t few_fetchers = 64;
constexpr int pause_to_review = 30;
constexpr Duration longest_pause{500};

}  // namespace

void IdlenessDetector::add(const Quiet& quiet) {
  merge_.set_aside(quiet.fetcher);
  fetchers_.push_back(quiet);
}

SteadyTime IdlenessDetector::review() {
  const SteadyTime now = clock_.steady_time();
  if (now < next_review_) return next_review_;
  SteadyTime next = SteadyTime::max();
  std::vector<std::size_t> due;
  for (Quiet& quiet : fetchers_) {
    const SplitFetcher::Next state = inputs_.fetcher(quiet.fetcher).look();
    quiet = {quiet.fetcher, state.backlog, state.quiet_since};
  }
  std::erase_if(fetchers_, [&](const Quiet& quiet) {
    const auto [fetcher, backlog, since] = quiet;
    if (backlog != Backlog::none) set_idle(fetcher, false);
    if (backlog == Backlog::unread) {
      merge_.bring_back(fetcher);
      return true;
    }
    const std::optional<Duration> timeout = policy_of(fetcher).idle_timeout;
    if (!since || !timeout) return false;
    SteadyTime& gained_until = gained_until_[merge_.source_of(fetcher)];
    gained_until = std::max(gained_until, *since);
    const SteadyTime deadline = after(*since, *timeout);
    deadline <= now ? due.push_back(fetcher) : void(next = std::min(next, deadline));
    return false;
  });

  // Splits go idle only now, since a split that has just become active again must first hold the watermark. A
  // step that makes a timer storm due must be its round's last, so the other splits then wait for the next
  // round.
  for (const std::size_t fetcher : due) {
    set_idle(fetcher, true);
    if (builder_.ends_in_storm()) return now;
  }
  catch_up(due);
  for (const std::size_t fetcher : due)
    next = builder_.ends_in_storm() ? now : std::min(next, gain(fetcher, now));
  if (fetchers_.size() > few_fetchers) {
    const SteadyTime done = clock_.steady_time();
    next_review_ = done + std::min<SteadyTime::duration>(pause_to_review * (done - now), longest_pause);
  }
  return next;
}

void IdlenessDetector::set_idle(std::size_t fetcher, bool idle) {
  if (merge_.watermark(merge_.source_of(fetcher)).is_idle(merge_.split_of(fetcher)) == idle) return;
  builder_.apply(fetcher,
                 {idle ? SourceEvent::Kind::idle : SourceEvent::Kind::active, merge_.split_of(fetcher)});
}

/// Moves a source whose splits are all idle to the furthest of their watermarks. Splits that go idle from the
/// lowest up leave it there anyway. A gain of nothing takes it there after any other order, and is an event,
/// so that a recording without that event replays as it ran.
void IdlenessDetector::catch_up(const std::vector<std::size_t>& idle_fetchers) {
  std::set<std::size_t> sources;
  for (const std::size_t fetcher : idle_fetchers) {
    const SourceWatermark& watermark = merge_.watermark(merge_.source_of(fetcher));
    if (watermark.holder() || !sources.insert(merge_.source_of(fetcher)).second) continue;
    if (watermark.furthest() > watermark.get()) builder_.apply(fetcher, {SourceEvent::Kind::gain, 0, 0});
  }
}

SteadyTime IdlenessDetector::gain(std::size_t fetcher, SteadyTime now) {
  if (!policy_of(fetcher).idle_advance || merge_.watermark(merge_.source_of(fetcher)).holder())
    return SteadyTime::max();
  SteadyTime& gained_until = gained_until_[merge_.source_of(fetcher)];
  if (const auto gained = std::chrono::floor<Duration>(now - gained_until); gained >= gain_interval) {
    builder_.apply(fetcher, {SourceEvent::Kind::gain, 0, gained.count()});
    gained_until += gained;
  }
  return gained_until + gain_interval;
}

}  // namespace tidemark::detail
