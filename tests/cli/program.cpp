#include "cli/program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>
#include <thread>
#include <utility>

namespace tidemark::testing {
namespace {

namespace fs = std::filesystem;

void require(bool succeeded, const std::string& action, int code = errno) {
  if (!succeeded) throw std::system_error(code, std::generic_category(), action);
}

void close_once(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

std::array<int, 2> make_pipe() {
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_CLOEXEC) == 0, "pipe");
  return ends;
}

pid_t spawn(const std::string& program, const Workspace& workspace, Arguments arguments,
            const std::array<int, 3>& standard_streams) {
  arguments.insert(arguments.begin(), program);
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](std::string& argument) { return argument.data(); });
  std::string state_home = "XDG_STATE_HOME=" + workspace.state_home();
  std::vector<char*> environment{state_home.data()};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("XDG_STATE_HOME=")) environment.push_back(*variable);
  }
  environment.push_back(nullptr);
  const std::string directory = workspace.path(".");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
  for (int i = 0; i < 3; ++i) posix_spawn_file_actions_adddup2(&actions, standard_streams.at(i), i);
  pid_t id = 0;
  const int error = posix_spawn(&id, program.c_str(), &actions, nullptr, pointers.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  require(error == 0, program, error);
  return id;
}

/// The size of the time and the level that begin a line of the log, or 0.
std::size_t size_of_log_prefix(std::string_view line) {
  constexpr std::string_view time = "0000-00-00T00:00:00.000Z ";
  const auto fits = [](char found, char shape) {
    return shape == '0' ? found >= '0' && found <= '9' : found == shape;
  };
  if (!std::ranges::equal(line.substr(0, time.size()), time, fits)) return 0;
  for (const std::string_view level : {"INFO  ", "WARN  ", "ERROR "}) {
    if (line.substr(time.size()).starts_with(level)) return time.size() + level.size();
  }
  return 0;
}

std::string messages_of(std::string_view errors, bool is_log) {
  std::string messages;
  for (std::string_view rest = errors; !rest.empty();) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    const std::size_t prefix = size_of_log_prefix(line);
    if (is_log && prefix == 0 && line.ends_with('\n') && !line.starts_with("trace"))
      throw std::runtime_error("a line of the log lacks its time or its level:\n" + std::string(errors));
    messages += line.substr(prefix);
  }
  return messages;
}

}  // namespace

Arguments split_arguments(std::string_view line) {
  Arguments arguments;
  while (!line.empty()) {
    const bool braced = line.starts_with('{');
    line.remove_prefix(braced ? 1 : 0);
    const std::string_view word = line.substr(0, line.find(braced ? '}' : ' '));
    if (braced || !word.empty()) arguments.emplace_back(word);
    line.remove_prefix(std::min(line.size(), word.size() + 1));
  }
  return arguments;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::string program_path() { return TIDEMARK_PROGRAM; }

std::string read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  require(file.is_open(), path);
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

void wait_until(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  while (!condition()) {
    require(std::chrono::steady_clock::now() < deadline, "waiting for the program", ETIMEDOUT);
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
}

Workspace::Workspace() : directory_(fs::temp_directory_path() / "tidemark-test-XXXXXX") {
  require(mkdtemp(directory_.data()) != nullptr, directory_);
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(directory_, ignored);
  fs::remove_all(state_home(), ignored);
}

void Workspace::write(const std::string& name, std::string_view contents) const {
  std::ofstream file(path(name), std::ios::binary);
  require((file << contents).flush().good(), name);
}

std::vector<std::string> Workspace::files() const {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(directory_)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

Outcome Workspace::run(std::string_view arguments, std::string_view input) const {
  Process process(*this, arguments);
  process.send(input);
  process.close_input();
  return process.finish();
}

Outcome Workspace::run_capped(std::string_view arguments) const {
#if defined(TIDEMARK_ASAN) || defined(TIDEMARK_TSAN)
  const std::string caps = "--cpu=600";  // A sanitizer maps terabytes.
#else
  const std::string caps = "--cpu=60 --data=1000000000";
#endif
  return Process(*this, caps + " {" TIDEMARK_PROGRAM "} " + std::string(arguments), "/usr/bin/prlimit")
      .finish();
}

Process::Process(const Workspace& workspace, std::string_view arguments)
    : Process(workspace, arguments, TIDEMARK_PROGRAM) {}

Process::Process(const Workspace& workspace, std::string_view arguments, const std::string& program)
    : errors_(memfd_create("errors", MFD_CLOEXEC)),
      keeps_log_(program == TIDEMARK_PROGRAM && arguments.starts_with("run ") &&
                 arguments.find("--log-format") == std::string_view::npos) {
  require(errors_ >= 0, "memfd_create");
  const auto input = make_pipe();
  const auto output = make_pipe();
  id_ = spawn(program, workspace, split_arguments(arguments), {input[0], output[1], errors_});
  close(input[0]);
  close(output[1]);
  input_ = input[1];
  output_ = output[0];
}

Process::~Process() {
  if (id_ != 0) {
    signal(SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  close_input();
  close_output();
  close(errors_);
}

void Process::send(std::string_view input) const {
  // A program that refuses its flags reads nothing, which must not end the test.
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  const bool sent = ::write(input_, input.data(), input.size()) >= 0 || errno == EPIPE;
  static_cast<void>(std::signal(SIGPIPE, before));
  require(sent, "writing to the program");
}

void Process::close_input() { close_once(input_); }
void Process::close_output() { close_once(output_); }
void Process::signal(int number) const { kill(id_, number); }

std::string Process::read_line() const {
  std::string line;
  for (char byte = 0; read(output_, &byte, 1) == 1 && byte != '\n';) line += byte;
  return line;
}

std::string Process::errors_so_far() const {
  return messages_of(read_file("/proc/self/fd/" + std::to_string(errors_)), keeps_log_);
}

void Process::wait_for_error(std::string_view text) const try {
  wait_until([&] { return errors_so_far().find(text) != std::string::npos; });
} catch (const std::system_error&) {
  throw std::runtime_error("the program did not say `" + std::string(text) + "`, but:\n" + errors_so_far());
}

bool Process::blocks(int number) const {
  const std::string status = read_file("/proc/" + std::to_string(id_) + "/status");
  constexpr std::string_view label = "SigBlk:";
  const auto mask = std::stoull(status.substr(status.find(label) + label.size()), nullptr, 16);
  const auto has = [mask](int each) { return (mask >> (each - 1) & 1U) != 0; };
  return has(number) && !has(SIGUSR1);  // All are blocked for a moment while a thread is made.
}

Outcome Process::finish() {
  Outcome outcome;
  std::array<char, 65'536> buffer{};
  for (ssize_t size = 0; output_ >= 0 && (size = read(output_, buffer.data(), buffer.size())) > 0;) {
    outcome.out.append(buffer.data(), size);
  }
  int status = 0;
  require(waitpid(std::exchange(id_, 0), &status, 0) > 0, "waitpid");
  outcome.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  outcome.err = errors_so_far();
  return outcome;
}

}  // namespace tidemark::testing
