#pragma once

#include <algorithm>
#include <cstddef>
#include <map>

#include "fragment/packet.hpp"
#include "time/source_watermark.hpp"

namespace tidemark::detail {

/// Works out a stage's input watermark and clock from those of all who send to it, as Flink's
/// `StatusWatermarkValve` does. The copies of a fragment count as the splits of a source, and several
/// fragments as a union. When all have ended the watermark stays, as it is for a flush to close the last
/// windows.
class WatermarkValve {
 public:
  void add_fragment(std::size_t fragment, std::size_t copies);

  [[nodiscard]] const SenderTimes& times() const { return times_; }
  [[nodiscard]] bool knows(CopyAddress sender) const;
  [[nodiscard]] bool has_ended(CopyAddress sender) const;
  [[nodiscard]] bool has_ended(std::size_t fragment) const { return inputs_.at(fragment).open_splits() == 0; }

  /// Begins a packet. Until it ends, `hear` costs a few comparisons.
  void listen_to(CopyAddress sender);

  const SenderTimes& hear(const SenderTimes& said) {
    own_ = std::max(own_, said.watermark);
    times_.watermark = std::max(times_.watermark, std::min(own_, others_));
    times_.clock = std::max(times_.clock, said.clock);
    return times_;
  }

  void end_packet(Activity activity);

  /// These go on from a checkpoint. A fragment that had ended may not be run again to say so.
  void resume(const SenderTimes& reached);
  void end_fragment(std::size_t fragment);

 private:
  [[nodiscard]] Timestamp least_but(const SourceWatermark* input) const;

  std::map<std::size_t, SourceWatermark> inputs_;
  SenderTimes times_;

  // These members describe the packet in hand.
  CopyAddress sender_;
  Timestamp own_;
  Timestamp others_;
};

}  // namespace tidemark::detail
