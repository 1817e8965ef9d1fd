#pragma once

// Asio 1.81 uses std::exchange without including it.
#include <utility>
//
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <optional>
#include <thread>
#include <vector>

#include "runtime/executor.hpp"
#include "runtime/work_queues.hpp"
#include "tidemark/detail/clock.hpp"

// Asio is slow to compile, so only coordinator.cpp includes this file.

namespace tidemark::detail {

namespace asio = boost::asio;

/// A run's threads, and the one coroutine that directs them.
class Workers final : public Executor {
 public:
  Workers(std::size_t threads, std::size_t blocking_threads, const Clock& clock)
      : queues_(threads, clock, [this] { return resume(); }), owners_(threads), blocking_(blocking_threads) {}

  void post(Work work) override { queues_.add(std::move(work), Help::wanted); }
  void post_next(Work work) override { queues_.add(std::move(work), worker() ? Help::none : Help::wanted); }
  void post_blocking(Work work) override { asio::post(blocking_, std::move(work)); }
  void post_to(std::size_t worker, Work work) override { queues_.add_for(worker, std::move(work)); }

  [[nodiscard]] std::optional<std::size_t> worker() const override {
    const auto own = std::ranges::find(owners_, std::this_thread::get_id(), [](const auto& owner) {
      return owner.load(std::memory_order_relaxed);
    });
    return own == owners_.end() ? std::nullopt : std::optional<std::size_t>{own - owners_.begin()};
  }

  void wake() override { queues_.wake_coordinator(Help::wanted); }
  void wake_next() override { queues_.wake_coordinator(Help::none); }

  /// Suspends the coroutine until `wake` has been called since it last resumed, or until the deadline.
  asio::awaitable<void> woken(SteadyTime deadline = SteadyTime::max()) {
    deadline_ = deadline;
    co_await asio::post(context_, asio::use_awaitable);
  }

  /// Works, on this thread too, until the coroutine and all posted work are done. Throws what the coroutine
  /// threw.
  void run(asio::awaitable<void> coroutine) {
    std::exception_ptr error;
    asio::co_spawn(context_, std::move(coroutine),
                   [&error](std::exception_ptr thrown) { error = std::move(thrown); });
    {
      std::vector<std::jthread> helpers;
      while (helpers.size() + 1 < owners_.size())
        helpers.emplace_back([this, worker = helpers.size() + 1] { work_as(worker); });
      work_as(0);
    }
    blocking_.join();
    if (error) std::rethrow_exception(error);
  }

 private:
  using Help = WorkQueues::Help;

  std::optional<SteadyTime> resume() {
    deadline_.reset();
    while (!deadline_ && context_.poll_one() > 0) {
    }
    return deadline_;
  }

  void work_as(std::size_t worker) {
    owners_[worker] = std::this_thread::get_id();
    queues_.work_as(worker);
  }

  WorkQueues queues_;
  std::vector<std::atomic<std::thread::id>> owners_;
  /// The context has only the coroutine's next resumption, and no thread waits on it.
  asio::io_context context_;
  std::optional<SteadyTime> deadline_;  ///< This is set each time that the coroutine suspends.
  asio::thread_pool blocking_;
};

}  // namespace tidemark::detail
