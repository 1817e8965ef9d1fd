#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "follow/candidates.hpp"

namespace tidemark::sources::follow {

/// Where a known generation is now.
struct Match {
  enum class Kind : std::uint8_t {
    gone,
    found,
    sealed,    ///< In a copy that is shorter than what is known, or whose name does not look rotated.
    nameless,  ///< Only in its open file.
    forgotten  ///< It has given nothing, so its file is better judged as a new one.
  };

  Generation* generation = nullptr;
  FollowedLog* log = nullptr;  ///< Null for the baseline.
  Kind kind = Kind::gone;
  Candidate* file = nullptr;
  bool keeps_content = false;  ///< The generation's own `FileContent` still reads that file.
};

/// Looks for each of the group's generations, changing none. Each file is given to one at most. Nothing if
/// that has shown a new form of rotated name, so that there may be more candidates.
[[nodiscard]] std::optional<std::vector<Match>> match_generations(LogGroup& group, Candidates& candidates,
                                                                  Context& context);

/// The name of a file that is missing from between two numbered ones, and is newer than all that the log has
/// known. `matches` are the group's, and `added` the files that the log is about to be given.
[[nodiscard]] std::optional<std::string> missing_generation(const FollowedLog& log,
                                                            const std::vector<Match>& matches,
                                                            const std::vector<const Candidate*>& added,
                                                            Candidates& candidates);

}  // namespace tidemark::sources::follow
