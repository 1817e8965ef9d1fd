#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <string_view>

#include "error_relay.hpp"
#include "tidemark/driver/interruption.hpp"
#include "tidemark/io/detail/descriptor.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::flink {

/// The Java process that submits a job to Flink and sees it to its end: see `Main.java`. It shares this
/// program's standard output and its log, and cancels the job if this program dies.
class Launcher {
 public:
  Launcher(std::string jar, driver::Interruption interruption, const detail::Clock& clock);
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher();

  [[nodiscard]] std::string result_path() const { return directory_ + "/outcome.json"; }

  /// Returns the outcome of a job that succeeded. Throws `InvalidPipeline` if it was refused, `Signalled`
  /// if a signal cancelled it, or else `Error`.
  Value run(const Value& plan);

  /// The latest signal, or zero if none has come.
  [[nodiscard]] int last_signal() const { return last_signal_; }

  /// How the run is to end, once the first signal has decided that.
  [[nodiscard]] const driver::Interruption& interruption() const { return interruption_; }

 private:
  void start();
  void tell(std::string_view line) const;
  int wait();
  void interrupt();

  std::string jar_;
  driver::Interruption interruption_;
  const detail::Clock& clock_;
  std::string directory_;
  sigset_t signals_{};
  pid_t process_ = 0;
  io::detail::Descriptor commands_;
  std::optional<ErrorRelay> errors_;  ///< While the process runs, unless the log is plain.
  int last_signal_ = 0;
  std::string_view last_command_;
};

}  // namespace tidemark::flink
