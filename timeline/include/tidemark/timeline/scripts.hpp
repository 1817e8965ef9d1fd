#pragma once

#include <string>
#include <vector>

#include "tidemark/jobs/script.hpp"

namespace tidemark::timeline {

/// Runs each script again for each of its keys, and draws what happens as a page.
[[nodiscard]] std::string page_of(const std::vector<jobs::Script>& scripts);

/// A script's steps beside the panes that they fired, as a table that is safe to show on a terminal.
[[nodiscard]] std::string table_of(const jobs::Script& script, const std::vector<jobs::ScriptPane>& panes);

}  // namespace tidemark::timeline
