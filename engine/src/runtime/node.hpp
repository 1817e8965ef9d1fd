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

#include "checkpoint/manifest.hpp"
#include "runtime/plan.hpp"
#include "storage/scratch_space.hpp"
#include "tidemark/detail/drop_hooks.hpp"
#include "tidemark/detail/steps.hpp"
#include "windowing/strategy.hpp"

namespace tidemark::detail {

class LookupTiming;
class Tracer;

/// Where a stream is in a round: its batch and its line of watermarks, and the node that writes them last.
struct Wire {
  std::size_t node = 0;
  std::size_t batch = 0;
  std::size_t line = 0;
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

  /// Adds its tasks, of which the first wait for `after`. Returns the last, if it has any.
  virtual std::optional<std::size_t> plan(Plan& plan, const std::vector<std::size_t>& after) = 0;

  [[nodiscard]] virtual Role role() const { return Role::stateless; }

  /// A stage reads its inputs' watermarks, keeps state, and is flushed when all its sources have ended.
  [[nodiscard]] bool is_stage() const { return role() == Role::stage; }

  [[nodiscard]] virtual bool reads_watermarks() const { return is_stage(); }

  /// When, by the system's clock, it needs a checkpoint even if nothing has been read. Safe on any thread.
  [[nodiscard]] virtual Timestamp next_cut() const { return Timestamp::max(); }

  /// The memory that only a checkpoint can free. Safe on any thread.
  [[nodiscard]] virtual std::size_t unsaved_size() const { return 0; }

  /// Whether a stage has emitted all that it held. Safe on any thread.
  [[nodiscard]] virtual bool flushed() const { return true; }

  /// No timer on the processing clock is earlier. Ask only while no round is under way.
  [[nodiscard]] virtual Timestamp next_clock_timer() const { return Timestamp::max(); }

  /// Throws the exception in hand again as this step's `StepFailed`.
  [[noreturn]] void throw_failed(const Place& place = {}) const;

  /// As `throw_failed`, but one of Tidemark's own errors already says all, and stays as it is.
  [[noreturn]] void throw_failed_unless_error() const;

  /// The same for a task, which was at an item of its round.
  [[noreturn]] void throw_failed_at(const Round& round, Moment moment, std::uint32_t item) const;
  [[noreturn]] void throw_failed_at(const Round& round, const Pass& pass) const;

  std::size_t index = 0;
  std::string name;  ///< Empty for a step that the engine added.
  Definition definition;
  Definition described;  ///< The parts of its definition that the user has put in words.
  std::vector<Wire> inputs;
  std::vector<Wire> outputs;
  std::vector<std::size_t> tasks;  ///< Its own, in the plan.
  bool line_is_read = false;       ///< Some step reads the watermark of its first output.
  bool rejects = false;            ///< Its second output has the elements that it could not use.
  bool is_unlisted = false;        ///< A sink that the user did not ask for: see `unlist_sink`.
  bool sets_times = false;         ///< Its outputs may have other event times than its inputs.
  bool completes_input = false;    ///< To the user, it and the node before it are one step.
};

/// What checkpoints, the memory budget and a cluster need of a stage that has keys. Those that change it come
/// after `Node::plan`, and before any round.
class KeyedState {
 public:
  virtual ~KeyedState() = default;

  [[nodiscard]] virtual const KeyEncoder& key_encoder() const = 0;

  /// Makes its shards again, for accumulators that have another size. It comes before the others.
  virtual void remake() = 0;
  virtual void spill_beyond(std::size_t memory, const ScratchSpace& space) = 0;
  virtual void log_changes() = 0;
  virtual void restore_key(const KeyRecord& record) = 0;

  /// Only if it does not spill, and while no round is under way.
  virtual void save_keys(const std::function<void(const KeyRecord&)>& visit) = 0;
};

/// A stage that can find an element late.
class Stage : public Node {
 public:
  [[nodiscard]] Role role() const final { return Role::stage; }

  /// Null if it has no keys.
  [[nodiscard]] virtual KeyedState* keyed_state() const { return nullptr; }

  // These come after `plan`, and before any round. A stage's record begins with its output watermark.
  virtual void resume(const StageProgress& progress) = 0;
  virtual void restore(std::string_view record) = 0;
  virtual void restore_flushed() = 0;

  /// Whether its outputs are worked out from several inputs, and not those inputs themselves.
  [[nodiscard]] virtual bool gives_results() const { return false; }

  /// Whether it has had all of its turn in that crowd. Safe on any thread.
  [[nodiscard]] bool has_closed(const Crowd& crowd) const { return last_closed_ >= crowd.number; }

  /// If not empty, the part of its state that has no `Codec` to give it back, and so cannot be stored.
  std::string unstorable;

  Revisable* revisable = nullptr;  ///< Its aggregator, if that may change between runs.
  bool is_table = false;           ///< It gives each row once, and may retract it at any later time.

  Timestamp forgotten_before = min_time;  ///< That of the progress with which it resumed.

  LookupTiming* lookup = nullptr;  ///< The node before it, if it is a lookup.

  /// Once set, the second output has the late elements.
  LateWrapper wrap_late = nullptr;
  std::map<std::size_t, LateCompleter> late_completers;  ///< By the node of their source.

  // For those who watch a stage that has keys.
  Strategy strategy;
  bool groups = false;           ///< It emits panes.
  bool assigns_windows = false;  ///< Else each element brings its own.
  std::shared_ptr<Tracer> tracer;
  PanesByTiming panes_by_timing{};  ///< Of all runs. Once rounds have begun, only its last task may use it.

 protected:
  /// Counts an element of the first input as late, and sends it to the late output.
  void drop_late(Round& round, std::size_t element, Timestamp watermark) const;

  void note_closed(const Crowd& crowd) { last_closed_ = crowd.number; }

 private:
  std::atomic<std::uint64_t> last_closed_ = 0;
};

}  // namespace tidemark::detail
