#include "table/table_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "table/schema.hpp"

namespace tidemark::sinks {
namespace {

using Change = ChangeReader::Change;

/// A job's rows in `tidemark_commits` for one table, within a transaction.
class CommitTable {
 public:
  CommitTable(Database& database, const std::string& table, const TableOutput::Owner& owner)
      : database_(database),
        name_(database.beside(table, "tidemark_commits")),
        sql_(database.table_sql(name_)),
        key_{owner.job, table, owner.step} {
    if (!database.describe(name_)) {
      database.lock(name_);
      database.run(
          fmt::format(
              "CREATE TABLE IF NOT EXISTS {} (job text, table_name text, step text, commits bigint NOT NULL, "
              "PRIMARY KEY (job, table_name, step))",
              sql_),
          {});
    }
    const std::string query =
        fmt::format("SELECT step, commits FROM {} WHERE job = $1 AND table_name = $2", sql_);
    for (const Database::Texts& row : database.run(query, {owner.job, table})) {
      job_has_written_ = true;
      if (row[0] == owner.step) commits_ = std::stoull(row[1]);
    }
  }

  [[nodiscard]] std::uint64_t commits() const { return commits_; }

  /// Under any step's name.
  [[nodiscard]] bool job_has_written() const { return job_has_written_; }

  void count_one_more() {
    database_.run(fmt::format("INSERT INTO {} AS old (job, table_name, step, commits) VALUES ($1, $2, $3, 1) "
                              "ON CONFLICT (job, table_name, step) DO UPDATE SET commits = old.commits + 1",
                              sql_),
                  key_);
  }

