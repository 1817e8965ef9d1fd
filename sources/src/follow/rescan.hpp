#pragma once

#include <cstdint>
#include <string>

#include "follow/log_group.hpp"

namespace tidemark::sources::follow {

// A rescan finds each generation of a group wherever rotation has put it, and gives each file that is new to
// a log, in the order of writing. It changes nothing if a step of a rotation came meanwhile. The caller holds
// the group's mutex.

/// Returns whether it succeeded. Logs but `polled` are woken if they may have more to read. Throws `Error` if
/// a rotated file is lost.
[[nodiscard]] bool rescan(LogGroup& group, Context& context, const FollowedLog& polled);

enum class Verdict : std::uint8_t { unsure, accounted_for, unrelated };

/// Rescans, and says whether a file with a name that looks rotated needs a split of its own.
[[nodiscard]] Verdict rescan_for(LogGroup& group, Context& context, const std::string& path);

}  // namespace tidemark::sources::follow
