#pragma once

#include "plan/plan.hpp"
#include "tidemark/jobs/hooks.hpp"

namespace tidemark::jobs {

struct Scanned {
  Input<Row> records;
  Stream<Row> rows;  ///< What its steps read: the records, or the table that they change.
};

/// Adds the source. Throws `InvalidPipeline`.
[[nodiscard]] Scanned add_scan(const plan::Scan& scan, Pipeline& pipeline, const Hooks& hooks,
                               const Notify& notify);

/// The source alone, without the table that its changes would make.
[[nodiscard]] Input<Row> add_records(const plan::Scan& scan, Pipeline& pipeline, const Notify& notify);

}  // namespace tidemark::jobs
