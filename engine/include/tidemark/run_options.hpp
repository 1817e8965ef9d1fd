#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "tidemark/source.hpp"
#include "tidemark/summary.hpp"

namespace tidemark {

inline constexpr std::size_t max_threads = 256;
inline constexpr std::size_t max_batch_size = 1'000'000;

/// How a pipeline runs. Neither `threads` nor `batch_size` changes its output.
struct RunOptions {
  std::size_t threads = 0;     ///< Workers, the caller among them. 0: one for each core that it may use.
  std::size_t batch_size = 0;  ///< The most records that move together. 0: a tuned default.

  /// Paces the run, which by default goes as fast as it can. Neither changes its output.
  std::optional<double> speed;  ///< The processing clock gains at most this many seconds each second.
  std::optional<double> rate;   ///< At most this many records are read each second.

  /// Receives warnings, and what sources inferred, one call at a time.
  Notify on_notice;

  /// Called when the work is done and no sink has committed. If it throws, none does, and `run()` throws.
  std::function<void(const RunSummary&)> before_commit;
};

}  // namespace tidemark
