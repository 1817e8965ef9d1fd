#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace tidemark::io::detail::parquet {

/// Threads that are started as they are needed, and a count of the memory that has been read ahead.
class ReadPool {
 public:
  /// More than a small machine has cores only for those that wait for servers.
  [[nodiscard]] static std::size_t most_threads(bool for_servers);

  /// The task must not throw. It is dropped if the pool ends first.
  void post(std::function<void()> task);

  [[nodiscard]] bool has_room() const { return held_ < budget; }
  void hold(std::size_t bytes) { held_ += bytes; }
  void release(std::size_t bytes) { held_ -= bytes; }

 private:
  static constexpr std::size_t budget = std::size_t{48} << 20U;

  void work(const std::stop_token& stop);

  std::atomic<std::size_t> held_ = 0;
  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> tasks_;
  std::size_t idle_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace tidemark::io::detail::parquet
