#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "tidemark/checkpoint.hpp"
#include "tidemark/detail/batch.hpp"
#include "tidemark/element.hpp"

namespace tidemark {

class WindowFunction;

/// Consecutive elements of a stream. A view, valid for the call that receives it.
template <class T>
class Elements {
 public:
  /// Only the engine makes this view.
  explicit Elements(const detail::Batch& batch, std::uint64_t first_step = 0)
      : batch_(&batch),
        values_(detail::values_of<T>(batch.values()), batch.selection()),
        first_step_(first_step) {}

  [[nodiscard]] std::size_t size() const { return batch_->size(); }
  [[nodiscard]] const T& value(std::size_t index) const { return values_[index]; }
  [[nodiscard]] Stamp stamp(std::size_t index) const { return batch_->stamp(index); }

  /// The step of the run, from 0, that produced the element. The end of input is the step after the last.
  [[nodiscard]] std::uint64_t step(std::size_t index) const {
    return first_step_ + batch_->moments[index].step();
  }

  /// The batch itself, for the library's own sinks, which read whole columns.
  [[nodiscard]] const detail::Batch& batch() const { return *batch_; }

 private:
  const detail::Batch* batch_;
  typename detail::ColumnOf<T>::Reader values_;
  std::uint64_t first_step_;
};

/// What a sink can know of its stream before the first element.
struct StreamTraits {
  bool windowed = false;  ///< Elements are in windows other than the global one.
  bool panes = false;     ///< Elements come from a grouping, so their `Pane` means something.
  bool retracts = false;  ///< Some elements may be retractions.
  bool endless = false;   ///< A source goes on until the run is stopped, or in a later run.

  // How the panes of a window that fires more than once stand to each other, unless they are retracted.

  bool in_parts = false;  ///< The panes discard, so each has only what is new.
  bool updates = false;   ///< The panes accumulate, so each outdates those before it.
  bool merges = false;    ///< The window of an update may be wider than those that it outdates.

  // The zone and the windows last as long as the pipeline.

  std::string_view zone = "UTC";  ///< The time zone whose calendar the windows follow.
  const WindowFunction* windows = nullptr;

  Duration lateness{};
};

/// The life of a sink, whatever it is given. A sink that is destroyed without `commit` must leave earlier
/// output as it was. An exception from any member ends the run.
class SinkBase {
 public:
  virtual ~SinkBase() = default;

  /// Called before any input is read.
  virtual void open(const StreamTraits& /*traits*/) {}

  /// True if `write` only copies bytes, as to a file, and waits for no reader or server. A worker then calls
  /// it, which saves waking the sink's own thread. Asked before each write.
  [[nodiscard]] virtual bool writes_promptly() const { return false; }

  /// Makes all that was written durable, but not yet visible. All sinks prepare before any commits.
  virtual void prepare() {}

  /// Makes the prepared output visible.
  virtual void commit() {}

  // A sink that takes part in checkpoints overrides `recover` and `cut`. In a run with state it then commits
  // only through its transactions, and `prepare` and `commit`, which are still called at the end, should do
  // nothing.

  /// Called before `open`, only in a run with state. It must commit what the last checkpoint prepared,
  /// unless that was done, and discard what came after. A crash can make it happen twice.
  virtual void recover(const Recovery& /*recovery*/) {}

  /// Hands over all that was written since the last cut, perhaps nothing. Called between writes, so it
  /// should leave slow work to the transaction.
  virtual std::unique_ptr<Transaction> cut(const Checkpoint& /*checkpoint*/) { return nullptr; }
};

/// Where a stream ends. The pipeline owns it.
template <class T>
class Sink : public SinkBase {
 public:
  using value_type = T;

  /// The part of writing that needs no order, such as formatting. Called on several threads at once; what it
  /// appends to `encoded` is handed to `write` with the same elements.
  virtual void encode(const Elements<T>& /*elements*/, std::string& /*encoded*/) const {}

  /// Called in stream order, one call at a time, on a thread that may block: a slow sink slows the sources.
  virtual void write(const Elements<T>& elements, std::string_view encoded) = 0;
};

/// A description of a sink, such as `jsonl("out.jsonl")`, that becomes one once the element type is known.
template <class F, class T>
concept SinkFactory = requires(const F& factory) {
  { factory.template make<T>() } -> std::convertible_to<std::unique_ptr<Sink<T>>>;
};

}  // namespace tidemark
