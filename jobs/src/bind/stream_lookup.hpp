#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bind/context.hpp"
#include "bind/table_columns.hpp"

namespace tidemark::jobs {

/// A step's records as far as a lookup in a stream, which has state and so ends their projection.
struct RecordsSoFar {
  explicit RecordsSoFar(std::unique_ptr<Binding> from) : input(std::move(from)), context(*input) {}

  std::unique_ptr<Binding> input;
  BindContext context;
  RowProperties properties;
};

/// What it refers to must outlive the binding.
struct StreamLookup {
  const LookupSpec& spec;
  const std::vector<LookupKey>& on;
  LookupTable table;
  StepNames names;       ///< The names of the lookup's own steps.
  std::string formulas;  ///< The formulas that the lookup's key comes from.
  std::optional<Duration> lateness;
  const RunOptions& run;
};

/// The records, each with the columns of the row that was valid at its event time. Mistakes go to
/// `diagnostics`.
[[nodiscard]] std::unique_ptr<Binding> look_up(std::unique_ptr<RecordsSoFar> records, StreamLookup lookup,
                                               const Diagnostics& diagnostics);

}  // namespace tidemark::jobs
