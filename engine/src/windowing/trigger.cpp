#include "tidemark/trigger.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tidemark/error.hpp"
#include "time/arithmetic.hpp"

namespace tidemark {
namespace {

using Kind = Trigger::Kind;

std::vector<Trigger> two_or_more(std::string_view name, std::vector<Trigger> triggers) {
  if (triggers.size() < 2) {
    throw InvalidPipeline(fmt::format("{}() needs two or more triggers; use a single one by itself", name));
  }
  return triggers;
}

/// Returns the early trigger, and the late one if there is one, of a watermark trigger.
std::vector<Trigger> early_and_late(const Trigger& trigger, std::string_view method) {
  if (trigger.kind() == Kind::early_late) return trigger.children();
  if (trigger.kind() == Kind::watermark) return {never()};
  throw InvalidPipeline(
      fmt::format("{}() applies to after_watermark(), not to {}", method, to_string(trigger)));
}

std::string call(std::string name, const std::vector<Trigger>& arguments) {
  for (const Trigger& argument : arguments) {
    name += &argument == arguments.data() ? "(" : ", ";
    name += to_string(argument);
  }
  return name + ")";
}

std::string spell_early_late(const std::vector<Trigger>& parts) {
  if (parts.size() == 1) return fmt::format("watermark(early={})", to_string(parts[0]));
  if (parts[0].kind() == Kind::never) return fmt::format("watermark(late={})", to_string(parts[1]));
  return fmt::format("watermark(early={}, late={})", to_string(parts[0]), to_string(parts[1]));
}

}  // namespace

Trigger Trigger::early(Trigger trigger) const {
  Trigger result{Kind::early_late, early_and_late(*this, "early")};
  result.children_[0] = std::move(trigger);
  return result;
}

Trigger Trigger::late(Trigger trigger) const {
  Trigger result{Kind::early_late, early_and_late(*this, "late")};
  result.children_.resize(2);
  result.children_[1] = std::move(trigger);
  return result;
}

Trigger Trigger::aligned_to(Duration period, Duration offset) const {
  if (kind_ != Kind::delay) {
    throw InvalidPipeline(fmt::format("aligned_to() applies to after_delay(), not to {}", to_string(*this)));
  }
  if (period <= Duration{} || period > max_duration) {
    throw InvalidPipeline(
        fmt::format("a delay cannot be aligned to {}; give a positive period", to_string(period)));
  }
  Trigger result = *this;
  result.period_ = period;
  result.offset_ = offset % period + (offset % period < Duration{} ? period : Duration{});
  return result;
}

Trigger Trigger::until(Trigger last) const { return Trigger{Kind::until, {*this, std::move(last)}}; }

Timestamp Trigger::deadline(Timestamp now) const {
  return period_ == Duration{} ? now + delay_ : detail::ceil_to(now + delay_, period_, offset_);
}

bool Trigger::may_finish() const {
  switch (kind_) {
    case Kind::default_trigger:
    case Kind::repeat: return false;
    case Kind::early_late: return children_.size() == 1;
    case Kind::each: return std::ranges::all_of(children_, &Trigger::may_finish);
    default: return true;
  }
}

Trigger Trigger::continuation() const {
  if (kind_ == Kind::count) return after_count(1);
  if (kind_ == Kind::delay) return after_delay({});
  Trigger result{kind_ == Kind::each ? Kind::any : kind_};
  for (const Trigger& child : children_) result.children_.push_back(child.continuation());
  return kind_ == Kind::each || kind_ == Kind::until ? repeat(std::move(result)) : result;
}

Trigger after_watermark() { return Trigger{Kind::watermark}; }

Trigger after_count(std::int64_t count) {
  if (count < 1)
    throw InvalidPipeline(fmt::format("count({}) cannot fire; give a count of 1 or more", count));
  Trigger trigger{Kind::count};
  trigger.count_ = count;
  return trigger;
}

Trigger after_delay(Duration delay) {
  if (delay < Duration{} || delay > max_duration) {
    throw InvalidPipeline(fmt::format(
        "a trigger cannot wait {}; give a delay of 0s or more, and under 292,000 years", to_string(delay)));
  }
  Trigger trigger{Kind::delay};
  trigger.delay_ = delay;
  return trigger;
}

Trigger repeat(Trigger trigger) { return Trigger{Kind::repeat, {std::move(trigger)}}; }
Trigger never() { return Trigger{Kind::never}; }

Trigger after_any(std::vector<Trigger> triggers) {
  return Trigger{Kind::any, two_or_more("any", std::move(triggers))};
}

Trigger after_all(std::vector<Trigger> triggers) {
  return Trigger{Kind::all, two_or_more("all", std::move(triggers))};
}

Trigger after_each(std::vector<Trigger> triggers) {
  return Trigger{Kind::each, two_or_more("each", std::move(triggers))};
}

std::string to_string(const Trigger& trigger) {
  switch (trigger.kind_) {
    case Kind::default_trigger: return "default";
    case Kind::watermark: return "watermark";
    case Kind::early_late: return spell_early_late(trigger.children_);
    case Kind::count: return fmt::format("count({})", trigger.count_);
    case Kind::repeat: return call("repeat", trigger.children_);
    case Kind::any: return call("any", trigger.children_);
    case Kind::all: return call("all", trigger.children_);
    case Kind::each: return call("each", trigger.children_);
    case Kind::until: return call("until", trigger.children_);
    case Kind::never: return "never";
    case Kind::delay: break;
  }
  std::string text = "delay(" + to_string(trigger.delay_);
  if (trigger.period_ != Duration{}) text += ", align=" + to_string(trigger.period_);
  if (trigger.offset_ != Duration{}) text += ", offset=" + to_string(trigger.offset_);
  return text + ")";
}

}  // namespace tidemark
