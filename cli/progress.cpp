#include "progress.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "console.hpp"

namespace tidemark::cli {
namespace {

constexpr Duration redraw_period{500};

bool standard_output_may_be_shown() {
  struct stat status{};
  return isatty(STDOUT_FILENO) != 0 || (fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode));
}

}  // namespace

Progress Progress::logged(Describe describe, std::optional<Duration> period) {
  return {std::move(describe), period, false};
}

Progress Progress::redrawn(Describe describe, bool writes_standard_output,
                           std::optional<Duration> otherwise) {
  if (isatty(STDERR_FILENO) == 0 || (writes_standard_output && standard_output_may_be_shown()))
    return logged(std::move(describe), otherwise);
  return {std::move(describe), redraw_period, true};
}

void Progress::show() {
  if (!period_) return;
  const std::string line = describe_();
  if (redraws_) {
    show_status(line);
  } else if (std::exchange(last_, line) != line) {
    say(line);
  }
}

}  // namespace tidemark::cli
