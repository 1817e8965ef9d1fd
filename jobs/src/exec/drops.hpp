#pragma once

#include <optional>
#include <vector>

#include "exec/dropped_files.hpp"
#include "exec/outputs.hpp"
#include "exec/whole_records.hpp"
#include "plan/plan.hpp"

// What becomes of the records that a job drops.

namespace tidemark::jobs {

/// What a live job has for the drops that have no output. A part whose output is `none` uses it too, and
/// gives it nothing: a checkpoint may have left rows of an earlier run to commit.
struct DropKeeper {
  DroppedFiles files;
  WholeRecords records;
};

/// What one step has found late.
struct LateRecords {
  Stream<Row> all_records;
  std::vector<Stream<Late<Row>>> of_joins;
  std::vector<Stream<Late<Row>>> of_stages;
};

// The `keeper` may be null.

void write_late(const LateRecords& late, const plan::WriteLate& plan, const Outputs& outputs,
                const DropKeeper* keeper);

/// Writes and reports them.
void write_bad(const Stream<BadRecord>& records, const plan::Scan& scan, const Outputs& outputs,
               const DropKeeper* keeper, const Notify& notify);

}  // namespace tidemark::jobs
