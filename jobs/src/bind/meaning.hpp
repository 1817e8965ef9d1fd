#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "bind/lineage.hpp"
#include "plan/contents.hpp"

namespace tidemark::jobs {

/// What a value is, in terms of the fields of the job's sources. Each derived field and each column of an
/// earlier step is replaced by what gives it, so no name, space or bracket that a user chose is left in it.
struct Meaning {
  std::string text;  ///< Checkpoints store it, so its spelling must not change.

  /// The columns of aggregating and ranking steps that it is computed from, by step and name.
  std::set<std::pair<std::string, std::string>> columns;
};

/// Follows names back through a job, which must outlive it.
class Meanings {
 public:
  explicit Meanings(const JobSyntax& job);

  /// Of a field or an expression of the step's records.
  [[nodiscard]] Meaning in_records(const StepSyntax& step, const Phrase& value);

  /// The same among its results, before its `select`.
  [[nodiscard]] Meaning in_results(const StepSyntax& step, const Phrase& value);

  /// Throws `InvalidPipeline` if the call is wrong.
  [[nodiscard]] Meaning of(const StepSyntax& step, const AggregateCall& call);

  /// By the name of each column of the step that has one.
  [[nodiscard]] std::map<std::string, plan::Dependent> dependents_of(const StepSyntax& step);

  /// Whether a later step ranks the results of others, and so stores all their columns.
  [[nodiscard]] bool is_ranked_later(const StepSyntax& step) const;

 private:
  template <class Resolve>
  Meaning of_phrase(const Phrase& phrase, const Resolve& resolve);

  /// As it is after the first `count` of the step's `explode` and `derive`.
  Meaning record_field(const StepSyntax& step, std::size_t count, const std::string& field);
  Meaning input_field(const StepSyntax& step, const std::string& field);
  Meaning result_field(const StepSyntax& step, const std::string& field);
  Meaning output_field(const std::string& step_name, const std::string& field);

  /// What decides which of its records go on and what they are matched with, and what it keeps of them.
  std::vector<Meaning> filters_of(const StepSyntax& step);
  std::vector<Meaning> kept_by(const StepSyntax& step);
  [[nodiscard]] std::vector<const StepSyntax*> steps_after(const StepSyntax& step) const;

  const JobSyntax& job_;
  std::set<std::string> names_;  ///< Of all that steps compute. Some look like expressions.
  std::map<std::tuple<std::string, std::size_t, std::string>, Meaning> known_;  ///< By `record_field`.
};

/// A call as it is written, but for its name and its spelling. Throws `InvalidPipeline` if it is wrong.
[[nodiscard]] std::string normal_form(const AggregateCall& call);

}  // namespace tidemark::jobs
