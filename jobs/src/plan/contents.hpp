#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tidemark/detail/revisable.hpp"

namespace tidemark::jobs::plan {

/// One of the things that a stage keeps for each window: an aggregate, or a column of the rows of a top.
/// Checkpoints store it.
struct Content {
  std::string canonical_form;  ///< Identifies it, whatever its name, place and spelling.
  std::string name;            ///< The name of the content's column.
  std::string call;            ///< For messages, such as `sum(price)`. Empty for a column of a top.
  std::string function;        ///< Whose stored form its state has.
  /// Where the stage's input has the content's arguments, or the content itself.
  std::vector<std::uint64_t> positions;
  tidemark::detail::Revision since = 0;  ///< The one that added it.
};

/// Something that would go wrong if a column were null only because its window is older than it.
struct Dependent {
  std::string what;               ///< Such as `step 'daily'`.
  bool only_retractions = false;  ///< It is a filter that feeds no state, but must not stop a retraction.
};

/// What a checkpoint's stage is matched with.
struct Contents {
  std::string stage;
  std::vector<Content> list;                    ///< Empty if the stage cannot change.
  std::map<std::string, Dependent> dependents;  ///< By the column's name.

  /// What must stay as it is, in place of the `parts` of the stage's definition.
  tidemark::detail::Definition fixed;
  std::vector<std::string> parts;

  /// The list of a stage that release 0.1.0 has stored, worked out from its definition. Throws
  /// `InvalidPipeline` with an objection.
  std::function<std::vector<Content>(const tidemark::detail::StoredStages&)> recall;
};

}  // namespace tidemark::jobs::plan
