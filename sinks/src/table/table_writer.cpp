#include <fmt/core.h>

#include <filesystem>

#include "commit/pending_output.hpp"
#include "commit/recovery.hpp"
#include "commit/spool.hpp"
#include "table/schema.hpp"
#include "table/table_output.hpp"
#include "tidemark/io/detail/saved.hpp"
#include "tidemark/sinks/detail/table_checks.hpp"
#include "tidemark/sinks/tables.hpp"

namespace tidemark {
namespace sinks {

using detail::TableWriter;
using io::detail::from_saved;
using io::detail::real_clock;
using io::detail::Tag;
using io::detail::to_saved;

namespace {

constexpr Tag tag{"table sink"};

/// The head of a checkpoint's record.
struct SavedTable {
  std::string database;
  TablePlan plan;
  std::uint64_t commits = 0;  ///< With the pending one.
  bool is_pending = false;
  std::uint64_t size = 0;  ///< Of the changes.
};
BOOST_DESCRIBE_STRUCT(SavedTable, (), (database, plan, commits, is_pending, size))

class TableTransaction final : public Transaction {
 public:
  TableTransaction(PendingOutput& pending, TableOutput& output, std::string database,
                   const Checkpoint& checkpoint)
      : changes_(pending, checkpoint),
        output_(output),
        saved_{std::move(database), output.plan(), output.commits()} {
    saved_.size = changes_.size();
    // A job with no results still creates or replaces its table.
    saved_.is_pending = saved_.size > 0 || (checkpoint.settles_output() && saved_.commits == 0);
    if (saved_.is_pending) ++saved_.commits;
  }

  std::string prepare() override { return changes_.store(to_saved(tag, saved_)); }

  void commit() override try {
    if (saved_.is_pending) output_.commit(changes_.read());
    changes_.discard();
  } catch (const Error& error) {
    throw Error(fmt::format("{}. The checkpoint keeps these rows for the next run, unless the step is reset",
                            error.what()));
  }

 private:
  PendingOutput::Taken changes_;
  TableOutput& output_;
  SavedTable saved_;
};

std::optional<SavedTable> saved_table_in(const Recovery& recovery) {
  if (!recovery.prepared) return std::nullopt;
  std::optional<SavedTable> saved = from_saved<SavedTable>(tag, StoredOutput(recovery).head());
  if (!saved && !recovery.committed) refuse_uncommitted(recovery);
  return saved;
}

/// How a database stands to the last checkpoint.
enum class CommitStatus : std::uint8_t { level, lacks_last_commit, ahead };

/// Throws `StateMismatch` if the database lacks commits that the checkpoint cannot make up for.
CommitStatus commit_status_of(Connection& connection, const std::string& table, const SavedTable& saved,
                              const Recovery& recovery, bool has_database) {
  const bool is_uncommitted = saved.is_pending && !recovery.committed;
  const bool has_same_database = saved.database == connection.name();
  if (!is_uncommitted && (!has_same_database || saved.plan.table != table)) return CommitStatus::level;

  const std::uint64_t found =
      has_database ? commits_made(connection, saved.plan.table, {recovery.job_id, recovery.step}) : 0;
  if (is_uncommitted && found + 1 == saved.commits) return CommitStatus::lacks_last_commit;
  if (found >= saved.commits) return found > saved.commits ? CommitStatus::ahead : CommitStatus::level;
  if (!has_same_database) refuse_uncommitted(recovery, saved.database);
  throw StateMismatch(
      recovery.step,
      fmt::format("{} has only {} of the {} commits that step '{}' made to the table \"{}\". Put the "
                  "database back as it was, or reset the step to go on without them",
                  connection.name(), found, saved.commits, recovery.step, saved.plan.table));
}

[[noreturn]] void refuse_rows_ahead(const SavedTable& saved, const Recovery& recovery) {
  throw StateMismatch(
      recovery.step,
      fmt::format(
          "the table \"{}\" has rows from after the state's checkpoint, which this run would not know to "
          "retract. Use the job's latest state, or reset the step to go on although some may stay",
          saved.plan.table));
}

[[noreturn]] void refuse_stale_column(const std::string& step, const std::string& table,
                                      const std::string& column) {
  throw StateMismatch(
      step,
      fmt::format(R"(the job no longer writes the column "{}" of the table "{}", which cannot be null, )"
                  "so an updated row would keep an outdated value there. Drop the column or let it be "
                  "null, or reset the step to leave it alone",
                  column, table));
}

/// Completes the last checkpoint's commit, to the table that it was meant for and with the columns it had.
void catch_up(Connection& connection, const std::string& table, const ColumnTimes& times,
              const SavedTable& saved, const Recovery& recovery, bool must_retract) {
  const CommitStatus status = commit_status_of(connection, table, saved, recovery, true);
  if (status == CommitStatus::ahead && must_retract) refuse_rows_ahead(saved, recovery);
  if (status == CommitStatus::lacks_last_commit) {
    StoredOutput stored(recovery);
    TableOutput(connection, saved.plan, times, TableOutput::Owner{recovery.job_id, recovery.step})
        .commit(stored.read(saved.size));
    stored.discard();
  } else if (status == CommitStatus::ahead && recovery.delivery == Delivery::exactly_once) {
    connection.notify(
        fmt::format("the table \"{}\" has output from after the state's checkpoint, which will be repeated",
                    saved.plan.table));
  }
}

/// Decides when changes are committed: at checkpoints, at the end, or at once.
class SqlWriter final : public TableWriter {
 public:
  SqlWriter(const std::string& database, std::string table, const TableOptions& options)
      : connection_(DatabaseAddress(database), options, real_clock()),
        table_(std::move(table)),
        options_(options) {
    if (table_.empty() || table_.find('\0') != std::string::npos)
      throw InvalidPipeline("the table has no usable name; give it one");
  }

