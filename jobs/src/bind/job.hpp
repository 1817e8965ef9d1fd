#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace tidemark::jobs {

/// Resolves every name in a job. What is wrong goes to `mistakes`, and leaves its part out of the plan.
/// Unless it `needs_inputs`, a source may have none.
[[nodiscard]] plan::Plan bind_job(const JobSpec& job, Mistakes& mistakes, bool needs_inputs);

/// A plan of one source alone, whose rows have the `fields` at these `positions`.
struct SourcePlan {
  plan::Plan plan;
  std::vector<std::size_t> positions;
};

[[nodiscard]] SourcePlan bind_source(const JobSpec& job, const SourceSpec& source,
                                     const std::vector<std::string>& fields, Mistakes& mistakes);

}  // namespace tidemark::jobs
