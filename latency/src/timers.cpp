// These timers measure the machine itself, so they read the kernel's clocks and are given none.

#include "timers.hpp"

#include <fcntl.h>
#include <sys/timerfd.h>

#include <array>
#include <charconv>
#include <ctime>
#include <utility>

namespace tidemark::latency {
namespace {

/// The second figure of a thread's `schedstat`. A kernel that keeps none has no such file, or shows zeros.
std::optional<std::chrono::nanoseconds> time_queued(const io::detail::Descriptor& schedstat) {
  std::array<char, 96> buffer{};
  const ssize_t size = pread(schedstat.get(), buffer.data(), buffer.size(), 0);
  if (size <= 0) return std::nullopt;
  const std::string_view line(buffer.data(), static_cast<std::size_t>(size));
  if (line == "0 0 0\n") return std::nullopt;
  std::chrono::nanoseconds::rep queued = 0;
  std::from_chars(line.data() + line.find(' ') + 1, line.data() + line.size(), queued);
  return std::chrono::nanoseconds{queued};
}

std::chrono::nanoseconds time_used_by_process() {
  timespec used{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

}  // namespace

WakeTimer::WakeTimer(std::function<void()> ring)
    : ring_(std::move(ring)), timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  if (!timer_.is_open()) throw Error("cannot make a timer: " + io::detail::system_message(errno));
  thread_ = std::jthread([this](const std::stop_token& stop) {
    const std::stop_callback hurry(stop, [this] { set(SteadyTime::clock::now()); });
    for (std::uint64_t expiries = 0; !stop.stop_requested();) {
      if (read(timer_.get(), &expiries, sizeof expiries) > 0) ring_();
    }
  });
}

void WakeTimer::set(SteadyTime time) const {
  using namespace std::chrono_literals;
  const std::chrono::nanoseconds since_boot = time.time_since_epoch();
  const itimerspec once{.it_value = {.tv_sec = since_boot / 1s, .tv_nsec = (since_boot % 1s).count()}};
  timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &once, nullptr);
}

BareTimer::BareTimer(Seconds length)
    : ticks_(std::chrono::round<std::chrono::nanoseconds>(length)), timer_([this] { wake(); }) {}

void BareTimer::start(SteadyTime time) {
  start_ = time;
  timer_.set(time);
}

Floor BareTimer::finish() {
  timer_.stop();
  return {Distribution{{ticks_.lateness().begin(), ticks_.lateness().end()}}, ticks_.disturbed()};
}

void BareTimer::wake() {
  const SteadyTime began = start_;
  if (began == SteadyTime::max()) return;
  if (!schedstat_.is_open()) {
    schedstat_ = io::detail::Descriptor{open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC)};
  }
  // The clocks are read again if the thread lost its core between them.
  for (auto queued = time_queued(schedstat_); queued;) {
    const Waking now{SteadyTime::clock::now() - began, *queued, time_used_by_process()};
    queued = time_queued(schedstat_);
    if (queued != now.queued) continue;
    ticks_.note(now);
    if (const auto due = ticks_.next_due()) timer_.set(began + *due);
    return;
  }
}

}  // namespace tidemark::latency
