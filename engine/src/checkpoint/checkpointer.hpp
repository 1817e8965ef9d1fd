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
#include "graph/graph.hpp"
#include "graph/snapshot.hpp"
#include "tidemark/detail/clock.hpp"
#include "tidemark/run_options.hpp"

// A checkpoint is the state of the whole job between two steps: where each split stands, what each stage
// keeps, and what each sink has written. It ties the sinks' output to the state by a two-phase commit.
//
// 1. `begin` makes an empty `Snapshot`, which rides with a round as a barrier does in Flink. As each node is
//    done with that round it adds its part. A sink cuts a transaction, and a shard notes which keys have
//    changed, and copies them during the following rounds.
// 2. `complete` runs in the background, and first prepares each transaction: durable, but not yet visible.
// 3. It stores the manifest, the steps' records and the changed keys in one synced write.
// 4. It commits the transactions.
//
// The write in step 3 decides what a crash means. After a crash before it, the next run starts from the
// previous checkpoint, and the sinks discard what was prepared. After a crash later on, the next run gives
// each sink what it had prepared, and the sink commits that unless it has done so.
//
// manifest.hpp and segments.hpp have the stored form. compatibility.hpp and restore_plan.hpp decide what a
// job that has changed can go on with.

namespace tidemark::detail {

/// A run's side of its state: it puts the last checkpoint back into the graph, and stores new ones.
class Checkpointer {
 public:
  /// Reads the state, and throws if the graph does not match it. The graph must have been planned. With
  /// `StoreAccess::read` it changes nothing, so another run may be using the state, and it takes no
  /// checkpoints.
  Checkpointer(const Graph& graph, StateOptions options, std::shared_ptr<Store> store, const Clock& clock,
               Notify notify, std::function<void(const Checkpoint&)> on_done, StoreAccess access);

  [[nodiscard]] const Store& store() const { return *store_; }
  [[nodiscard]] Duration interval() const { return options_.checkpoint_every; }

  /// The last checkpoint, without the steps that start afresh.
  [[nodiscard]] const Manifest& last() const { return last_; }
  [[nodiscard]] std::optional<SavedSource> saved(const SourceNode& source) const;

  /// Whether a checkpoint should be taken before any input is read.
  [[nodiscard]] bool has_news() const { return has_news_; }

  /// Notices of what that first checkpoint will have discarded or changed.
  [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }

  /// Whether the job has finished and all its output is known to be committed.
  [[nodiscard]] bool has_nothing_to_do() const;

  /// Loads the stages' state. Throws if the graph does not match the windows that it finds.
  void restore_stages();
  [[nodiscard]] Recovery recovery_of(const Node& sink) const;

  /// Begins a snapshot. The one before it must have been completed.
  [[nodiscard]] std::unique_ptr<Snapshot> begin(bool last) const;

  /// Prepares a snapshot's transactions, stores it, and commits them. That may take long, and runs on any
  /// thread.
  void complete(Snapshot& snapshot);

 private:
  void fit_to_graph();
  void revise_stages();
  void sweep_spools();
  void restore_stage(Stage& stage, bool is_flushed);
  void add_step(const Node& node, NodeSnapshot& part, Manifest& manifest, WriteBatch& changes);
  void write(const Manifest& manifest, WriteBatch changes);

  const Graph& graph_;
  StateOptions options_;
  const Clock& clock_;
  Notify notify_;
  std::function<void(const Checkpoint&)> on_done_;
  std::shared_ptr<Store> store_;
  Manifest last_;
  History history_;
  std::map<std::string, std::string> records_;  ///< The record of each step, as it is stored.
  std::map<std::string, Segments> segments_;
  /// The steps whose state is dropped, until a checkpoint has erased it.
  std::set<std::string> discarded_;
  std::vector<std::string> notices_;  ///< The notices are held back until that checkpoint has happened.
  std::vector<std::filesystem::path>
      old_spools_;  ///< The last checkpoint may need these files, until there is another.
  bool has_news_ = false;
};

}  // namespace tidemark::detail
