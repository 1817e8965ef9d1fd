#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

#include "bigquery/load_file.hpp"
#include "bigquery/loader.hpp"
#include "bigquery/schema.hpp"
#include "commit/recovery.hpp"
#include "table/database.hpp"
#include "table/plan.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/fingerprint.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/saved.hpp"
#include "tidemark/sinks/bigquery.hpp"

namespace tidemark {
namespace sinks {

namespace fs = std::filesystem;
using detail::TableWriter;
using io::detail::add_input_prefix;
using io::detail::advice;
using io::detail::bigquery_service;
using io::detail::from_saved;
using io::detail::in_users_terms;
using io::detail::integer_of;
using io::detail::items_of;
using io::detail::member_of;
using io::detail::parse_json;
using io::detail::Tag;
using io::detail::text_of;
using io::detail::to_json;
using io::detail::to_saved;
using io::detail::url_escaped;

namespace {

constexpr Tag tag{"BigQuery sink"};

struct SavedLoads {
  std::string replaced;  // The table whose earlier rows are gone once `load` is complete, if any.
  std::optional<Load> load;
};
BOOST_DESCRIBE_STRUCT(SavedLoads, (), (replaced, load))

void complete_stored(GoogleApi& api, const Load& load, const Descriptor& rows) try {
  complete(api, load, rows);
} catch (const Error& error) {
  throw Error(
      fmt::format("{}. The state keeps this load for the next run, unless the step is reset", error.what()));
}

/// As in a file, a name that cannot be had gets a prefix. `taken` has folded names, and gains these.
std::vector<std::string> free_names(std::vector<std::string> names, std::set<std::string>& taken) {
  const auto take = [&](const std::string& name) {
    return name.empty() || (!is_reserved_name(name) && taken.insert(folded(name)).second);
  };
  std::vector<std::string*> refused;
  for (std::string& name : names) {
    if (!take(name)) refused.push_back(&name);
  }
  for (std::string* name : refused) {
    while (!take(*name)) add_input_prefix(*name);
  }
  return names;
}

/// The rows between two checkpoints. Their job's id is stored before BigQuery hears of it.
class Loading final : public Transaction {
 public:
  Loading(GoogleApi& api, SavedLoads saved, std::unique_ptr<LoadFile> rows)
      : api_(api), saved_(std::move(saved)), rows_(std::move(rows)) {}

  std::string prepare() override {
    if (rows_) rows_->sync();
    return to_saved(tag, saved_);
  }

  void commit() override {
    if (!saved_.load) return;
    complete_stored(api_, *saved_.load, rows_->file());
    rows_->remove();
  }

 private:
  GoogleApi& api_;
  SavedLoads saved_;
  std::unique_ptr<LoadFile> rows_;  // Null if there is no load.
};

class LoadJobWriter final : public TableWriter {
 public:
  LoadJobWriter(const BigQueryTable& table, const BigQueryOptions& options)
      : table_(table),
        options_(options),
        name_(fmt::format("{}.{}.{}", table.project, table.dataset, table.name)),
        api_(options.connection, bigquery_service),
        schema_(name_, options.types),
        must_replace_(options.write == WriteMode::replace) {
    if (table.project.empty() || table.dataset.empty() || table.name.empty())
      throw InvalidPipeline(
          in_users_terms("a BigQuery table needs a project, a dataset and a name; give --table"));
    if (options.write == WriteMode::upsert)
      throw InvalidPipeline(in_users_terms(
          "BigQuery is written by load jobs, which cannot upsert; use --write append or replace"));
    if (options.schema.empty()) return;
    schema_.adopt(parse_json(options.schema).value_or(Value{}));
    schema_.allow_rounding();
  }

  void recover(const Recovery& recovery) override {
    has_state_ = true;
    const fs::path directory =
        recovery.directory.empty() ? fs::temp_directory_path() : fs::path(recovery.directory);
    spool_prefix_ = directory / fmt::format("bigquery-{}-{:08x}-", recovery.job_id, checksum(recovery.step));
    const std::optional<SavedLoads> saved = from_saved<SavedLoads>(tag, recovery.prepared.value_or(""));
    if (recovery.prepared && !recovery.committed) {
      if (!saved) refuse_uncommitted(recovery);
      if (saved->load) complete_stored(api_, *saved->load, LoadFile::reopen(spool_prefix_, saved->load->id));
    }
    LoadFile::remove_all(spool_prefix_);
    if (saved && saved->replaced == name_) must_replace_ = false;
  }

