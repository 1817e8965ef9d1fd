#pragma once

#include <cstddef>
#include <vector>

#include "graph/item_tracker.hpp"
#include "tidemark/detail/batch.hpp"

namespace tidemark::detail {

/// Makes a source's batch of the items that the merge took from it. The merge is sequential, so it only lists
/// the items, and this runs on any worker. Records that are all of one chunk stay there, and are selected.
class BatchAssembler {
 public:
  void assemble(const ItemTracker& tracker, std::size_t source, Batch& batch);

 private:
  std::vector<Column::Pick> picks_;
};

}  // namespace tidemark::detail
