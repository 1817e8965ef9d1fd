#include "launcher.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <fstream>

#include "tidemark/driver/log.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark::flink {
namespace {

using io::detail::system_message;

std::string describe_end(int status) {
  return WIFSIGNALED(status) ? fmt::format("was killed by signal {}", WTERMSIG(status))
                             : fmt::format("ended with status {}", WEXITSTATUS(status));
}

}  // namespace

Launcher::Launcher(std::string jar, driver::Interruption interruption, const detail::Clock& clock)
    : jar_(std::move(jar)),
      interruption_(std::move(interruption)),
      clock_(clock),
      directory_(std::filesystem::temp_directory_path() / "tidemark-XXXXXX") {
  if (mkdtemp(directory_.data()) == nullptr)
    throw Error(fmt::format("cannot make {}: {}; set TMPDIR", directory_, system_message(errno)));
}

Launcher::~Launcher() {
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

Value Launcher::run(const Value& plan) {
  start();
  tell(io::detail::to_json(plan));
  const int status = wait();
  errors_.reset();

  std::string text;
  std::getline(std::ifstream(result_path()), text, '\0');
  Value outcome = io::detail::parse_json(text).value_or(Value{});
  if (status == 0 && !outcome.is_null()) return outcome;
  const std::string message = outcome.is_null() ? fmt::format("`java -jar {}` {}", jar_, describe_end(status))
                                                : to_string(io::detail::member_of(outcome, "error"));
  if (WIFEXITED(status) && WEXITSTATUS(status) == static_cast<int>(driver::ExitStatus::wrong_usage))
    throw InvalidPipeline(message);
  if (last_command_ == "cancel" && interruption_.fails())
    throw driver::Signalled(last_signal_, message + ": " + interruption_.failure());
  if (last_command_ == "cancel" || (last_signal_ != 0 && interruption_.fails()))
    throw driver::Signalled(last_signal_, message);
  throw Error(message);
}

// The signals stay blocked afterwards, as all that is left is to report.
void Launcher::start() {
  signals_ = driver::stop_signals();
  sigaddset(&signals_, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // Were it ignored, there would be no status to wait for.

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe: " + system_message(errno));
  const io::detail::Descriptor input(ends[0]);
  commands_ = io::detail::Descriptor(ends[1]);
  if (!driver::is_log_plain()) errors_.emplace();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  if (errors_) posix_spawn_file_actions_adddup2(&actions, errors_->write_end(), STDERR_FILENO);

  // Java must outlive a signal, to stop the job in good order. In a group of its own it gets none from the
  // terminal. A service manager sends SIGTERM to every process, and with -Xrs that stays blocked.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::string java = "java";
  std::string flag = "-jar";
  std::string no_handlers = "-Xrs";
  const std::array<char*, 5> arguments{java.data(), no_handlers.data(), flag.data(), jar_.data(), nullptr};
  const int failure = posix_spawnp(&process_, java.c_str(), &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0)
    throw Error(
        fmt::format("cannot run java: {}; put Java 17 or later on the PATH", system_message(failure)));
}

// A write fails only if the process has gone, and its status then says why.
void Launcher::tell(std::string_view line) const {
  const std::string whole = std::string(line) + '\n';
  for (std::string_view rest = whole; !rest.empty();) {
    const ssize_t count =
        io::detail::uninterrupted([&] { return write(commands_.get(), rest.data(), rest.size()); });
    if (count < 0) return;
    rest.remove_prefix(count);
  }
}

int Launcher::wait() {
  int status = 0;
  for (detail::SteadyTime last; waitpid(process_, &status, WNOHANG) == 0;) {
    const int signal = sigwaitinfo(&signals_, nullptr);
    const auto now = clock_.steady_time();
    const bool counts = signal == SIGINT || (signal == SIGTERM && now >= last + driver::echo_time) ||
                        (signal == SIGHUP && last_signal_ == 0);
    if (!counts) continue;
    last = now;
    last_signal_ = signal;
    interrupt();
  }
  return status;
}

void Launcher::interrupt() {
  if (last_command_ == "cancel") {
    driver::say_as(driver::Level::warning,
                   "leaving without the cluster's answer; the job may still be running there");
    kill(process_, SIGKILL);
    return;
  }
  const bool is_first = last_command_.empty();
  last_command_ = "cancel";
  if (is_first) {
    interruption_ = interruption_.by(last_signal_);
    interruption_.announce(last_signal_, "savepoint");
    if (interruption_.has_state) last_command_ = "stop";
    if (interruption_.closes_windows()) last_command_ = "drain";
  }
  tell(last_command_);
}

}  // namespace tidemark::flink
