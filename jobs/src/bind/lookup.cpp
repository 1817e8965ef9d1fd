#include "bind/lookup.hpp"

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "errors/refuse.hpp"
#include "functions/kernel.hpp"
#include "tidemark/io/detail/fingerprint.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/jobs/hooks.hpp"
#include "tidemark/jobs/key.hpp"
#include "tidemark/jobs/resolved_source.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/sources/files.hpp"

// Binds a lookup in files. The table is read into memory while the job is built, and the lookup becomes an
// expression of the step's projection, with no state.

namespace tidemark::jobs {
namespace {

struct LoadedTable {
  std::vector<std::string> columns;
  /// A row may end before the columns that later rows brought.
  std::vector<std::vector<Value>> rows;
  std::unordered_map<std::string, std::int64_t> row_of_key;
};

/// The bytes that stand for the values `value_of(0)` to `value_of(size - 1)`. Nothing if one is null.
std::optional<std::string> key_of(std::size_t size, const auto& value_of) {
  static thread_local Encoder encoder;
  encoder.clear();
  for (std::size_t i = 0; i < size; ++i) {
    const Value& value = value_of(i);
    if (is_absent(value)) return std::nullopt;
    encode_identity(value, encoder);
  }
  return std::string(encoder.bytes());
}

void add_row(LoadedTable& table, const Value& record, const std::vector<std::string>& key) {
  std::vector<Value>& row = table.rows.emplace_back();
  for (const auto& [name, value] : record.as_object()) {
    if (std::ranges::count(key, name) > 0) continue;
    const std::size_t column = std::ranges::find(table.columns, name) - table.columns.begin();
    if (column == table.columns.size()) table.columns.push_back(name);
    row.resize(std::max(row.size(), column + 1));
    row[column] = value;
  }
}

LoadedTable read_table(const JobSpec& job, const LookupSpec& spec, const std::vector<std::string>& key) try {
  std::vector<Field> fields(key.size());
  std::ranges::transform(key, fields.begin(), [](const std::string& name) { return Field{name}; });
  for (const auto name : {Field::whole_record, Field::file, Field::line_number})
    fields.push_back({std::string(name)});

  LoadedTable table;
  Pipeline pipeline;
  auto rows = spec.supplier ? spec.supplier->source(fields)
                            : row_files(spec.inputs, fields, spec.format, stores_of(job));
  pipeline.read(std::move(rows)).for_each([&](const Row& row) {
    const auto bytes = key_of(key.size(), [&](std::size_t i) -> const Value& { return row[i]; });
    if (!bytes) return;
    if (!table.row_of_key.try_emplace(*bytes, std::ssize(table.rows)).second) {
      refuse("{}, line {}: an earlier row has the same {}; keep one row for each",
             to_string(row[key.size() + 1]), to_string(row.back()), listed(key));
    }
    add_row(table, row[key.size()], key);
  });
  pipeline.run({.threads = 1});
  if (table.rows.empty())
    refuse("the table has no row with a {}, so its columns are unknown; add one", listed(key));
  return table;
} catch (const BadInput& error) {
  refuse("{}", error.what());
}

std::string whereabouts_of(const LookupSpec& spec) { return spec.supplier ? "memory" : listed(spec.inputs); }

/// Checkpoints store it.
std::uint64_t digest_of(const LoadedTable& table) {
  std::uint64_t sum = 0;
  Encoder cell;
  for (const auto& [key, row] : table.row_of_key) {
    for (std::size_t column = 0; column < table.rows[row].size(); ++column) {
      if (table.rows[row][column].is_null()) continue;
      cell.clear();
      cell.put_blob(key);
      cell.put_blob(table.columns[column]);
      cell.put_blob(to_string(table.rows[row][column]));
      // CRCs are linear, so their plain sum would often miss two cells that have changed places.
      const std::uint64_t crc = io::detail::checksum(cell.bytes());
      sum += crc * crc;
    }
  }
  return sum;
}

Expression index_in(std::shared_ptr<const LoadedTable> table, std::vector<Expression> key) {
  return {Type::any, [table = std::move(table), key = std::move(key)](const Frame& frame) {
            std::vector<Operand> parts;
            parts.reserve(key.size());
            for (const Expression& part : key) parts.push_back(part(frame));
            std::vector<Cursor> cursors(parts.begin(), parts.end());
            return Operand::computed([&](Vector& out) {
              for (std::size_t row = 0; row < frame.size(); ++row) {
                const auto bytes =
                    key_of(key.size(), [&](std::size_t i) -> const Value& { return cursors[i][row]; });
                const auto found = bytes ? table->row_of_key.find(*bytes) : table->row_of_key.end();
                found == table->row_of_key.end() ? out.push_null() : out.push_integer(found->second);
              }
            });
          }};
}

Expression cell_of(std::shared_ptr<const LoadedTable> table, const Expression& index, std::size_t column) {
  const auto cell = [table = std::move(table), column](const Value& row) -> const Value& {
    static const Value null;
    const std::vector<Value>& cells = table->rows[row.as_integer()];
    return column < cells.size() ? cells[column] : null;
  };
  return mapped(Type::any, cell, index);
}

}  // namespace

plan::TableVersion bind_lookup(const JobSpec& job, const LookupSpec& spec, const std::vector<LookupKey>& on,
                               BindContext& records, const Diagnostics& diagnostics) {
  if (diagnostics.was_read()) {
    diagnostics.require(!spec.inputs.empty() || spec.supplier,
                        "name the table, as in input: countries.csv or from: users");
    diagnostics.require(!spec.on.empty(), "say which fields must equal the table's, as in on: country");
  }
  std::vector<Expression> key;
  std::vector<std::string> key_columns;
  for (std::size_t i = 0; i < on.size(); ++i) {
    key_columns.push_back(on[i].column);
    diagnostics.at("on", i).attempt([&] { key.push_back(records.expression(on[i].value)); });
  }
  std::shared_ptr<const LoadedTable> table;
  if ((!spec.inputs.empty() || spec.supplier) && !spec.on.empty() && diagnostics.at("input").is_clear())
    diagnostics.attempt(
        [&] { table = std::make_shared<const LoadedTable>(read_table(job, spec, key_columns)); });
  if (!table) {
    records.accept_any_name();
    return {};
  }

  const Expression index = records.once(index_in(table, std::move(key)));
  for (std::size_t i = 0; i < spec.columns.size(); ++i) {
    diagnostics.at("add", i).require(
        std::ranges::count(table->columns, spec.columns[i]) > 0,
        fmt::format(R"(beside its key, the table has no column "{}"; {})", spec.columns[i],
                    suggest_name(spec.columns[i], table->columns)));
  }
  for (std::size_t i = 0; i < table->columns.size(); ++i) {
    if (!spec.columns.empty() && std::ranges::count(spec.columns, table->columns[i]) == 0) continue;
    const std::string name = spec.prefix + table->columns[i];
    // A message about a cell has the place of the record, but it is the table that needs mending.
    records.define(name,
                   cell_of(table, index, i).named(fmt::format("{} (from {})", name, whereabouts_of(spec))));
  }
  return {.inputs = whereabouts_of(spec), .digest = job.run.engine.state ? digest_of(*table) : 0};
}

}  // namespace tidemark::jobs
