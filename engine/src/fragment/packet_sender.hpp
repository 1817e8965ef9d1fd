#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "fragment/packet.hpp"
#include "graph/graph.hpp"
#include "keys/router.hpp"
#include "tidemark/detail/fragment.hpp"

namespace tidemark::detail {

/// The first key group of those that `shard_of` gives to a copy.
constexpr std::size_t first_group_of(std::size_t copy, std::size_t copies) {
  return (copy * key_groups + copies - 1) / copies;
}

/// Stands in for a stage of another fragment. It packs each element for the copy that owns its key, and tells
/// every copy how time moves.
class PacketSender {
 public:
  /// `stage` heads `fragment`. The stage and `setup` must outlive the sender.
  PacketSender(const Graph& graph, const Stage& stage, std::size_t fragment, const FragmentSetup& setup);

  /// Packs the stage's input in a round. `settled` has the round's items whose fate is already some step's to
  /// count.
  void take(const Round& round, std::vector<bool>& settled);
  void send(Activity activity);

 private:
  struct Channel {
    PacketWriter packet;
    std::optional<std::uint32_t> bundle;  ///< The last bundle of this round that went to the channel.
  };

  void find_owners(const Batch& batch);

  const Stage& stage_;
  std::size_t fragment_;
  const FragmentSetup& setup_;
  Packing packing_;
  std::vector<Channel> channels_;
  SenderTimes times_;
  std::pair<SenderTimes, Activity> sent_;

  // These are scratch space, kept for their capacity.
  Router router_;
  std::vector<std::uint8_t> owners_;
};

}  // namespace tidemark::detail
