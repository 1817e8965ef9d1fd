#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bind/context.hpp"

namespace tidemark::jobs {

/// One column of a step's results.
struct BoundAggregate {
  std::string name;
  std::string call;  ///< Such as `sum(price)`. Checkpoints compare it, so its spelling must not change.
  std::shared_ptr<const Aggregate> aggregate;
  std::vector<const Phrase*> used;  ///< The call's arguments and its filter.
  bool follows_event_time = false;
  Type type = Type::any;
  std::optional<ColumnType> column_type;  ///< For a table, if it does not depend on the values.
  const AggregateCall* syntax = nullptr;
  std::vector<std::size_t> positions;  ///< Where the rows have the call's arguments.
};

// These throw `InvalidPipeline` if the call does not suit its function.

[[nodiscard]] std::vector<const Phrase*> arguments_of(const AggregateCall& call,
                                                      const AggregateFunction& function);

/// The name of the call's column.
[[nodiscard]] std::string name_of(const AggregateCall& call);

/// Asks `records` for the arguments. The result refers to `call`. Throws `InvalidPipeline`.
[[nodiscard]] BoundAggregate bind_aggregate(const AggregateCall& call, BindContext& records);

}  // namespace tidemark::jobs
