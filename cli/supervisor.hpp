#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>
#include <functional>
#include <future>
#include <stop_token>
#include <string>
#include <thread>

#include "progress.hpp"
#include "tidemark/summary.hpp"

namespace tidemark {
class Pipeline;
}

namespace tidemark::cli {

/// How the first SIGINT or SIGTERM ends a run.
struct Interruption {
  bool has_state = false;
  bool drains = true;
  std::stop_source waits;  ///< For those that the pipeline cannot end by itself.
};

/// Watches a pipeline for as long as this lives. The first SIGINT or SIGTERM interrupts it, and a second
/// fails it. Make it before the pipeline runs, so that no worker takes a signal.
class Supervisor {
 public:
  Supervisor(Pipeline& pipeline, Progress progress, Interruption interruption = {});
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  /// For `RunOptions::before_commit`. It throws if a second signal has come, and no later one has any effect.
  [[nodiscard]] std::function<void(const RunSummary&)> commit_gate();

 private:
  enum class Fate : std::uint8_t { open, committing, abandoned };

  void watch();
  void interrupt();
  void abandon();
  [[nodiscard]] std::string abandoned_message() const;
  bool settle(Fate fate);

  Pipeline& pipeline_;
  Progress progress_;
  Interruption interruption_;
  sigset_t signals_{};
  std::atomic<Fate> fate_ = Fate::open;
  std::promise<void> finished_;
  std::future<void> finish_ = finished_.get_future();
  std::thread thread_;
};

}  // namespace tidemark::cli