  // A dry run can use `open`, which only looks at the table.
  void dry_run(const tidemark::detail::DryRun& context, const TableShape& shape) override {
    const Recovery& recovery = context.recovery;
    const StreamTraits& traits = context.traits;
    has_state_ = true;
    const std::optional<SavedLoads> saved = from_saved<SavedLoads>(tag, recovery.prepared.value_or(""));
    if (recovery.prepared && !recovery.committed && !saved) refuse_uncommitted(recovery);
    if (saved && saved->replaced == name_) must_replace_ = false;
    if (recovery.checkpoint > 0 || (must_replace_ && traits.endless)) open(shape, traits);
  }

  void open(const TableShape& shape, const StreamTraits& traits) override {
    encoder_ = std::make_unique<ChangeEncoder>(
        name_, TableOptions{.write = WriteMode::append, .types = options_.types}, shape, traits);
    times_ = std::make_unique<ColumnTimes>(options_.times, traits.zone);
    look_at_table(traits.endless);
    const TablePlan& plan = encoder_->plan();
    const std::vector<std::string> names = free_names(plan.columns, own_names_);
    for (std::size_t i = 0; i < names.size(); ++i) {
      const std::string& name = names[i];
      const bool is_left_out = std::ranges::count(plan.optional, name) > 0 && !schema_.can_have(name);
      const auto type = plan.types.find(plan.columns[i]);
      if (!is_left_out && !name.empty())
        schema_.expect(name, type == plan.types.end() ? MaybeType{} : type->second);
      columns_.push_back({name, is_left_out});
    }
    if (has_state_) return;
    spool_prefix_ = fs::temp_directory_path() / "bigquery-";
    if (traits.endless && options_.connection.notify)
      options_.connection.notify(
          name_ +
          in_users_terms(" gets its rows only when the run ends; give --state to load them as it goes"));
  }

  void encode(const Row& row, const Stamp& stamp, Encoder& changes) const override {
    encoder_->encode(row, stamp, changes);
  }

  void write(std::string_view changes) override {
    for (Decoder decoder(changes); !decoder.at_end();) {
      decoder.get_byte();  // No change is a deletion.
      line_ = "{";
      for (const auto& [name, is_left_out] : columns_) {
        const auto value = decode<Value>(decoder);
        if (name.empty()) {
          add_members(value);
        } else if (!is_left_out) {
          add(name, value);
        }
      }
      schema_.end_row();
      spool().write(line_ += "}\n");
    }
  }

  std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) override {
    std::optional<Load> load = needs_load(checkpoint.settles_output()) ? std::optional{seal()} : std::nullopt;
    const bool replaced = options_.write == WriteMode::replace && !must_replace_;
    return std::make_unique<Loading>(api_, SavedLoads{replaced ? name_ : "", std::move(load)},
                                     std::move(spool_));
  }

  void commit() override {
    if (has_state_ || !needs_load(true)) return;
    const Load load = seal();
    complete(api_, load, spool().file());
  }

 private:
  struct Written {
    std::string name;  // Empty for an object of columns.
    bool is_left_out = false;
  };

  void look_at_table(bool is_live) {
    const std::string path = fmt::format("/bigquery/v2/projects/{}/datasets/{}", url_escaped(table_.project),
                                         url_escaped(table_.dataset));
    const Value dataset = api_.find(path, "write to " + name_);
    if (dataset.is_null()) {
      throw InvalidPipeline(fmt::format("there is no dataset {0}.{1}; create it, as with `bq mk {0}:{1}`",
                                        table_.project, table_.dataset));
    }
    location_ = text_of(member_of(dataset, "location"));

    const Value table = api_.find(path + "/tables/" + url_escaped(table_.name), "write to " + name_);
    const bool may_create = options_.create == CreateMode::if_needed;
    if (table.is_null() && !may_create)
      throw InvalidPipeline(advice("there is no table {}; create it, or use --create if-needed", name_));
    if (const std::string_view kind = text_of(member_of(table, "type")); !kind.empty() && kind != "TABLE") {
      throw InvalidPipeline(advice("{} is of the type {}, which takes no rows; give another --table", name_,
                                   excerpt(Value::text(kind))));
    }
    // A table does not say who wrote it, so any rows may be those of a job whose state was lost.
    if (is_live && has_state_ && must_replace_ &&
        integer_of(to_number_or_null(member_of(table, "numRows")), 0) > 0) {
      throw InvalidPipeline(
          advice("{} may hold rows of an earlier run, which would be lost, as this job's state has yet to "
                 "write to it (check that --state is the right directory); use --write append, empty the "
                 "table, or give another --table",
                 name_));
    }
    own_fields_ = member_of(member_of(table, "schema"), "fields");
    exists_ = !items_of(own_fields_).empty();
    if (exists_ && (!must_replace_ || (!may_create && options_.schema.empty()))) keep_schema();
  }

