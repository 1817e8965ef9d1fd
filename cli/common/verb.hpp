#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "tidemark/driver/interruption.hpp"
#include "tidemark/jobs/option.hpp"

namespace tidemark::cli {

using driver::ExitStatus;
using jobs::OptionGroup;

/// One of the program's commands. `main` sets the options that were given and then calls `run`, which owns
/// the description that they fill in. An `InvalidPipeline` from either ends the program with `wrong_usage`,
/// `OutputClosed` ends it quietly, `Signalled` with its own status, and any other exception with `failed`.
struct Verb {
  std::string_view name;
  std::string_view summary;
  std::string_view examples;
  std::optional<jobs::Option> operand;  ///< The arguments without a flag. At least one must be given.
  std::vector<OptionGroup> groups;
  std::function<ExitStatus()> run;
  std::function<bool(std::string_view)>
      is_operand;  ///< Makes the operand optional, and tells it from a stray word.
};

// To add a verb, define its function in a file of its own, declare it here and list it in `main`.
[[nodiscard]] Verb run_verb();
[[nodiscard]] Verb check_verb();
[[nodiscard]] Verb profile_verb();
[[nodiscard]] Verb graph_verb();
[[nodiscard]] Verb schema_verb();
[[nodiscard]] Verb state_verb();
[[nodiscard]] Verb generate_verb();
[[nodiscard]] Verb simulate_verb();
[[nodiscard]] Verb bench_verb();

/// The verbs that describe `verbs`. That list must outlive them, and may come to include them.
[[nodiscard]] Verb completion_verb(const std::vector<Verb>& verbs);
[[nodiscard]] Verb manual_verb(const std::vector<Verb>& verbs);

}  // namespace tidemark::cli
