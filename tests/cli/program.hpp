#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tidemark::testing {

using Arguments = std::vector<std::string>;

/// Splits at spaces, but for those inside `{braces}`, which are dropped. No shell is involved.
[[nodiscard]] Arguments split_arguments(std::string_view line);

[[nodiscard]] std::vector<std::string> lines_of(const std::string& text);

[[nodiscard]] std::string program_path();

/// The contents of a file. Throws if there is none.
[[nodiscard]] std::string read_file(const std::string& path);

/// Returns once `condition` holds, and throws if it does not within a minute.
void wait_until(const std::function<bool()>& condition);

struct Outcome {
  int status = 0;  ///< The exit status, or minus the signal that killed the program.
  std::string out;
  std::string err;
};

/// A new directory in which the program runs. It is removed with all its files.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  /// No other workspace has it.
  [[nodiscard]] std::string name() const { return directory_.substr(directory_.rfind('/') + 1); }

  [[nodiscard]] std::string path(const std::string& name) const { return directory_ + '/' + name; }
  [[nodiscard]] std::string read(const std::string& name) const { return read_file(path(name)); }
  void write(const std::string& name, std::string_view contents) const;

  /// The `XDG_STATE_HOME` of its programs. It is not there at first, and is not among its `files`.
  [[nodiscard]] std::string state_home() const { return directory_ + ".state"; }

  /// The names of its files, hidden ones too, sorted.
  [[nodiscard]] std::vector<std::string> files() const;

  /// Runs `tidemark` to its end, with arguments as for `split_arguments`.
  Outcome run(std::string_view arguments, std::string_view input = {}) const;

  /// As `run`, but it dies beyond 1 GB of memory or a minute of processor time.
  Outcome run_capped(std::string_view arguments) const;

 private:
  std::string directory_;
};

/// A running `tidemark` with pipes for its input and output. It is killed if it outlives this.
class Process {
 public:
  Process(const Workspace& workspace, std::string_view arguments);

  /// Runs another program instead.
  Process(const Workspace& workspace, std::string_view arguments, const std::string& program);

  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Sends no more than a pipe holds, unless the program's output goes to a file.
  void send(std::string_view input) const;
  void close_input();

  /// Waits for a line of standard output, and returns it without its end.
  [[nodiscard]] std::string read_line() const;
  void close_output();

  /// Without the time and the level that begin each line of a run's log. Throws if `tidemark run` gave a line
  /// none.
  [[nodiscard]] std::string errors_so_far() const;

  /// Returns once standard error has `text`, and throws if it does not within a minute.
  void wait_for_error(std::string_view text) const;

  void signal(int number) const;

  /// Whether it has blocked a signal, as the program does once it is ready for it.
  [[nodiscard]] bool blocks(int number) const;

  /// Reads the rest of the output, and waits for the program's end.
  Outcome finish();

 private:
  pid_t id_ = 0;
  int input_ = -1;
  int output_ = -1;
  int errors_ = -1;
  bool keeps_log_;
};

}  // namespace tidemark::testing
