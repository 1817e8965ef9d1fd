#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "checkpoint/manifest.hpp"
#include "checkpoint/segments.hpp"
#include "checkpoint/snapshot.hpp"
#include "runtime/graph.hpp"
#include "tidemark/run_options.hpp"

namespace tidemark::detail {

/// A run's side of its state: it puts the last checkpoint back into the graph, and stores new ones.
class Checkpointer {
 public:
  /// Reads the state, and throws if the graph does not match it. The graph must have been planned. With
  /// `Access::read` it changes nothing, so another run may be using the state, and it takes no checkpoints.
  Checkpointer(const Graph& graph, StateOptions options, std::shared_ptr<Store> store, Notify notify,
               std::function<void(const Checkpoint&)> on_done, Access access = Access::write);

  [[nodiscard]] const Store& store() const { return *store_; }
  [[nodiscard]] Duration interval() const { return options_.checkpoint_every; }

  /// The last checkpoint, without the steps that start afresh.
  [[nodiscard]] const Manifest& last() const { return last_; }
  [[nodiscard]] std::optional<SavedSource> saved(const SourceNode& source) const;

  /// Whether a checkpoint should be taken before any input is read.
  [[nodiscard]] bool has_news() const { return has_news_; }

  /// What that checkpoint will have discarded or changed.
  [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }

  /// Whether the job has finished and all its output is known to be committed.
  [[nodiscard]] bool has_nothing_to_do() const;

  /// Throws if the graph does not match the windows that it finds.
  void restore_stages();
  [[nodiscard]] Recovery recovery_of(const Node& sink) const;

  /// The snapshot before it must have been completed.
  [[nodiscard]] std::unique_ptr<Snapshot> begin(bool last) const;

  /// Prepares its transactions, stores it, and commits them. It may take long, on any thread.
  void complete(Snapshot& snapshot);

 private:
  void redeploy();
  void revise_stages();
  void sweep_spools();
  void restore_stage(Stage& stage, bool is_flushed);
  void add_step(const Node& node, NodeSnapshot& part, Manifest& manifest, Changes& changes);
  void write(const Manifest& manifest, Changes changes);

  const Graph& graph_;
  StateOptions options_;
  Notify notify_;
  std::function<void(const Checkpoint&)> on_done_;
  std::shared_ptr<Store> store_;
  Manifest last_;
  History history_;
  std::map<std::string, std::string> records_;  ///< As they are stored.
  std::map<std::string, Segments> segments_;
  std::set<std::string> discarded_;   ///< Until a checkpoint has erased them.
  std::vector<std::string> notices_;  ///< Of that, and so held back until it has happened.
  std::vector<std::filesystem::path>
      old_spools_;  ///< The last checkpoint may need them, until there is another.
  bool has_news_ = false;
};

}  // namespace tidemark::detail
