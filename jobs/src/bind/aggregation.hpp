#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bind/aggregate_call.hpp"
#include "bind/lineage.hpp"
#include "bind/relation.hpp"

namespace tidemark::jobs {

/// A step's `agg`, `having` and `top`.
class Aggregation {
 public:
  /// `step` must outlive this. `keys` are the positions of its keys among the `records`, whose `properties`
  /// this is.
  Aggregation(const StepSyntax& step, BindContext& records, const std::vector<std::size_t>& keys,
              RowProperties properties, const Diagnostics& diagnostics);

  [[nodiscard]] const std::vector<BoundAggregate>& aggregates() const { return aggregates_; }
  [[nodiscard]] Relation output() const { return {.properties = properties_, .own = columns()}; }

  /// Adds all that follows the grouping.
  [[nodiscard]] plan::Id add_results(const JobSyntax& job, plan::Id panes, const StepNames& names,
                                     plan::Plan& plan, const Diagnostics& diagnostics) const;

 private:
  [[nodiscard]] std::vector<TypedColumn> columns() const;

  /// What `having` and `by` see: a pane's columns, and then its window's bounds.
  [[nodiscard]] std::vector<TypedColumn> visible_columns() const;
  [[nodiscard]] Expression bind_to_results(const Phrase& phrase) const;
  void keep_time(std::size_t position);
  void check_names(const Diagnostics& diagnostics) const;

  const StepSyntax& step_;
  RowProperties properties_;
  std::vector<TypedColumn> keys_;
  std::vector<BoundAggregate> aggregates_;
  std::optional<Expression> having_;
  std::optional<Expression> by_;
};

/// Why a step cannot have a column of this name beside another.
[[nodiscard]] std::string named_twice(const std::string& column);

}  // namespace tidemark::jobs
