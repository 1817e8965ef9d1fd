#include "tidemark/driver/interruption.hpp"

#include <fmt/core.h>

#include "tidemark/driver/log.hpp"

namespace tidemark::driver {

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction at_hang_up{};
  sigaction(SIGHUP, nullptr, &at_hang_up);
  if (at_hang_up.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  return signals;
}

Interruption Interruption::by(int signal) const {
  Interruption meant = *this;
  meant.drains = drains && signal != SIGHUP;
  return meant;
}

void Interruption::announce(int signal, std::string_view snapshot) const {
  std::string plan = "giving up";
  if (drains) {
    plan = "finishing with what has been read";
  } else if (has_state) {
    plan = fmt::format("taking a {}", snapshot);
  } else if (is_live) {
    plan = "closing the open windows early";
  }
  say(signal == SIGHUP
          ? fmt::format("WARNING: interrupted by SIGHUP: {}; under nohup a job outlasts its terminal", plan)
          : fmt::format("interrupted: {}; interrupt again to stop at once", plan));
}

std::string Interruption::failure() const {
  return fmt::format("interrupted before the end of the input; {}. With --drain, a signal counts as that end",
                     consequence());
}

std::string Interruption::consequence() const {
  return has_state ? "the next run goes on from the last checkpoint" : "no output file was replaced";
}

Interruption interruption_of(const jobs::JobSpec& job) {
  return {
      .drains = job.run.drain, .is_live = jobs::is_live(job), .has_state = job.run.engine.state.has_value()};
}

ExitStatus status_after(int signal) {
  if (signal == SIGHUP) return ExitStatus::hung_up;
  return signal == SIGINT ? ExitStatus::interrupted : ExitStatus::terminated;
}

}  // namespace tidemark::driver
