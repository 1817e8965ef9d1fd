#include "parquet/read_pool.hpp"

#include <algorithm>
#include <utility>

#include "parquet/framer.hpp"

namespace tidemark::io::detail::parquet {

ReadPool& Readers::pool() {
  std::call_once(made_, [this] { pool_ = std::make_shared<ReadPool>(); });
  return *pool_;
}

std::size_t ReadPool::most_threads(bool for_servers) {
  static const unsigned cores = std::thread::hardware_concurrency();
  return std::clamp(cores, for_servers ? 4U : 1U, 16U);
}

void ReadPool::post(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    if (tasks_.size() > idle_ && threads_.size() < most_threads(true))
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
  posted_.notify_one();
}

void ReadPool::work(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    ++idle_;
    posted_.wait(lock, stop, [this] { return !tasks_.empty(); });
    --idle_;
    if (stop.stop_requested()) return;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace tidemark::io::detail::parquet
