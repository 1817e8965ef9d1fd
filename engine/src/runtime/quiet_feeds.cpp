#include "runtime/quiet_feeds.hpp"

#include <algorithm>
#include <set>

namespace tidemark::detail {
namespace {

constexpr Duration gain_interval{100};

// A review looks at every quiet feed, so one for each round would be quadratic in thousands of small files.
constexpr std::size_t few_feeds = 64;
constexpr int pause_to_review = 30;
constexpr Duration longest_pause{500};

}  // namespace

void QuietFeeds::add(const Quiet& quiet) {
  merge_.set_aside(quiet.feed);
  feeds_.push_back(quiet);
}

WallTime QuietFeeds::review(WallTime now) {
  if (now < next_review_) return next_review_;
  WallTime next = WallTime::max();
  std::vector<std::size_t> due;
  for (Quiet& quiet : feeds_) {
    const Feed::Next state = inputs_.feed(quiet.feed).look();
    quiet = {quiet.feed, state.backlog, state.quiet_since};
  }
  std::erase_if(feeds_, [&](const Quiet& quiet) {
    const auto [feed, backlog, since] = quiet;
    if (backlog != Backlog::none) set_idle(feed, false);
    if (backlog == Backlog::unread) {
      merge_.bring_back(feed);
      return true;
    }
    const std::optional<Duration> timeout = policy_of(feed).idle_timeout;
    if (!since || !timeout) return false;
    WallTime& gained_until = gained_until_[merge_.source_of(feed)];
    gained_until = std::max(gained_until, *since);
    const WallTime deadline = after(*since, *timeout);
    deadline <= now ? due.push_back(feed) : void(next = std::min(next, deadline));
    return false;
  });

  // Only now, since a split that has just become active again must first hold the watermark.
  // A step that makes a crowd of timers due must be its round's last, so the rest then waits for the next.
  for (const std::size_t feed : due) {
    set_idle(feed, true);
    if (builder_.ends_in_crowd()) return now;
  }
  catch_up(due);
  for (const std::size_t feed : due) next = builder_.ends_in_crowd() ? now : std::min(next, gain(feed, now));
  if (feeds_.size() > few_feeds) {
    const WallTime done = WallTime::clock::now();
    next_review_ = done + std::min<WallTime::duration>(pause_to_review * (done - now), longest_pause);
  }
  return next;
}

void QuietFeeds::set_idle(std::size_t feed, bool idle) {
  if (merge_.watermark(merge_.source_of(feed)).is_idle(merge_.split_of(feed)) == idle) return;
  builder_.apply(feed, {idle ? SourceEvent::Kind::idle : SourceEvent::Kind::active, merge_.split_of(feed)});
}

/// Splits that go idle from the lowest up leave the watermark at the furthest. A gain of nothing takes it
/// there after any other order, and is an event, so that a recording without it replays as it ran.
void QuietFeeds::catch_up(const std::vector<std::size_t>& idle_feeds) {
  std::set<std::size_t> sources;
  for (const std::size_t feed : idle_feeds) {
    const SourceWatermark& watermark = merge_.watermark(merge_.source_of(feed));
    if (watermark.holder() || !sources.insert(merge_.source_of(feed)).second) continue;
    if (watermark.furthest() > watermark.get()) builder_.apply(feed, {SourceEvent::Kind::gain, 0, 0});
  }
}

WallTime QuietFeeds::gain(std::size_t feed, WallTime now) {
  if (!policy_of(feed).idle_advance || merge_.watermark(merge_.source_of(feed)).holder())
    return WallTime::max();
  WallTime& gained_until = gained_until_[merge_.source_of(feed)];
  if (const auto gained = std::chrono::floor<Duration>(now - gained_until); gained >= gain_interval) {
    builder_.apply(feed, {SourceEvent::Kind::gain, 0, gained.count()});
    gained_until += gained;
  }
  return gained_until + gain_interval;
}

}  // namespace tidemark::detail
