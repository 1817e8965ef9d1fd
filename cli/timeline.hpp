#pragma once

#include <string>
#include <vector>

#include "tidemark/jobs/script.hpp"

namespace tidemark::cli {

/// A script's steps beside the panes that they fired, as a table that is safe to show on a terminal.
[[nodiscard]] std::string timeline(const jobs::Script& script, const std::vector<jobs::ScriptPane>& panes);

}  // namespace tidemark::cli
