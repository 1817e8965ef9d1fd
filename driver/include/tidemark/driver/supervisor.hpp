#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <thread>

#include "tidemark/detail/clock.hpp"
#include "tidemark/driver/interruption.hpp"
#include "tidemark/driver/progress.hpp"
#include "tidemark/io/detail/descriptor.hpp"
#include "tidemark/summary.hpp"

namespace tidemark {
class Pipeline;
}

namespace tidemark::driver {

/// Shows a pipeline's progress and takes its signals, for as long as this lives. The first of the
/// `stop_signals` interrupts it, and a second fails it. Make it before the pipeline runs, so that no worker
/// takes a signal.
class Supervisor {
 public:
  Supervisor(Pipeline& pipeline, Progress progress, Interruption interruption = {},
             const detail::Clock& clock = detail::real_clock());
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  /// The function for `RunOptions::before_commit`. It throws if a signal has failed the run, and after it no
  /// signal can.
  [[nodiscard]] std::function<void(const RunSummary&)> commit_gate();

  /// Calls `work`, which runs the pipeline. A failure that is a signal's doing is thrown as `Signalled`.
  RunSummary run(const std::function<RunSummary()>& work);

 private:
  enum class Fate : std::uint8_t { open, committing, abandoned };

  void supervise();
  int take_signal();
  [[nodiscard]] int signal_so_far();
  [[nodiscard]] Interruption as_signalled();
  [[nodiscard]] bool is_standing_by() const;
  void interrupt(int signal);
  void abandon();
  [[nodiscard]] std::string abandoned_message() const;
  bool settle(Fate fate);

  Pipeline& pipeline_;
  Progress progress_;
  Interruption interruption_;
  const detail::Clock& clock_;
  sigset_t signals_ = stop_signals();
  io::detail::Descriptor arrivals_;  ///< Readable while one of the signals is pending.
  std::mutex mutex_;                 ///< Held while a signal is neither pending nor `last_signal_`.
  int first_signal_ = 0;
  int last_signal_ = 0;
  std::atomic<Fate> fate_ = Fate::open;
  std::promise<void> finished_;
  std::future<void> finish_ = finished_.get_future();
  std::thread thread_;
};

}  // namespace tidemark::driver
