#pragma once

#include "plan/plan.hpp"
#include "tidemark/jobs/hooks.hpp"

namespace tidemark::jobs {

/// Adds the source. Throws `InvalidPipeline`.
[[nodiscard]] Input<Row> add_scan(const plan::Scan& scan, Pipeline& pipeline, const Hooks& hooks,
                                  const Notify& notify);

}  // namespace tidemark::jobs
