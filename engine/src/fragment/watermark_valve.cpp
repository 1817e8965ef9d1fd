#include "fragment/watermark_valve.hpp"

namespace tidemark::detail {

void WatermarkValve::add_fragment(std::size_t fragment, std::size_t copies) {
  for (SourceWatermark& input = inputs_[fragment]; input.all_splits() < copies;) input.add_split();
}

bool WatermarkValve::knows(CopyAddress sender) const {
  return inputs_.contains(sender.fragment) && sender.copy < inputs_.at(sender.fragment).all_splits();
}

bool WatermarkValve::has_ended(CopyAddress sender) const {
  const SourceWatermark& input = inputs_.at(sender.fragment);
  return !input.is_active(sender.copy) && !input.is_idle(sender.copy);
}

void WatermarkValve::listen_to(CopyAddress sender) {
  SourceWatermark& input = inputs_.at(sender.fragment);
  input.set_idle(sender.copy, false);
  sender_ = sender;
  own_ = input.of(sender.copy);
  others_ = has_ended(sender) ? min_time : std::min(input.least_but(sender.copy), least_but(&input));
}

void WatermarkValve::end_packet(Activity activity) {
  if (has_ended(sender_)) return;
  SourceWatermark& input = inputs_.at(sender_.fragment);
  input.set(sender_.copy, own_);
  input.advance();
  if (activity == Activity::idle) {
    input.set_idle(sender_.copy, true);
    // With all copies idle the watermark rises to the highest, as the packets that say so come in no set
    // order.
    if (!input.holder()) input.gain({});
  }
  if (activity == Activity::ended) input.end_split(sender_.copy);
  if (const Timestamp least = least_but(nullptr); least != max_time)
    times_.watermark = std::max(times_.watermark, least);
}

void WatermarkValve::resume(const SenderTimes& reached) {
  times_ = {std::max(times_.watermark, reached.watermark), std::max(times_.clock, reached.clock)};
}

void WatermarkValve::end_fragment(std::size_t fragment) {
  SourceWatermark& input = inputs_.at(fragment);
  for (std::size_t copy = 0; copy < input.all_splits(); ++copy) input.end_split(copy);
}

Timestamp WatermarkValve::least_but(const SourceWatermark* input) const {
  Timestamp least = max_time;
  for (const auto& [fragment, other] : inputs_) {
    if (&other != input && other.open_splits() > 0) least = std::min(least, other.get());
  }
  return least;
}

}  // namespace tidemark::detail
