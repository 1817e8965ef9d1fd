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

/// A value's definition in terms of the fields of the job's sources, by which a later run recognises it. Each
/// derived field and each column of an earlier step is replaced by what gives it, so no name, space or
/// bracket that a user chose is left in it.
struct CanonicalForm {
  std::string text;  ///< Checkpoints store it, so its spelling must not change.

  /// The columns of aggregating and ranking steps that it is computed from, by step and name.
  std::set<std::pair<std::string, std::string>> columns;
};

/// Works out canonical forms by following names back through a job, which must outlive it.
class Canonicalizer {
 public:
  explicit Canonicalizer(const JobSyntax& job);

  /// The form of a field or an expression of the step's records.
  [[nodiscard]] CanonicalForm in_records(const StepSyntax& step, const Phrase& value);

  /// The form of a field or an expression of the step's results, before its `select`.
  [[nodiscard]] CanonicalForm in_results(const StepSyntax& step, const Phrase& value);

  /// The form of an aggregate. Throws `InvalidPipeline` if the call is wrong.
  [[nodiscard]] CanonicalForm of(const StepSyntax& step, const AggregateCall& call);

  /// What depends on the step's columns, by the name of each column that something depends on.
  [[nodiscard]] std::map<std::string, plan::Dependent> dependents_of(const StepSyntax& step);

  /// Whether a later step ranks the results of others, and so stores all their columns.
  [[nodiscard]] bool is_ranked_later(const StepSyntax& step) const;

 private:
  template <class Resolve>
  CanonicalForm of_phrase(const Phrase& phrase, const Resolve& resolve);

  /// The form of a record's field after the first `count` of the step's `explode` and `derive`.
  CanonicalForm record_field(const StepSyntax& step, std::size_t count, const std::string& field);
  CanonicalForm input_field(const StepSyntax& step, const std::string& field);
  CanonicalForm result_field(const StepSyntax& step, const std::string& field);
  CanonicalForm output_field(const std::string& step_name, const std::string& field);

  /// What decides which of its records go on and what they are matched with, and what it keeps of them.
  std::vector<CanonicalForm> filters_of(const StepSyntax& step);
  std::vector<CanonicalForm> kept_by(const StepSyntax& step);
  [[nodiscard]] std::vector<const StepSyntax*> steps_after(const StepSyntax& step) const;

  const JobSyntax& job_;
  /// The names of all that steps compute. Some look like expressions.
  std::set<std::string> names_;
  std::map<std::tuple<std::string, std::size_t, std::string>, CanonicalForm> known_;  ///< By `record_field`.
};

/// A call as it is written, but for its name and its spelling. Throws `InvalidPipeline` if it is wrong.
[[nodiscard]] std::string normal_form(const AggregateCall& call);

}  // namespace tidemark::jobs
