#pragma once

#include "plan/plan.hpp"
#include "tidemark/jobs/hooks.hpp"

namespace tidemark::jobs {

/// Adds the plan's steps to `pipeline`, which then needs nothing of it. What the engine refuses goes to the
/// `diagnostics` of its node, and all that depends on that is left out.
void add_plan(const plan::Plan& plan, const JobSpec& job, Pipeline& pipeline, const Hooks& hooks,
              const Notify& notify);

}  // namespace tidemark::jobs
