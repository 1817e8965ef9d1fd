#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tidemark/time.hpp"

namespace tidemark {

namespace detail {
class Store;
}

/// When the sinks of a run with state show their output.
enum class Delivery : std::uint8_t {
  exactly_once,  ///< Output shows at each checkpoint. A restart neither loses nor repeats any.
  at_least_once  ///< Output shows at once. A restart repeats what came after the last checkpoint.
};

/// Where and how a run keeps its checkpoints. A run that finds one goes on from there.
struct StateOptions {
  std::string directory;  ///< The directory is made if it is missing. One run at a time may use it.

  /// The time between checkpoints. With zero, each batch waits for a checkpoint of the one before.
  Duration checkpoint_every = std::chrono::seconds{1};
  Delivery delivery = Delivery::exactly_once;

  /// Steps that start afresh, without what the checkpoint has for them. A source takes along the stages that
  /// would count it twice. Each acts once, however many runs in a row name it; `STEP@LABEL` acts once for
  /// each label.
  std::vector<std::string> reset_steps;

  /// A store to use in place of the directory: see `testing::state_in_memory`.
  std::shared_ptr<detail::Store> store;

  /// While another run has the directory, waits and then takes over, instead of failing. No source or sink is
  /// opened until then. A run that did not end with a checkpoint gives way once its pipeline is destroyed.
  bool standby = false;
};

/// A point in a job's input: all before it has been through the graph, and nothing after it.
struct Checkpoint {
  /// Checkpoints count from 1. A crash before one is stored leaves its number free.
  std::uint64_t number = 0;
  bool last = false;        ///< The run ends with this checkpoint, having stopped or finished.
  bool unfinished = false;  ///< The run ends with this checkpoint, before the end of its input.
  bool finished = false;    ///< This is the job's last checkpoint: all windows have closed.

  /// Whether a sink that has had no output yet should now replace earlier output with none.
  [[nodiscard]] bool settles_output() const { return last && !unfinished; }
};

/// A sink's output between two checkpoints. Its members are called in order, on a thread that may block,
/// while the sink is already being given what follows. It is destroyed before the sink's next `cut`, and
/// if that happens before `commit`, it may yet be committed by the next run's `recover`.
class Transaction {
 public:
  virtual ~Transaction() = default;

  /// Makes the output durable, but not yet visible. Returns what `recover` needs to commit it, and to go on
  /// from there. The checkpoint stores that.
  virtual std::string prepare() = 0;

  /// Makes the output visible. The checkpoint has been stored.
  virtual void commit() = 0;
};

/// What a sink is told when a run with state begins.
struct Recovery {
  std::string job_id;  ///< 32 hexadecimal digits, the same for all runs on this state and for no other.
  std::string step;    ///< The sink's name in the pipeline.
  Delivery delivery = Delivery::exactly_once;
  std::uint64_t checkpoint = 0;  ///< The number of the last checkpoint, or 0.

  /// What the sink's transaction gave for that checkpoint, or nothing if the sink is new. It may come from
  /// another kind of sink, which had this name before the job was changed.
  std::optional<std::string> prepared;

  /// The transaction is known to have been committed. Otherwise it may or may not have been.
  bool committed = true;

  /// The state directory, where a sink may keep files under a name of its own. It is empty for a store in
  /// memory.
  std::string directory;

  /// The state has been put back to a backup, so the sink's destination may have output from after it.
  bool from_backup = false;
};

}  // namespace tidemark
