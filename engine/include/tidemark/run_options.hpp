#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

#include "tidemark/checkpoint.hpp"
#include "tidemark/source.hpp"
#include "tidemark/summary.hpp"

namespace tidemark {

struct Sighting;
struct Trace;

inline constexpr std::size_t max_threads = 256;
inline constexpr std::size_t max_batch_size = 1'000'000;

/// How a pipeline runs. Neither `threads` nor `batch_size` changes its output.
struct RunOptions {
  /// The workers, the caller among them. Zero means one for each usable core.
  std::size_t threads = 0;
  std::size_t batch_size = 0;  ///< The most records that move together. Zero means a tuned default.

  /// These two pace the run, which by default goes as fast as it can. Neither changes its output.
  std::optional<double> speed;  ///< The processing clock gains at most this many seconds each second.
  std::optional<double> rate;   ///< At most this many records are read each second.

  std::optional<StateOptions> state;

  /// Bytes for the state of keys. The coldest beyond that go to disk, which changes no output: beside the
  /// checkpoints, or else in the system's temporary directory.
  std::optional<std::size_t> memory;

  /// The share of its elements, from 0 to 1, that any one step may drop as late or bad. Beyond it the run
  /// fails with `TooManyDrops`, and commits no more. With state, earlier runs count too.
  ///
  /// At the end of input it holds exactly, and for the whole job too. A run with an endless source tests it
  /// at each drop: from a step's eleventh on, or from the first if it is 0. Unless it is above that, such a
  /// run also fails once over 95% of a step's last 1,000 elements, and at least 100, are bad.
  std::optional<double> max_dropped;

  /// Called when a checkpoint is stored and committed, on any thread. If it throws, the run fails.
  std::function<void(const Checkpoint&)> on_checkpoint;

  /// Receives warnings, and what sources inferred, one call at a time. A part whose options have a
  /// `notify` tells only that.
  Notify on_notice;

  /// Called when the work is done and no sink has committed. If it throws, none does, and `run()` throws.
  /// With state, that holds of the output since the last checkpoint.
  std::function<void(const RunSummary&)> before_commit;

  // The remaining options are ways to observe a run. None changes its output, and each costs nothing unless
  // it is set.

  /// Fills in the parts of `Pipeline::live_status` that take work for each record or batch.
  bool measure = false;

  /// Tells what becomes of the records of one key: see `tidemark/trace.hpp`.
  std::shared_ptr<const Trace> trace;

  /// Sees the times of each record that a source passes on, in order: see `tidemark/sighting.hpp`.
  std::function<void(const Sighting&)> on_record;
};

}  // namespace tidemark
