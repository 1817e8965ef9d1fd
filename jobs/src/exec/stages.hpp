#pragma once

#include <optional>

#include "exec/whole_records.hpp"
#include "plan/plan.hpp"
#include "tidemark/stream.hpp"

// The steps that keep state. Each throws `InvalidPipeline` for what the engine refuses. `whole` is null
// unless the job keeps the late records that have no output.

namespace tidemark::jobs {

struct StageStreams {
  Stream<Row> rows;

  /// The late rows, if something takes them. Those of a join or a lookup are rows of one object, or of null
  /// to skip.
  std::optional<Stream<Late<Row>>> late;
};

[[nodiscard]] StageStreams add_dedupe(const Stream<Row>& input, const plan::Dedupe& dedupe,
                                      const WholeRecords* whole);
[[nodiscard]] StageStreams add_group(const Stream<Row>& input, const plan::Group& group,
                                     const WholeRecords* whole);
[[nodiscard]] StageStreams add_join(const Stream<Row>& left, const Stream<Row>& right, const plan::Join& join,
                                    const WholeRecords* whole);
[[nodiscard]] StageStreams add_lookup(const Stream<Row>& records, const Stream<Row>& table,
                                      const plan::Lookup& lookup, const WholeRecords* whole);
[[nodiscard]] Stream<Row> add_top(const Stream<Row>& input, const plan::Top& top);

}  // namespace tidemark::jobs
