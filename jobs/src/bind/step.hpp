#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "bind/aggregation.hpp"
#include "bind/context.hpp"
#include "bind/lineage.hpp"
#include "bind/ranking.hpp"
#include "bind/table_columns.hpp"

namespace tidemark::jobs {

/// Binds one step. Later steps may still ask its records for fields, so it joins the plan only after they all
/// have been bound.
class StepBinder {
 public:
  /// `job`, `steps` and `step` must outlive this. Mistakes go to `diagnostics`. `streams` has an entry for
  /// each of the step's lookups, without rows for one in files.
  StepBinder(const JobSpec& job, const JobSyntax& steps, const StepSyntax& step,
             std::unique_ptr<Binding> input, StepNames names, Diagnostics diagnostics,
             const std::vector<LookupTable>& streams = {});
  StepBinder(const StepBinder&) = delete;
  StepBinder& operator=(const StepBinder&) = delete;

  [[nodiscard]] const Relation& output() const { return selected_ ? *selected_ : results_; }

  /// Adds the step's nodes. Its inputs must already be in the plan.
  void add_to(plan::Plan& plan);

  /// Adds what becomes of the records that it finds late.
  void add_late_to(plan::Plan& plan) const;

 private:
  [[nodiscard]] std::unique_ptr<Binding> with_stream_lookups(const JobSpec& job,
                                                             std::unique_ptr<Binding> input,
                                                             const std::vector<LookupTable>& streams);
  void bind_up_to_lookup(const JobSpec& job, std::size_t end, BindContext& records);
  void bind_fields(const JobSpec& job);
  [[nodiscard]] RowProperties shaped(RowProperties properties, const BindContext& records) const;
  void bind_passing(const RowProperties& properties);
  void bind_selection();

  [[nodiscard]] plan::Dedupe dedupe_of(plan::Id records, const Phrase& field, std::size_t position) const;
  [[nodiscard]] plan::Group group_of(plan::Id records, const std::vector<BoundAggregate>& aggregates) const;
  [[nodiscard]] plan::Id add_results(plan::Id records, plan::Plan& plan);

  const JobSyntax& steps_;
  const StepSyntax& step_;
  const StepSpec& spec_;
  StepNames names_;
  Diagnostics diagnostics_;
  std::vector<plan::TableVersion> tables_;
  std::size_t lookups_bound_ = 0;
  std::unique_ptr<Binding> input_;  ///< It includes all up to the step's last lookup in a stream.
  BindContext records_;
  Windows windows_;  ///< Null if they are inherited.
  std::optional<std::size_t> id_;
  std::vector<std::size_t> keys_;
  std::optional<Aggregation> aggregation_;
  std::optional<Ranking> ranking_;
  std::optional<std::size_t> held_record_;  ///< If records pass through, but wait for their pane.
  std::optional<plan::WriteLate::Output> late_output_;
  Relation results_;

  // Only where the columns are chosen from panes or windows, which the first projection comes before.
  std::unique_ptr<Binding> results_input_;
  std::optional<BindContext> results_context_;
  std::optional<Relation> selected_;

  // Once it is in the plan.
  std::optional<Binding::Planned> planned_input_;
  std::vector<plan::Id> stages_;
};

}  // namespace tidemark::jobs
