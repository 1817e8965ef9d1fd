#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>

namespace tidemark::detail {

/// About how long it takes to wake a thread.
inline constexpr std::chrono::microseconds time_to_wake{25};

/// The threads of a run. Work must not throw.
class Executor {
 public:
  using Work = std::function<void()>;

  virtual ~Executor() = default;

  virtual void post(Work work) = 0;

  /// Posts work that this worker takes up as soon as it is free, unless another runs out of work first.
  virtual void post_to(std::size_t worker, Work work) = 0;

  /// The number of the calling thread, if it is a worker.
  [[nodiscard]] virtual std::optional<std::size_t> worker() const = 0;

  /// Posts work that may wait, and so must not take up a worker.
  virtual void post_blocking(Work work) = 0;

  /// Makes the coordinator look again at all that it waits for.
  virtual void wake() = 0;

  // These act as `post` and `wake`, for a calling worker that will be free sooner than another could be
  // woken.
  virtual void post_next(Work work) = 0;
  virtual void wake_next() = 0;
};

}  // namespace tidemark::detail
