#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bind/context.hpp"
#include "bind/lineage.hpp"
#include "bind/relation.hpp"

namespace tidemark::jobs {

/// Fails the rows whose value is no number, no time and not null.
[[nodiscard]] Expression as_score(const Expression& values);

/// `contents` says what a row holds.
[[nodiscard]] plan::Top top_of(plan::Id rows, const StepSpec& spec, Expression score,
                               const std::vector<std::string>& contents, const StepNames& names);

/// The `top` of a step that has no aggregates, and so ranks the results of an earlier one.
class Ranking {
 public:
  /// `step` must outlive this.
  Ranking(const StepSyntax& step, BindContext& results, const RowProperties& properties,
          const Diagnostics& diagnostics);

  [[nodiscard]] const Relation& output() const { return output_; }
  [[nodiscard]] plan::Id add_to(const JobSyntax& job, plan::Id results, const StepNames& names,
                                plan::Plan& plan, const Diagnostics& diagnostics) const;

 private:
  const StepSyntax& step_;
  const StepSpec& spec_;
  std::vector<std::string> input_key_;
  Relation output_;
  std::vector<std::string> contents_;
  /// The positions of the contents, and then of the score.
  std::vector<std::size_t> positions_;
};

}  // namespace tidemark::jobs
