#include <unistd.h>

#include <memory>

#include "console.hpp"
#include "tidemark/jobs/summary.hpp"
#include "verb.hpp"

namespace tidemark::cli {
namespace {

ExitStatus show_state(const StateOptions& state) {
  const StateReport report = inspect_state(state);
  if (isatty(STDOUT_FILENO) == 0) {
    print(to_string(jobs::to_value(report)) + '\n');
  } else {
    for (const std::string& line : jobs::describe(report)) print(printable(line) + '\n');
  }
  return ExitStatus::done;
}

}  // namespace

Verb state_verb() {
  const auto state = std::make_shared<StateOptions>();
  return {
      .name = "state",
      .summary = "Show a job's last checkpoint: positions, watermarks and the size of each step",
      .examples = "It changes nothing, so the job may be running. A terminal gets text, and all else JSON.",
      .operand = jobs::Option{"DIR", "DIR", "The `--state` of a run.", jobs::store(state->directory)},
      .run = [state] { return show_state(*state); }};
}

}  // namespace tidemark::cli
