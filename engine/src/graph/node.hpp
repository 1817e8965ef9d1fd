#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/task_plan.hpp"
#include "storage/store.hpp"
#include "tidemark/detail/drops.hpp"
#include "tidemark/detail/revisable.hpp"
#include "tidemark/detail/steps.hpp"
#include "time/stage_progress.hpp"
#include "windowing/strategy.hpp"

namespace tidemark::detail {

class LookupTiming;
class Tracer;

/// What kind of step a node is. Checkpoints store these numbers.
enum class Role : std::uint8_t { stateless, source, stage, sink };

/// An edge of the graph: the node that writes a stream last, and the indices of the stream's batch and
/// watermarks in a round.
struct Wire {
  std::size_t node = 0;
  std::size_t batch = 0;
  std::size_t watermark = 0;
};

/// What a task throws, so that of several failures in a round the earliest is the one reported.
struct TaskFailure {
  Moment moment;
  std::exception_ptr error;
};

[[nodiscard]] std::string describe_current_exception();

/// A step of the graph.
class Node {
 public:
  virtual ~Node() = default;

  /// Adds the node's tasks to the plan, of which the first wait for `after`. Returns the last, if there are
  /// any.
  virtual std::optional<std::size_t> plan(TaskPlan& plan, const std::vector<std::size_t>& after) = 0;

  [[nodiscard]] virtual Role role() const { return Role::stateless; }

  /// A stage reads its inputs' watermarks, keeps state, and is flushed when all its sources have ended.
  [[nodiscard]] bool is_stage() const { return role() == Role::stage; }

  [[nodiscard]] virtual bool reads_watermarks() const { return is_stage(); }

  /// When, by the system's clock, the node needs a checkpoint even if nothing has been read. It is safe on
  /// any thread.
  [[nodiscard]] virtual Timestamp next_cut() const { return Timestamp::max(); }

  /// The memory that only a checkpoint can free. It is safe on any thread.
  [[nodiscard]] virtual std::size_t unsaved_size() const { return 0; }

  /// Whether a stage has emitted all that it held. It is safe on any thread.
  [[nodiscard]] virtual bool flushed() const { return true; }

  /// No timer on the processing clock is earlier than this. Ask only while no round is under way.
  [[nodiscard]] virtual Timestamp next_clock_timer() const { return Timestamp::max(); }

  /// Throws the exception in hand again as this step's `StepFailed`.
  [[noreturn]] void throw_failed(const Place& place = {}) const;

  /// Acts as `throw_failed`, except that one of Tidemark's own errors already says all, and stays as it is.
  [[noreturn]] void throw_failed_unless_error() const;

  /// These throw a `TaskFailure`, for a task that failed at an item of its round.
  [[noreturn]] void throw_failed_at(const Round& round, Moment moment, std::uint32_t item) const;
  [[noreturn]] void throw_failed_at(const Round& round, const BatchCursor& cursor) const;

  std::size_t index = 0;
  std::string name;  ///< The name is empty for a step that the engine added.
  Definition definition;
  Definition described;  ///< The parts of the definition that the user has put in words.
  std::vector<Wire> inputs;
  std::vector<Wire> outputs;
  std::vector<std::size_t> tasks;  ///< The indices of the node's own tasks in the plan.
  bool watermark_is_read = false;  ///< Some step reads the watermark of the first output.
  bool rejects = false;            ///< The second output has the elements that the step could not use.
  bool is_unlisted = false;        ///< The node is a sink that the user did not ask for: see `unlist_sink`.
  bool sets_times = false;         ///< The outputs may have other event times than the inputs.
  bool completes_input = false;    ///< To the user, this node and the one before it are one step.
};

/// What checkpoints, the memory budget and a cluster need of a stage that has keys. The calls that change the
/// state come after `Node::plan`, and before any round.
class KeyedState {
 public:
  virtual ~KeyedState() = default;

  [[nodiscard]] virtual const KeyEncoder& key_encoder() const = 0;

  /// Makes the shards again, for accumulators that have another size. It must come before the other calls.
  virtual void remake() = 0;
  virtual void spill_beyond(std::size_t memory, const ScratchSpace& space) = 0;
  virtual void log_changes() = 0;
  virtual void restore_key(const KeyRecord& record) = 0;

  /// Visits the record of every key. The stage must not spill, and no round may be under way.
  virtual void save_keys(const std::function<void(const KeyRecord&)>& visit) = 0;
};

/// A node that keeps state and reads watermarks, and so can find an element late.
class Stage : public Node {
 public:
  [[nodiscard]] Role role() const final { return Role::stage; }

  /// The stage's keys, or null if it has none.
  [[nodiscard]] virtual KeyedState* keyed_state() const { return nullptr; }

  // These put a checkpoint back, after `plan` and before any round. A stage's record begins with its output
  // watermark.
  virtual void resume(const StageProgress& progress) = 0;
  virtual void restore(std::string_view record) = 0;
  virtual void restore_flushed() = 0;

  /// Whether the stage's outputs are worked out from several inputs, and are not those inputs themselves.
  [[nodiscard]] virtual bool gives_results() const { return false; }

  /// Whether the stage has had all of its turn in that storm. It is safe on any thread.
  [[nodiscard]] bool has_closed(const TimerStorm& storm) const { return last_closed_ >= storm.number; }

  /// If this is not empty, it names the part of the state that has no `Codec` to give it back, and so cannot
  /// be stored.
  std::string unstorable;

  Revisable* revisable = nullptr;  ///< The stage's aggregator, if that may change between runs.
  bool is_table = false;           ///< The stage gives each row once, and may retract it at any later time.

  /// This comes from the progress with which the stage resumed.
  Timestamp forgotten_before = min_time;

  LookupTiming* lookup = nullptr;  ///< The node before the stage, if the stage is a lookup.

  /// Once this is set, the second output has the late elements.
  LateWrapper wrap_late = nullptr;
  /// The key is the node of the completer's source.
  std::map<std::size_t, LateCompleter> late_completers;

  // The remaining members describe a stage that has keys, for the status and for traces.
  WindowingStrategy strategy;
  bool groups = false;           ///< The stage emits panes.
  bool assigns_windows = false;  ///< If this is false, each element brings its own window.
  std::shared_ptr<Tracer> tracer;
  /// The counts cover all runs. Once rounds have begun, only the stage's last task may use them.
  PanesByTiming panes_by_timing{};

 protected:
  /// Counts an element of the first input as late, and sends it to the late output.
  void drop_late(Round& round, std::size_t element, Timestamp watermark) const;

  void note_closed(const TimerStorm& storm) { last_closed_ = storm.number; }

 private:
  std::atomic<std::uint64_t> last_closed_ = 0;
};

}  // namespace tidemark::detail
