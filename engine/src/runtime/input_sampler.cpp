#include "runtime/input_sampler.hpp"

#include <map>

namespace tidemark::detail {
namespace {

using State = SplitStatus::State;

constexpr Duration sample_period{100};
// A sample looks at every split, and at a fixed period would come to take all the time of a run with
// thousands.
constexpr std::chrono::microseconds period_for_each_fetcher{100};

}  // namespace

Seconds InputSampler::WatermarkAge::age(Timestamp latest, SteadyTime now) {
  if (std::exchange(watermark, latest) != latest) since = now;
  return now - since;
}

SteadyTime InputSampler::sample_if_due(SteadyTime now) {
  if (now < due_) return due_;
  sample(now);
  due_ = now + sample_period + period_for_each_fetcher * inputs_.fetcher_count();
  return SteadyTime::max();
}

void InputSampler::sample(SteadyTime now) {
  std::vector<InputStatus> all;
  all.reserve(sources_.size());
  for (std::size_t source = 0; source < sources_.size(); ++source) all.push_back(look_at(source, now));
  monitor_.publish(std::move(all), now);
}

InputStatus InputSampler::look_at(std::size_t source, SteadyTime now) {
  const SourceNode& node = *inputs_.sources()[source];
  const SourceWatermark& watermarks = merge_.watermark(source);
  SourceAges& ages = sources_[source];
  const bool ended = inputs_.has_finished(source);
  InputStatus input{.name = node.name,
                    .live = node.traits.endless,
                    .batch = merge_.rules(source).is_batch(),
                    .ended = ended,
                    .watermark_delay = merge_.rules(source).delay,
                    .idle_timeout = node.reader->policy().idle_timeout,
                    .idle_advance = node.reader->policy().idle_advance,
                    .watermark = watermarks.get(),
                    .unmoved_for = ages.own.age(watermarks.get(), now),
                    .progress = ended ? std::nullopt : node.reader->source().progress()};

  std::map<std::size_t, IdlenessDetector::Quiet> quiet;
  for (const IdlenessDetector::Quiet& each : idleness_.all()) {
    if (merge_.source_of(each.fetcher) == source) quiet[merge_.split_of(each.fetcher)] = each;
  }
  ages.splits.resize(watermarks.all_splits());
  for (std::size_t number = 0; number < watermarks.all_splits(); ++number) {
    if (!watermarks.is_active(number) && !watermarks.is_idle(number)) continue;
    if (watermarks.holder() == number) input.holder = input.splits.size();
    SplitStatus& split = input.splits.emplace_back();
    split.name = inputs_.split_name(source, number);
    split.watermark = watermarks.of(number);
    split.unmoved_for = ages.splits[number].age(split.watermark, now);
    if (const auto found = quiet.find(number); found != quiet.end()) {
      split.state = found->second.backlog == Backlog::unknown ? State::unconfirmed : State::quiet;
      split.quiet_for = now - std::min(found->second.since.value_or(now), now);
    }
    if (watermarks.is_idle(number)) split.state = State::idle;
  }
  return input;
}

}  // namespace tidemark::detail
