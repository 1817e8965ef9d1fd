#pragma once

#include <set>
#include <string>
#include <vector>

#include "parse/step_syntax.hpp"

// A checkpoint holds values that formulas gave, so it must refuse a job in which those have changed. These
// list each `explode`, `derive` and `select` that leads to some values, back to a source or an aggregate.
// Checkpoints store the list, so its spelling must not change.

namespace tidemark::jobs {

/// All the steps that a job spells out.
using JobSyntax = std::vector<StepSyntax>;

struct Lineage {
  std::set<std::string> formulas;
  std::set<std::string> fields;  ///< All the names on the way, whether a formula gives them or not.
};

// These two are for fields or expressions of the step's own records.

[[nodiscard]] Lineage lineage_of(const JobSyntax& job, const StepSyntax& step,
                                 const std::vector<const Phrase*>& values);
[[nodiscard]] std::string formulas_behind(const JobSyntax& job, const StepSyntax& step,
                                          const std::vector<const Phrase*>& values);

/// The formulas behind a join's fields, whose names begin with those of their sides.
[[nodiscard]] std::string formulas_behind(const JobSyntax& job, const JoinSpec& join,
                                          const std::vector<std::string>& fields);

}  // namespace tidemark::jobs
