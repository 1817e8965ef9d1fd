#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bind/lineage.hpp"
#include "plan/contents.hpp"

// Release 0.1.0 stored no canonical forms. Of a grouping it kept the calls as they were written, and one list
// of all the formulas behind them and the key. This works out from those which of a job's aggregates it had.

namespace tidemark::jobs {

/// A grouping of the job, in the terms of that release.
struct WrittenGrouping {
  struct Call {
    plan::Content content;
    std::string normal_form;
    Lineage lineage;
    bool is_used_later = false;
  };

  tidemark::detail::Definition definition;
  Lineage key;
  std::vector<Call> aggregates;
};

/// The stored aggregates, of which those that the job no longer has are without a canonical form. Throws
/// `InvalidPipeline` with an objection.
[[nodiscard]] std::vector<plan::Content> recall_aggregates(const WrittenGrouping& now,
                                                           const tidemark::detail::StoredStage& stored);

/// One part of the stage's definition, or empty if it has no such part.
[[nodiscard]] std::string part_of(const tidemark::detail::StoredStage& stored, const std::string& part);

/// Refuses a change that needs what only a later release stores.
[[noreturn]] void refuse_until_rerun(std::string_view part, const std::string& was, const std::string& is);

}  // namespace tidemark::jobs
