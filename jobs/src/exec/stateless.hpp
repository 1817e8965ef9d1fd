#pragma once

#include <optional>
#include <string>

#include "plan/plan.hpp"
#include "tidemark/stream.hpp"

// The steps that keep no state. Each takes a batch at a time.

namespace tidemark::jobs {

struct StatelessStreams {
  Stream<Row> rows;
  /// The rows that the step could not use, if it skips them.
  std::optional<Stream<BadRecord>> bad;
};

[[nodiscard]] StatelessStreams add_branch_rows(const Stream<Row>& records,
                                               const plan::BranchRows& branch_rows, const plan::Scan& scan);
[[nodiscard]] StatelessStreams add_project(const Stream<Row>& input, const plan::Project& project);
[[nodiscard]] Stream<Row> add_apply(const Stream<Row>& input, const plan::Apply& apply);

/// Selects the rows for which `condition`, which cannot fail, is true.
[[nodiscard]] Stream<Row> add_filter(const Stream<Row>& input, const char* kind, Expression condition);

}  // namespace tidemark::jobs
