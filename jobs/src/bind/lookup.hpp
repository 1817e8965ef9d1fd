#pragma once

#include <vector>

#include "bind/context.hpp"
#include "tidemark/jobs/diagnostics.hpp"

namespace tidemark::jobs {

/// Reads the table, and gives each record the other columns of the row with its key, or nulls. The version
/// that it returns has yet to be named.
[[nodiscard]] plan::TableVersion bind_lookup(const JobSpec& job, const LookupSpec& spec,
                                             const std::vector<LookupKey>& on, BindContext& records,
                                             const Diagnostics& diagnostics);

}  // namespace tidemark::jobs