  // Nothing touches the database until `open` has found the options sound.
  void recover(const Recovery& recovery) override { recovery_ = recovery; }

  void open(const TableShape& shape, const StreamTraits& traits) override {
    encoder_ = std::make_unique<ChangeEncoder>(table_, options_, shape, traits);
    const ColumnTimes times(options_.times, traits.zone);
    require_own_table(traits, recovery_ ? recovery_->job_id : "");
    if (!recovery_) {
      output_ = std::make_unique<TableOutput>(connection_, encoder_->plan(), times, std::nullopt);
      if (!traits.endless) spool_ = std::make_unique<Spool>();
      return;
    }
    Recovery& recovery = *recovery_;
    holds_ = recovery.delivery == Delivery::exactly_once;
    require_delivery(traits, recovery);
    if (const std::optional<SavedTable> saved = saved_table_in(recovery)) {
      catch_up(connection_, table_, times, *saved, recovery, must_retract(traits));
      retire_columns(*saved, recovery.step);
    }
    recovery.prepared.reset();
    pending_ = std::make_unique<PendingOutput>(recovery);
    output_ = std::make_unique<TableOutput>(connection_, encoder_->plan(), times,
                                            TableOutput::Owner{recovery.job_id, recovery.step});
  }

  void dry_run(const tidemark::detail::DryRun& context, const TableShape& shape) override {
    const Recovery& recovery = context.recovery;
    const StreamTraits& traits = context.traits;
    encoder_ = std::make_unique<ChangeEncoder>(table_, options_, shape, traits);
    require_delivery(traits, recovery);
    // To connect would make SQLite's file.
    const std::optional<std::string> file = sqlite_file(connection_.name());
    const bool has_database = !file || std::filesystem::exists(*file);
    if (has_database) require_own_table(traits, recovery.job_id);
    if (const std::optional<SavedTable> saved = saved_table_in(recovery)) {
      const bool is_ahead =
          commit_status_of(connection_, table_, *saved, recovery, has_database) == CommitStatus::ahead;
      if (is_ahead && must_retract(traits) && !context.is_in_use) refuse_rows_ahead(*saved, recovery);
      if (has_database) retire_columns(*saved, recovery.step);
    }
    if (!has_database && options_.create == CreateMode::if_needed) return;
    output_ =
        std::make_unique<TableOutput>(connection_, encoder_->plan(), ColumnTimes(options_.times, traits.zone),
                                      TableOutput::Owner{recovery.job_id, recovery.step});
  }

