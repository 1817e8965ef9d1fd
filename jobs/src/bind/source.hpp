#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bind/binding.hpp"
#include "bind/expression.hpp"
#include "bind/field_sample.hpp"

namespace tidemark::jobs {

/// Binds a source: its times, and the fields that its steps ask for.
class SourceBinder {
 public:
  /// `resolved` must outlive this.
  SourceBinder(const JobSpec& job, const ResolvedSource& resolved, StepNames names, Diagnostics diagnostics,
               Notify notify);
  SourceBinder(const SourceBinder&) = delete;
  SourceBinder& operator=(const SourceBinder&) = delete;

  [[nodiscard]] const ResolvedSource& resolved() const { return resolved_; }

  /// What the step with these `names` sees of it. That must last until both are in the plan.
  [[nodiscard]] std::unique_ptr<Binding> branch(StepNames names);

  /// Once all its steps are bound. It adds nothing if it has a mistake.
  void add_to(plan::Plan& plan);

  /// Adds what becomes of its bad records, after all the steps that may find some.
  void add_bad_to(plan::Plan& plan) const;

 private:
  class Branch;

  std::optional<plan::Scan::Clock> clock(std::string_view option, const std::string& text,
                                         const std::string& format);
  [[nodiscard]] std::optional<std::string> field_named_by(const Phrase& phrase);
  void require_field(const std::string& name);
  Presence presence(const std::string& name);
  std::size_t fetch(const std::string& name, Sharing sharing);
  std::size_t spare() { return scan_.width++; }
  std::optional<Expression> built_in(const std::string& name);
  void verify(const std::string& name);
  const std::optional<FieldSample>& sample();

  const ResolvedSource& resolved_;
  const SourceSpec& spec_;
  Diagnostics diagnostics_;
  Notify notify_;
  bool searches_fields_;  ///< So that a job file's mistake has its line, and `check` finds it.
  RowProperties properties_;
  plan::Scan scan_;
  std::map<std::string, std::size_t> shared_;
  std::vector<const Binding*> branches_;
  std::optional<FieldSample> sample_;
  bool has_sampled_ = false;
  std::optional<plan::Id> id_;
};

}  // namespace tidemark::jobs
