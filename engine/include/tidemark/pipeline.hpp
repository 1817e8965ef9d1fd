#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tidemark/counter.hpp"
#include "tidemark/detail/list_source.hpp"
#include "tidemark/keyed_stream.hpp"
#include "tidemark/run_options.hpp"
#include "tidemark/stream.hpp"

namespace tidemark {

struct LiveStatus;
struct Outline;

/// A source's good records.
template <Element T>
class Input : public Stream<T> {
 public:
  using Stream<T>::Stream;

  Input named(std::string name) const { return Input{Stream<T>::named(std::move(name)).port()}; }

  /// Takes down all that this source reads, and when, so that the run can be replayed. A source has at most
  /// one. Its `name` is as a sink's.
  Input record(std::unique_ptr<Journal> journal, const std::string& name = {}) const {
    detail::add_journal(this->port(), std::move(journal), name);
    return *this;
  }

  /// The records that could not be used. Asking for them makes `OnBad::skip` the default.
  [[nodiscard]] Stream<BadRecord> bad() const {
    return Stream<BadRecord>{detail::bad_records_of(this->port())};
  }
};

/// A graph of steps from sources to sinks. Build it on one thread, then run it once.
class Pipeline {
 public:
  Pipeline();
  Pipeline(Pipeline&&) noexcept;
  Pipeline& operator=(Pipeline&&) noexcept;
  ~Pipeline();

  template <class S, Element T = typename S::value_type>
    requires std::derived_from<S, Source<T>>
  Input<T> read(std::unique_ptr<S> source, std::type_identity_t<ReadOptions<T>> options = {}) {
    return read_with<T>(std::make_unique<detail::ReaderOf<T>>(std::move(source), std::move(options)));
  }

  /// Only the library itself calls this.
  template <Element T>
  Input<T> read_with(std::unique_ptr<detail::Reader> reader) {
    return Input<T>{detail::add_source(graph(), std::move(reader), detail::make_column<T>)};
  }

  /// Reads values from memory, in order, as one split.
  template <Element T>
  Input<T> from_values(std::vector<T> values, std::type_identity_t<ReadOptions<T>> options = {}) {
    std::vector<detail::List<T>> lists(1, {"values", values.size()});
    lists[0].add = [values = std::move(values)](std::size_t i, Records<T>& records) {
      records.add(values[i]);
    };
    return read(std::make_unique<detail::ListSource<T>>(std::move(lists), SourceTraits{}),
                std::move(options));
  }

  template <Element T>
  Input<T> from_values(std::initializer_list<T> values, std::type_identity_t<ReadOptions<T>> options = {}) {
    return from_values(std::vector<T>(values), std::move(options));
  }

  /// Has checkpoints keep a small value that belongs to no step, such as a unit that was inferred. `save` is
  /// called while records are being read. `restore` is called first of all, if there is a value of that name.
  void remember(std::string name, std::function<std::string()> save,
                std::function<void(std::string_view)> restore);

  /// The steps that have been added, to draw or to list: see `tidemark/outline.hpp`.
  [[nodiscard]] Outline outline() const;

  /// Runs until the input ends, then commits the sinks. On failure it commits nothing since the last
  /// checkpoint, and throws an `Error`: `BadInput`, `StepFailed`, `InvalidPipeline`, `Interrupted`, or what a
  /// source or sink threw.
  RunSummary run(const RunOptions& options = {});

  /// In place of `run`: compares the pipeline with the state in `options`, and throws what `run` would refuse
  /// it with. Returns a line for each thing that a run would keep or start. It loads the state and looks at
  /// sources and sinks, but reads no record and changes nothing, so another run may be using the state.
  [[nodiscard]] std::vector<std::string> check(const RunOptions& options);

  // The remaining members can be called from any thread, before, during or after `run`.

  /// Stops reading, and commits what has fired. Open windows give no pane; with state, the next run has them.
  /// Without state, a run on input that ends commits nothing, so that a part replaces no whole.
  void stop();

  /// What a program should do at SIGINT or SIGTERM. On input that ends it is as `stop`, but `run` throws
  /// `Interrupted`. A live run with state stops. One without closes all windows, and the panes of those that
  /// the watermark had not passed are early.
  void interrupt();

  /// Stops reading, and closes all windows as the end of input would. With state, that finishes the job.
  void drain();

  /// The summary so far.
  [[nodiscard]] RunSummary progress() const;

  /// Where each source's watermark stands, in the order they were added. Empty until the run has begun.
  [[nodiscard]] std::vector<WatermarkStatus> watermarks() const;

  /// All that is known of the run at this moment: see `tidemark/live_status.hpp`.
  [[nodiscard]] LiveStatus live_status() const;

  /// The counter of this name, which `live_status` lists. It starts at zero.
  [[nodiscard]] Counter counter(const std::string& name);

 private:
  struct State;

  detail::Graph& graph();

  std::unique_ptr<State> state_;
};

}  // namespace tidemark