 private:
  Database& database_;
  std::string name_;
  std::string sql_;
  Database::Texts key_;
  std::uint64_t commits_ = 0;
  bool job_has_written_ = false;
};

/// Leaves only the last change to each key.
void drop_outdated(std::vector<Change>& batch, std::size_t key_size) {
  std::unordered_set<std::string> keys(batch.size());
  const auto is_outdated = [&](const Change& change) {
    Encoder key;
    for (std::size_t i = 0; i < key_size; ++i) {
      key.put_byte(change.row[i].is_null() ? 0 : 1);
      key.put_blob(to_string(change.row[i]));
    }
    return !keys.emplace(key.bytes()).second;
  };
  std::ranges::reverse(batch);
  std::erase_if(batch, is_outdated);
  std::ranges::reverse(batch);
}

void write_batch(Database& database, const TablePlan& plan, const TableMapping& fit, const ColumnTimes& times,
                 std::vector<Change> batch) {
  for (Change& change : batch) change.row = fit.arrange(std::move(change.row), times);
  if (plan.upserts) drop_outdated(batch, fit.target.key_size);
  std::vector<Row> gone;
  std::vector<Row> rows;
  for (Change& change : batch) (change.deletes ? gone : rows).push_back(std::move(change.row));

  if (!gone.empty()) database.erase(fit.target, gone);
  if (plan.upserts && !plan.has_members()) return database.upsert(fit.target, rows);
  // An update would leave what the earlier record had in the columns that these lack.
  if (plan.upserts) database.erase(fit.target, rows);
  database.insert(fit.target, rows);
}

}  // namespace

TableOutput::TableOutput(Connection& connection, TablePlan plan, ColumnTimes times,
                         std::optional<Owner> owner)
    : connection_(connection), plan_(std::move(plan)), times_(std::move(times)), owner_(std::move(owner)) {
  connection_.try_out(plan_.table, [this](Database& database, bool /*in_doubt*/) {
    if (owner_) {
      CommitTable commit_table(database, plan_.table, *owner_);
      commits_ = commit_table.commits();
      commit_table.count_one_more();
    }
    const std::optional<TableMapping> fit =
        map_table(database, plan_, ChangeReader(plan_, SpoolReader()).columns());
    if (!fit) return;
    write_batch(database, plan_, *fit, times_, {});
    if (fit->lacks_index) {
      connection_.notify(
          fmt::format("the table \"{}\" has no index on {}, so it will be slow to update; add one",
                      plan_.table, names_sql(fit->target.key())));
    }
  });
}

void TableOutput::commit(const SpoolReader& changes, bool may_repeat) {
  connection_.commit(plan_.table, [&](Database& database, bool in_doubt) {
    if (!owner_) {
      const bool clears = plan_.replaces && commits_ == 0;
      if (in_doubt && !clears && !plan_.upserts) settle_doubt(may_repeat);
      apply(database, changes, clears);
      return;
    }
    CommitTable commit_table(database, plan_.table, *owner_);
    if (in_doubt && commit_table.commits() == commits_ + 1) return;
    if (commit_table.commits() != commits_) {
      throw Error(fmt::format(
          "{} counts {} commits to the table \"{}\", but the job has made {}; check that the database has "
          "not gone back to a backup, and that no other job runs on a copy of this state",
          connection_.name(), commit_table.commits(), plan_.table, commits_));
    }
    apply(database, changes, plan_.replaces && !commit_table.job_has_written());
    commit_table.count_one_more();
  });
  ++commits_;
}

void TableOutput::apply(Database& database, const SpoolReader& changes, bool clears) {
  ChangeReader reader(plan_, changes);
  TablePlan keyed = plan_;
  keyed.key = reader.key();
  const std::optional<TableMapping> fit = map_table(database, keyed, reader.columns());
  if (clears && database.describe(plan_.table))
    database.run("DELETE FROM " + database.table_sql(plan_.table), {});
  if (!fit) return;
  if (fit->is_new && commits_ > 0 && !plan_.has_members())
    connection_.notify(fmt::format(
        "WARNING: the table \"{}\" was gone, so it is made again, without its earlier rows", plan_.table));
  for (std::vector<Change> batch; !(batch = reader.next()).empty();)
    write_batch(database, plan_, *fit, times_, std::move(batch));
}

void TableOutput::settle_doubt(bool may_repeat) const {
  const std::string doubt =
      fmt::format("the connection to {} was lost during a commit, so the table \"{}\" may have its rows",
                  connection_.name(), plan_.table);
  if (!may_repeat) throw Error(doubt + " or not; look before running again. A job with state can tell");
  connection_.notify("WARNING: " + doubt + " twice; a job with state never repeats any");
}

void require_no_other_job(Connection& connection, const TablePlan& plan, const std::string& job) {
  const std::string& table = plan.table;
  const std::string anyone = "shared";  // No job has this id.
  bool is_taken = false;
  std::string commit_table_sql;
  connection.try_out(table, [&](Database& database, bool /*in_doubt*/) {
    const std::string commit_table = database.beside(table, "tidemark_commits");
    if (!database.describe(commit_table) || !database.describe(table)) return;
    commit_table_sql = database.table_sql(commit_table);
    const std::vector<Database::Texts> jobs =
        database.run(fmt::format("SELECT job FROM {} WHERE table_name = $1", commit_table_sql), {table});
    if (!plan.replaces && std::ranges::count(jobs, Database::Texts{anyone}) > 0) return;
    is_taken = !jobs.empty() && std::ranges::count(jobs, Database::Texts{job}) == 0 &&
               !database.run(fmt::format("SELECT 1 FROM {} LIMIT 1", database.table_sql(table)), {}).empty();
  });
  if (!is_taken) return;
  if (!plan.replaces) {
    std::string literal;
    for (const char letter : table) literal.append(letter == '\'' ? 2 : 1, letter);
    throw InvalidPipeline(fmt::format(
        "the table \"{}\" in {} has rows that a job with other state has committed, and this one could "
        "overwrite them with partial results; give that job's state or another table, or empty this one "
        "first. If jobs are meant to share it, say so with: INSERT INTO {} VALUES ('{}', '{}', '', 0)",
        table, connection.name(), commit_table_sql, anyone, literal));
  }
  throw InvalidPipeline(fmt::format(
      "the table \"{}\" in {} has rows that a job with other state has committed, and replacing it "
      "would lose them; give that job's state or another table, or empty this one first",
      table, connection.name()));
}

std::uint64_t commits_made(Connection& connection, const std::string& table,
                           const TableOutput::Owner& owner) {
  std::uint64_t commits = 0;
  connection.try_out(table, [&](Database& database, bool /*in_doubt*/) {
    commits = CommitTable(database, table, owner).commits();
  });
  return commits;
}

}  // namespace tidemark::sinks
