#pragma once

#include <chrono>
#include <csignal>
#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>

#include "tidemark/error.hpp"
#include "tidemark/jobs/job.hpp"

namespace tidemark::driver {

enum class ExitStatus : std::uint8_t {
  done = 0,
  failed = 1,
  wrong_usage = 2,
  hung_up = 129,
  interrupted = 130,
  terminated = 143
};

/// `timeout` sends SIGTERM to the process and then to its group. Within this time, that is one request.
inline constexpr std::chrono::seconds echo_time{1};

/// SIGINT, SIGTERM and SIGHUP, but not the last if it is ignored, as under `nohup`.
[[nodiscard]] sigset_t stop_signals();

/// How the first of the `stop_signals` ends a run, on either runner.
struct Interruption {
  bool drains = false;
  bool is_live = false;
  bool has_state = false;
  std::stop_source waits;  ///< Ends the waits that the pipeline cannot end by itself.

  /// What this particular signal does. A terminal that closes must not finish a job, so SIGHUP never drains.
  [[nodiscard]] Interruption by(int signal) const;

  /// Whether it leaves work undone, which must not pass for success.
  [[nodiscard]] bool fails() const { return !drains && !is_live; }
  [[nodiscard]] bool closes_windows() const { return drains || (is_live && !has_state); }

  /// Tells the user of the signal. `snapshot` is the runner's word for what keeps the state.
  void announce(int signal, std::string_view snapshot) const;

  /// What the user is told at the end, if it `fails`.
  [[nodiscard]] std::string failure() const;

  /// What a failed run leaves.
  [[nodiscard]] std::string consequence() const;
};

[[nodiscard]] Interruption interruption_of(const jobs::JobSpec& job);

/// What a shell reports of a command that the signal has killed.
[[nodiscard]] ExitStatus status_after(int signal);

/// A signal has failed the command.
class Signalled : public Error {
 public:
  Signalled(int number, const std::string& message) : Error(message), signal_(number) {}

  [[nodiscard]] int signal() const noexcept { return signal_; }
  [[nodiscard]] ExitStatus status() const { return status_after(signal_); }

 private:
  int signal_;
};

}  // namespace tidemark::driver
