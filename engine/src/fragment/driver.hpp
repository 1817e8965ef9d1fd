#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fragment/packet_sender.hpp"
#include "fragment/subgraph.hpp"
#include "runtime/drop_guard.hpp"
#include "runtime/run_control.hpp"

namespace tidemark::detail {

inline constexpr std::uint32_t steps_per_round = 4096;

/// What every fragment has: the nodes of its subgraph, one round to take through them, senders and counts. It
/// does for a fragment what the scheduler does for a run, without threads.
class FragmentDriver {
 public:
  FragmentDriver(Graph& graph, FragmentSetup setup, const Clock& clock);

  [[nodiscard]] const FragmentSetup& setup() const { return setup_; }
  [[nodiscard]] const Clock& clock() const { return clock_; }
  [[nodiscard]] const Subgraph& subgraph() const { return subgraphs_[setup_.fragment]; }
  [[nodiscard]] const Subgraph& subgraph(std::size_t fragment) const { return subgraphs_[fragment]; }

  /// The caller fills in the head's input in this round, and then calls `run`, which empties it again.
  [[nodiscard]] Round& round() { return *round_; }
  void run();

  void send(Activity activity);

  /// The counts that `counters_of` names.
  [[nodiscard]] std::vector<std::uint64_t> counts() const;

  /// Begins a stored part, which the caller goes on with and ends with a checksum. Just one of a copy's parts
  /// must have its counts.
  [[nodiscard]] Encoder begin_part(bool with_counts) const;

  struct Part {
    NamedCounts counts;
    Decoder rest;
  };

  /// Opens a stored part. Throws `StateMismatch` if the head has changed, and `Error` if the part is damaged
  /// or too new.
  [[nodiscard]] Part open_part(std::string_view stored) const;
  void add_earlier(const NamedCounts& counts);

 private:
  void find_foreign_watermarks();
  void run_tasks(const Node& node);

  const Graph& graph_;
  FragmentSetup setup_;
  const Clock& clock_;
  std::vector<Subgraph> subgraphs_;
  TaskPlan plan_;
  std::unique_ptr<Round> round_;
  /// The watermarks that a union here has from other fragments.
  std::vector<std::size_t> foreign_watermarks_;
  std::vector<PacketSender> senders_;
  std::vector<bool> settled_;
  RunControl control_;
  std::optional<DropGuard> guard_;
  std::vector<std::string> counters_;
  std::vector<std::uint64_t> earlier_;  ///< What earlier runs counted, by counter.
};

}  // namespace tidemark::detail
