#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "columns/column_times.hpp"
#include "commit/spool.hpp"
#include "table/connection.hpp"
#include "table/plan.hpp"

namespace tidemark::sinks {

/// Commits changes to one table, each time in one transaction.
///
/// A job with state numbers its commits, and each stores its number in the table `tidemark_commits`. So
/// whatever became of an attempt, by this process or an earlier one, the database itself says whether to
/// repeat it.
class TableOutput {
 public:
  /// The sink of a job with state.
  struct Owner {
    std::string job;
    std::string step;
  };

  /// Does all that a commit would, and takes it back, so that what is wrong shows before any input is read.
  TableOutput(Connection& connection, TablePlan plan, ColumnTimes times, std::optional<Owner> owner);

  [[nodiscard]] const TablePlan& plan() const { return plan_; }

  /// How many there have been: in this run, or with an owner in all runs.
  [[nodiscard]] std::uint64_t commits() const { return commits_; }

  /// Where it cannot be known whether rows were added, it adds them again if `may_repeat`, or else throws.
  void commit(const SpoolReader& changes, bool may_repeat = false);

 private:
  void apply(Database& database, const SpoolReader& changes, bool clears);
  void settle_doubt(bool may_repeat) const;

  Connection& connection_;
  TablePlan plan_;
  ColumnTimes times_;
  std::optional<Owner> owner_;
  std::uint64_t commits_ = 0;
};

/// Throws `InvalidPipeline` if the table has rows, and jobs with state have committed to it, but not `job`.
/// An upsert is let through if `tidemark_commits` marks the table as shared.
void require_no_other_job(Connection& connection, const TablePlan& plan, const std::string& job);

/// How many commits the owner has made to a table.
[[nodiscard]] std::uint64_t commits_made(Connection& connection, const std::string& table,
                                         const TableOutput::Owner& owner);

}  // namespace tidemark::sinks
