#include "progress.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "console.hpp"

namespace tidemark::cli {
namespace {

constexpr Duration redraw_period{500};
constexpr Duration check_period{1000};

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
  if (!can_redraw(writes_standard_output)) return logged(std::move(describe), otherwise);
  return {std::move(describe), redraw_period, true};
}

bool Progress::can_redraw(bool writes_standard_output) {
  return isatty(STDERR_FILENO) != 0 && is_log_plain() &&
         !(writes_standard_output && standard_output_may_be_shown());
}

Duration Progress::pause() const {
  const Duration longest = check_ ? check_period : std::chrono::hours{24};
  return std::min(period_.value_or(longest), longest);
}

void Progress::show() {
  if (check_) check_();
  const auto now = std::chrono::steady_clock::now();
  if (!period_ || std::chrono::ceil<Duration>(now - shown_) < *period_) return;
  shown_ = now;
  const std::string line = describe_();
  if (redraws_) {
    show_status(line);
  } else if (std::exchange(last_, line) != line) {
    say(line);
  }
}

}  // namespace tidemark::cli
