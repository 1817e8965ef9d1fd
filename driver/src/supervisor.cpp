#include "tidemark/driver/supervisor.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/signalfd.h>

#include <chrono>
#include <cstdlib>

#include "tidemark/driver/log.hpp"
#include "tidemark/live_status.hpp"
#include "tidemark/pipeline.hpp"

// A thread beside the run that takes its signals and shows its progress. The first signal asks the pipeline
// to end in order, and a second abandons it.
//
// A signal can race with the commit. Whichever of the two settles `fate_` first wins, so a run that is
// reported as abandoned has not made its last commit.

namespace tidemark::driver {
namespace {

using namespace std::chrono_literals;

constexpr auto time_to_unwind = 1s;

timespec to_timespec(Duration time) {
  return {.tv_sec = time / 1s, .tv_nsec = std::chrono::nanoseconds{time % 1s}.count()};
}

}  // namespace

// The signals stay blocked afterwards, as all that is left is to report.
Supervisor::Supervisor(Pipeline& pipeline, Progress progress, Interruption interruption,
                       const detail::Clock& clock)
    : pipeline_(pipeline),
      progress_(std::move(progress)),
      interruption_(std::move(interruption)),
      clock_(clock) {
  arrivals_ = io::detail::Descriptor(signalfd(-1, &signals_, SFD_CLOEXEC));
  if (!arrivals_.is_open()) throw Error("cannot watch for signals: " + io::detail::system_message(errno));
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  thread_ = std::thread(&Supervisor::supervise, this);
}

Supervisor::~Supervisor() {
  finished_.set_value();
  pthread_kill(thread_.native_handle(), SIGINT);
  thread_.join();
  show_status({});
}

std::function<void(const RunSummary&)> Supervisor::commit_gate() {
  return [this](const RunSummary& summary) {
    // Ctrl-C also ends the writer of a pipe, so an end of input that comes with a signal may be no true end.
    const bool is_checkpoint = interruption_.has_state && summary.interrupted;
    if (as_signalled().fails() && !is_checkpoint && signal_so_far() != 0)
      throw Interrupted(interruption_.failure());
    if (!settle(Fate::committing)) throw Error(abandoned_message());
  };
}

RunSummary Supervisor::run(const std::function<RunSummary()>& work) try {
  RunSummary summary = work();
  // A standby has nothing to drain, so that does not make up for the input that is left.
  if (summary.only_stood_by && !interruption_.is_live)
    throw Signalled(signal_so_far(), "interrupted while standing by, before the end of the input");
  return summary;
} catch (const Signalled&) {
  throw;
} catch (const Error& error) {
  const int signal = signal_so_far();
  if (fate_ == Fate::abandoned) throw Signalled(signal, abandoned_message());
  if (signal == 0 || !as_signalled().fails()) throw;
  // Ctrl-C ends the reader of a pipe too, which must not pass for one that has had enough.
  const bool says_no_more = dynamic_cast<const Interrupted*>(&error) != nullptr ||
                            dynamic_cast<const OutputClosed*>(&error) != nullptr;
  throw Signalled(signal, says_no_more ? interruption_.failure() : error.what());
}

/// Takes a pending signal. Zero if there is none that counts.
int Supervisor::take_signal() {
  const std::scoped_lock lock(mutex_);
  const timespec at_once{};
  const int signal = sigtimedwait(&signals_, nullptr, &at_once);
  // A terminal's end sends SIGHUP twice, and a service manager may add one to its SIGTERM.
  if (signal < 0 || (signal == SIGHUP && first_signal_ != 0)) return 0;
  if (first_signal_ == 0) first_signal_ = signal;
  last_signal_ = signal;
  return signal;
}

/// The latest signal, or zero. A signal that the supervising thread has yet to take counts too.
int Supervisor::signal_so_far() {
  const std::scoped_lock lock(mutex_);
  sigset_t pending;
  sigpending(&pending);
  for (const int signal : {SIGINT, SIGTERM}) {
    if (sigismember(&pending, signal) == 1) return signal;
  }
  return last_signal_ == 0 && sigismember(&pending, SIGHUP) == 1 ? SIGHUP : last_signal_;
}

Interruption Supervisor::as_signalled() {
  const int latest = signal_so_far();
  const std::scoped_lock lock(mutex_);
  return interruption_.by(first_signal_ == 0 ? latest : first_signal_);
}

bool Supervisor::is_standing_by() const {
  return interruption_.has_state && pipeline_.live_status().phase == LiveStatus::Phase::standby;
}

void Supervisor::supervise() {
  const detail::SteadyTime began = clock_.steady_time();
  const timespec period = to_timespec(progress_.pause());
  pollfd arrival{.fd = arrivals_.get(), .events = POLLIN};
  for (std::optional<detail::SteadyTime> first;;) {
    ppoll(&arrival, 1, &period, nullptr);
    if (finish_.wait_for(0s) == std::future_status::ready) return;
    const int signal = take_signal();
    if (signal == 0) {
      report_repeats(false);
      if (!is_standing_by()) progress_.show(clock_.steady_time() - began);
    } else if (!first) {
      first = clock_.steady_time();
      interrupt(signal);
    } else if (signal == SIGINT || clock_.steady_time() > *first + echo_time) {
      abandon();
      return;
    }
  }
}

void Supervisor::interrupt(int signal) {
  const Interruption meant = interruption_.by(signal);
  const bool stood_by = is_standing_by();
  meant.drains ? pipeline_.drain() : pipeline_.interrupt();
  interruption_.waits.request_stop();
  if (!stood_by) meant.announce(signal, "last checkpoint");
}

// Unwinding lets the sinks remove their temporary files, but one that is stuck on a full pipe never would.
void Supervisor::abandon() {
  if (!settle(Fate::abandoned)) return;
  pipeline_.stop();
  if (finish_.wait_for(time_to_unwind) == std::future_status::ready) return;
  report_repeats(true);
  say_as(Level::error, "tidemark: " + abandoned_message());
  std::_Exit(static_cast<int>(status_after(signal_so_far())));
}

std::string Supervisor::abandoned_message() const {
  return "stopped by a second signal; " + interruption_.consequence();
}

bool Supervisor::settle(Fate fate) {
  Fate open = Fate::open;
  return fate_.compare_exchange_strong(open, fate);
}

}  // namespace tidemark::driver
