#include "tidemark/io/detail/outage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>
#include <utility>

namespace tidemark::io::detail {

void BackOff::pause(const std::stop_token& stop, Duration at_most) {
  std::random_device random;
  const Duration length{std::uniform_int_distribution(next_.count() / 2, next_.count())(random)};
  next_ = std::min<Duration>(2 * next_, std::chrono::seconds{5});
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::min(length, at_most), [] { return false; });
}

Outage::Outage(std::string server, Duration max_wait, std::stop_token stop, Notify notify, const Clock& clock)
    : server_(std::move(server)),
      max_wait_(max_wait),
      stop_(std::move(stop)),
      notify_(notify ? std::move(notify) : [](std::string_view) {}),
      clock_(&clock) {}

void Outage::wait(std::string_view trouble) {
  if (stop_.stop_requested()) throw Error(about("had not answered when the run was stopped"));
  if (!since_) {
    since_ = clock_->steady_time();
    notify_(about(fmt::format("is down ({}); trying again for {}", trouble, to_string(max_wait_))));
  }
  const Duration left = max_wait_ - std::chrono::floor<Duration>(clock_->steady_time() - *since_);
  if (left <= Duration{}) {
    throw Error(about(fmt::format("has been down for {} ({}); check its URL, and run again when it is up",
                                  to_string(max_wait_), trouble)));
  }
  back_off_.pause(stop_, left);
}

void Outage::end() {
  back_off_ = {};
  if (std::exchange(since_, std::nullopt)) notify_(Notice::info(about("answers again")));
}

HttpReply Outage::outlast(const std::function<HttpReply()>& attempt) {
  HttpReply reply = attempt();
  for (; !reply.trouble.empty(); reply = attempt()) wait(reply.trouble);
  if (!reply.fault.empty()) throw Error(about(reply.fault));
  end();
  return reply;
}

std::string Outage::about(std::string_view what) const { return fmt::format("{} {}", server_, what); }

}  // namespace tidemark::io::detail
