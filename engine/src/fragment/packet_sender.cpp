#include "fragment/packet_sender.hpp"

#include <utility>

namespace tidemark::detail {

PacketSender::PacketSender(const Graph& graph, const Stage& stage, std::size_t fragment,
                           const FragmentSetup& setup)
    : stage_(stage),
      fragment_(fragment),
      setup_(setup),
      packing_(setup.packing_for(*graph.column_of(stage.inputs.front())())) {
  for (std::size_t copy = 0; copy < setup.copies[fragment]; ++copy)
    channels_.push_back({{{setup.fragment, setup.copy}, {fragment, copy}}});
}

void PacketSender::take(const Round& round, std::vector<bool>& settled) {
  const Wire& wire = stage_.inputs.front();
  const Batch& batch = round.batches[wire.batch];
  const Timeline timeline = round.timeline(wire.watermark);
  find_owners(batch);
  for (Channel& channel : channels_) channel.bundle.reset();

  for (std::size_t i = 0; i < batch.size(); ++i) {
    const std::uint32_t item = batch.items[i];
    const Moment moment = batch.moments[i];
    auto& [packet, bundle] = channels_[owners_[i]];
    unsigned flags = std::exchange(bundle, batch.bundle(i)) == batch.bundle(i) ? unsigned{joins_bundle} : 0U;
    if (item != no_item && !settled[item]) {
      settled[item] = true;
      flags |= stands_for_record;
    }
    const SenderTimes times{timeline.watermark_for_inputs(moment), timeline.clock(moment)};
    packing_.pack(batch.values(), batch.row(i), packet.add(flags, batch.stamp(i), times));
  }
  times_ = {timeline.watermarks.back(), timeline.clocks.back()};
}

void PacketSender::find_owners(const Batch& batch) {
  owners_.assign(batch.size(), 0);
  if (channels_.size() == 1) return;
  BatchCursor cursor{batch};
  try {
    router_.route(stage_.keyed_state()->key_encoder(), cursor, channels_.size());
  } catch (...) {
    stage_.throw_failed();
  }
  for (std::size_t owner = 0; owner < channels_.size(); ++owner) {
    for (const Route& route : router_.routes(owner).list)
      owners_[route.element] = static_cast<std::uint8_t>(owner);
  }
}

void PacketSender::send(Activity activity) {
  const std::pair status{times_, activity};
  const bool has_news = std::exchange(sent_, status) != status;
  for (std::size_t copy = 0; copy < channels_.size(); ++copy) {
    PacketWriter& packet = channels_[copy].packet;
    if (!has_news && !packet.has_elements()) continue;
    packet.finish(times_, activity, [&](std::string_view bytes) {
      setup_.send(fragment_, first_group_of(copy, channels_.size()), bytes);
    });
  }
}

}  // namespace tidemark::detail