  void keep_schema() {
    schema_.adopt(own_fields_);
    keeps_schema_ = true;
  }

  void add(const std::string& name, const Value& value) {
    if (line_.size() > 1) line_ += ',';
    schema_.append_member(line_, name, value, *times_);
  }

  void add_members(const Value& record) {
    if (record.kind() != Value::Kind::object) return;
    const std::span<const Member> members = record.as_object();
    if (!std::ranges::equal(members, last_members_, {}, &Member::name)) {
      last_members_.resize(members.size());
      std::ranges::transform(members, last_members_.begin(), &Member::name);
      std::set<std::string> taken = own_names_;
      member_columns_ = free_names(last_members_, taken);
    }
    for (std::size_t i = 0; i < members.size(); ++i) add(member_columns_[i], members[i].value);
  }

  /// A run that replaces the table does so even if it has no rows.
  [[nodiscard]] bool needs_load(bool last) const {
    return spool_ || (last && must_replace_ && (exists_ || !schema_.empty()));
  }

  /// `WRITE_TRUNCATE` also takes away the table's constraints and its policies on rows and columns.
  [[nodiscard]] const char* write_disposition() const {
    if (!must_replace_) return "WRITE_APPEND";
    return keeps_schema_ ? "WRITE_TRUNCATE_DATA" : "WRITE_TRUNCATE";
  }

  LoadFile& spool() {
    if (!spool_) spool_ = std::make_unique<LoadFile>(spool_prefix_, has_state_);
    return *spool_;
  }

  /// Describes the load of what has been spooled. Those after it add to the table that it leaves.
  Load seal() {
    const bool may_create = options_.create == CreateMode::if_needed;
    if (schema_.empty() && exists_) keep_schema();
    std::vector<Member> configuration{
        {"destinationTable", Value::object({{"projectId", Value::text(table_.project)},
                                            {"datasetId", Value::text(table_.dataset)},
                                            {"tableId", Value::text(table_.name)}})},
        {"sourceFormat", Value::text("NEWLINE_DELIMITED_JSON")},
        {"createDisposition", Value::text(may_create ? "CREATE_IF_NEEDED" : "CREATE_NEVER")},
        {"writeDisposition", Value::text(write_disposition())}};
    if (!keeps_schema_ && (must_replace_ || !exists_))
      configuration.push_back({"schema", Value::object({{"fields", schema_.fix()}})});
    must_replace_ = false;
    exists_ = true;
    return {spool().id(),  table_.project, location_, name_, to_json(Value::object(std::move(configuration))),
            spool().size()};
  }

  BigQueryTable table_;
  BigQueryOptions options_;
  std::string name_;
  GoogleApi api_;
  BigQuerySchema schema_;
  std::unique_ptr<ChangeEncoder> encoder_;
  std::unique_ptr<ColumnTimes> times_;
  std::vector<Written> columns_;
  std::set<std::string> own_names_;          // Of the `columns_`, folded.
  std::vector<std::string> last_members_;    // The names in the last object of columns,
  std::vector<std::string> member_columns_;  // and what they became.

  std::string location_;
  Value own_fields_;     // The table's, when the run began.
  bool exists_ = false;  // With a schema, once the loads so far are complete.
  bool keeps_schema_ = false;
  bool must_replace_;

  bool has_state_ = false;
  std::string spool_prefix_;
  std::unique_ptr<LoadFile> spool_;  // Null until there is a row since the last cut.
  std::string line_;
};

}  // namespace

std::unique_ptr<TableWriter> detail::bigquery_writer(const BigQueryTable& table,
                                                     const BigQueryOptions& options) {
  return std::make_unique<LoadJobWriter>(table, options);
}

}  // namespace sinks

BigQueryTable parse_bigquery_uri(std::string_view uri, std::string name) {
  const std::string_view rest = is_bigquery_uri(uri) ? uri.substr(uri.find("//") + 2) : "";
  const std::size_t slash = rest.find('/');
  if (std::ranges::count(rest, '/') != 1 || slash == 0 || slash + 1 == rest.size())
    throw InvalidPipeline(
        io::detail::advice("{} is not a dataset; write bigquery://PROJECT/DATASET, with --table NAME", uri));
  return {std::string(rest.substr(0, slash)), std::string(rest.substr(slash + 1)), std::move(name)};
}

std::unique_ptr<Sink<Row>> row_bigquery(const BigQueryTable& table, std::vector<OutputColumn> columns,
                                        const BigQueryOptions& options) {
  return std::make_unique<sinks::detail::TableSink<Row, true>>(
      sinks::detail::bigquery_writer(table, options),
      [shape = sinks::detail::TableShape{std::move(columns)}](const StreamTraits&) { return shape; });
}

}  // namespace tidemark
