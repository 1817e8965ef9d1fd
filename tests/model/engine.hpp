#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/splits.hpp"
#include "tidemark/pipeline.hpp"

// Gives the real engine what the model is given.

namespace tidemark::model {

using Entry = Keyed<std::string, std::int64_t>;

/// The input as one source, which skips bad records.
[[nodiscard]] Stream<Entry> read(Pipeline& pipeline, const Input& input);

/// The engine picks its paths by what a combiner allows.
enum class Fold : std::uint8_t {
  list,  ///< The values in order. Not commutative, and cannot retract.
  bag,   ///< The values sorted. Commutative, and retracts.
  sum,   ///< The built-in one.
};

/// One grouping of a chain. It takes the sum of each pane before it, under a key that `keys_joined` keys
/// share.
struct Link {
  Windows windows;  ///< Null keeps the windows of the grouping before.
  Firing firing;
  Fold fold = Fold::list;
  int keys_joined = 1;
};

struct Chained {
  std::vector<Outcome> stages;
  RunSummary summary;
};

/// With `source_per_split`, each split is a source of its own and the chain begins with their flatten.
[[nodiscard]] Chained run_on_engine(const Input& input, const std::vector<Link>& chain,
                                    const RunOptions& options, bool source_per_split = false);

[[nodiscard]] Chained run_on_model(const Input& input, const std::vector<Link>& chain);

[[nodiscard]] std::vector<Stage> stages_of(const std::vector<Link>& chain);

}  // namespace tidemark::model