  void encode(const Row& row, const Stamp& stamp, Encoder& changes) const override {
    encoder_->encode(row, stamp, changes);
  }

  void write(std::string_view changes) override {
    if (holds_) return pending_->add(changes);
    if (spool_) return spool_->append(changes);
    output_->commit(SpoolReader(changes), true);
  }

  std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) override {
    return std::make_unique<TableTransaction>(*pending_, *output_, connection_.name(), checkpoint);
  }

  void commit() override {
    if (!recovery_ && output_->commits() == 0) output_->commit(spool_ ? spool_->read() : SpoolReader());
  }

 private:
  void require_own_table(const StreamTraits& traits, const std::string& job) {
    if (traits.endless && (encoder_->plan().replaces || encoder_->plan().upserts))
      require_no_other_job(connection_, encoder_->plan(), job);
  }

  /// Live input may be read in another order the second time, and so give other panes.
  [[nodiscard]] bool must_retract(const StreamTraits& traits) const {
    return traits.endless && traits.retracts && encoder_->plan().upserts;
  }

  void require_delivery(const StreamTraits& traits, const Recovery& recovery) const {
    if (recovery.delivery == Delivery::exactly_once || !must_retract(traits)) return;
    throw InvalidPipeline(fmt::format(
        "the table \"{}\" could keep rows that a restart does not know to retract; deliver exactly once",
        table_));
  }

  /// An updated row must not keep an earlier pane's value in a column that the job no longer computes. The
  /// plan then has the column, so later runs know of it too.
  void retire_columns(const SavedTable& saved, const std::string& step) {
    if (saved.database != connection_.name() || saved.plan.table != table_) return;
    if (saved.plan.columns == encoder_->plan().columns) return;
    std::vector<TableColumn> retired;
    connection_.try_out(table_, [&](Database& database, bool /*in_doubt*/) {
      retired = retired_columns(database, encoder_->plan(), saved.plan);
    });
    for (const TableColumn& column : retired) {
      if (column.refuses_null) refuse_stale_column(step, table_, column.name);
      encoder_->add_null(column.name);
    }
  }

  Connection connection_;
  std::string table_;
  TableOptions options_;
  std::optional<Recovery> recovery_;
  std::unique_ptr<ChangeEncoder> encoder_;
  std::unique_ptr<TableOutput> output_;
  bool holds_ = false;
  std::unique_ptr<PendingOutput> pending_;  // Null without state.
  std::unique_ptr<Spool> spool_;  // A transaction that lasted the run would lock others out for as long.
};

}  // namespace

std::unique_ptr<TableWriter> detail::table_writer(const std::string& database, const std::string& table,
                                                  const TableOptions& options) {
  return std::make_unique<SqlWriter>(database, table, options);
}

}  // namespace sinks

void check_sql_table(const std::string& table, const std::vector<OutputColumn>& columns,
                     const TableOptions& options, const StreamTraits& traits) {
  static_cast<void>(sinks::ChangeEncoder(table, options, {columns}, traits));
}

std::unique_ptr<Sink<Row>> row_sql_table(const std::string& database, const std::string& table,
                                         std::vector<OutputColumn> columns, const TableOptions& options) {
  return std::make_unique<sinks::detail::TableSink<Row, true>>(
      sinks::detail::table_writer(database, table, options),
      [columns = std::move(columns)](const StreamTraits&) { return sinks::detail::TableShape{columns}; });
}

}  // namespace tidemark
