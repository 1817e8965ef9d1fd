#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>
#include <functional>
#include <future>
#include <stop_token>
#include <thread>

#include "progress.hpp"
#include "tidemark/summary.hpp"

namespace tidemark {
class Pipeline;
}

namespace tidemark::cli {

/// Watches a pipeline for as long as this lives. The first SIGINT or SIGTERM drains it, and a second fails
/// it. Make it before the pipeline runs, so that no worker takes a signal.
class Supervisor {
 public:
  /// A second signal also requests a stop of `abandoned`.
  Supervisor(Pipeline& pipeline, Progress progress, std::stop_source abandoned = {});
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  /// For `RunOptions::before_commit`. It throws if a second signal has come, and no later one has any effect.
  [[nodiscard]] std::function<void(const RunSummary&)> commit_gate();

 private:
  enum class Fate : std::uint8_t { open, committing, abandoned };

  void watch();
  void abandon();
  bool settle(Fate fate);

  Pipeline& pipeline_;
  Progress progress_;
  std::stop_source abandoned_;
  sigset_t signals_{};
  std::atomic<Fate> fate_ = Fate::open;
  std::promise<void> finished_;
  std::future<void> finish_ = finished_.get_future();
  std::thread thread_;
};

}  // namespace tidemark::cli
