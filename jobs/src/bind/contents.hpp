#pragma once

#include <string>
#include <vector>

#include "bind/aggregate_call.hpp"
#include "bind/lineage.hpp"
#include "plan/plan.hpp"

// These describe what the stages of a step keep, so that a later run can tell what it has in common with a
// checkpoint.

namespace tidemark::jobs {

/// The contents of the step's grouping, which has its names and its definition.
[[nodiscard]] plan::Contents contents_of(const JobSyntax& job, const StepSyntax& step,
                                         const plan::Group& group,
                                         const std::vector<BoundAggregate>& aggregates);

/// The contents of the top of that grouping, whose rows are its panes and then their window's bounds.
[[nodiscard]] plan::Contents contents_of_top(const JobSyntax& job, const StepSyntax& step,
                                             const plan::Group& group);

/// The contents of the top of a step without aggregates, whose rows are these `columns` and then their score.
/// `key` tells them apart.
[[nodiscard]] plan::Contents contents_of_ranking(const JobSyntax& job, const StepSyntax& step,
                                                 const StepNames& names,
                                                 const std::vector<std::string>& columns,
                                                 const std::vector<std::string>& key);

}  // namespace tidemark::jobs
