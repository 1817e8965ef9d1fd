#pragma once

#include <memory>

#include "bind/binding.hpp"
#include "bind/lineage.hpp"
#include "bind/relation.hpp"

namespace tidemark::jobs {

/// An interval join, whose fields are those of the two sides, each after its side's name and a
/// dot. `job`, `spec` and the sides must outlive it.
[[nodiscard]] std::unique_ptr<Binding> join_of(const JobSyntax& job, const JoinSpec& spec,
                                               const Relation& left, const Relation& right,
                                               std::optional<Duration> lateness, StepNames names,
                                               const Diagnostics& diagnostics);

}  // namespace tidemark::jobs
