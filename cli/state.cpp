#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <memory>
#include <optional>

#include "common/verb.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/report/text.hpp"

namespace tidemark::cli {
namespace {

struct StateRequest {
  std::string directory;
  std::optional<std::string> backup;
};

StateReport back_up(const std::string& directory, const std::string& to) {
  // A backup has all the state's files open at once.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  StateReport report = back_up_state(directory, to);
  driver::say(fmt::format("copied checkpoint {} to {}", report.checkpoint, to));
  return report;
}

ExitStatus show_state(const StateRequest& request) {
  const StateReport report = request.backup ? back_up(request.directory, *request.backup)
                                            : inspect_state({.directory = request.directory});
  if (isatty(STDOUT_FILENO) == 0) {
    driver::print(to_string(jobs::to_value(report)) + '\n');
  } else {
    for (const std::string& line : jobs::describe(report)) driver::print(report::printable(line) + '\n');
  }
  return ExitStatus::done;
}

}  // namespace

Verb state_verb() {
  const auto request = std::make_shared<StateRequest>();
  const jobs::Option backup{"backup", "TO",
                            "Copies the state to this new directory, and shows the copy's checkpoint.",
                            jobs::store(request->backup)};
  return {
      .name = "state",
      .summary = "Show a job's last checkpoint: positions, watermarks and the size of each step",
      .examples =
          "It changes nothing in DIR, so the job may be running. A terminal gets text, and all else JSON.",
      .operand = jobs::Option{"DIR", "DIR", "The `--state` of a run.", jobs::store(request->directory)},
      .groups = {{"Backing up", {backup}}},
      .run = [request] { return show_state(*request); }};
}

}  // namespace tidemark::cli
