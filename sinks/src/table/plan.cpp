#include "table/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "table/database.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/row_formatter.hpp"

namespace tidemark::sinks {

using detail::stamp_type;

namespace {

using From = OutputColumn::From;
using Names = std::vector<std::string>;

[[noreturn]] void refuse(const std::string& table, std::string_view why) {
  throw InvalidPipeline(fmt::format("the table \"{}\" {}", table, why));
}

bool has(const std::vector<OutputColumn>& columns, From from) {
  return std::ranges::count(columns, from, &OutputColumn::from) > 0;
}

bool is_bound(const OutputColumn& column) {
  return column.from == From::window_start || column.from == From::window_end;
}

Names names_of(const std::vector<OutputColumn>& columns) {
  Names names(columns.size());
  std::ranges::transform(columns, names.begin(), [](const OutputColumn& column) {
    return column.from == From::members ? "" : column.name;
  });
  return names;
}

const OutputColumn& column_named(const std::string& table, const std::vector<OutputColumn>& columns,
                                 const std::string& name) {
  const auto found = std::ranges::find(columns, name, &OutputColumn::name);
  if (found != columns.end()) return *found;
  refuse(table, fmt::format("is given no column \"{}\"; {}", name, suggest_name(name, names_of(columns))));
}

std::vector<OutputColumn> chosen_columns(const std::string& table, const TableShape& shape) {
  std::vector<OutputColumn> columns = shape.columns;
  if (!shape.chosen.empty()) columns.clear();
  for (const std::string& name : shape.chosen) columns.push_back(column_named(table, shape.columns, name));

  std::set<std::string> seen;
  for (const OutputColumn& column : columns) {
    if (column.from != From::members && (column.name.empty() || !seen.insert(folded(column.name)).second)) {
      refuse(table,
             fmt::format(
                 "cannot have a column named \"{}\"; names must differ in more than case, and not be empty",
                 column.name));
    }
  }
  return columns;
}

void check_appending(const std::string& table, const std::vector<OutputColumn>& columns,
                     const StreamTraits& traits) {
  if (traits.retracts && !has(columns, From::retract))
    refuse(table,
           "would show retractions as results; keep the column `retract`, or upsert if the database can");
  if (traits.updates && !has(columns, From::pane))
    refuse(table,
           "would not tell a window's latest pane from the earlier ones; keep the column `pane`, or upsert "
           "if the database can");
}

void check_upserting(const std::string& table, const std::vector<OutputColumn>& columns,
                     const StreamTraits& traits) {
  if (traits.in_parts) {
    refuse(
        table,
        "would keep only a window's last pane, which in discarding mode lacks the earlier records; use the "
        "accumulating or retracting mode, or append");
  }
  if (traits.merges) {
    refuse(table,
           "would keep the rows of sessions that have since merged; use the retracting mode, which deletes "
           "them");
  }
  if (traits.windowed && std::ranges::none_of(columns, is_bound))
    refuse(table,
           "would mix up the rows of different windows; keep the column `window_start` or `window_end`, or "
           "append");
}

/// With the window's bounds.
Names key_of(const std::string& table, const std::vector<OutputColumn>& columns, const TableOptions& options,
             const TableShape& shape, bool windowed) {
  Names key = options.key;
  for (const OutputColumn& column : shape.columns) {
    if (options.key.empty() && column.from == From::position && column.position < shape.key_size)
      key.push_back(column.name);
  }
  if (key.empty() && !options.row_per_window)
    refuse(table,
           "has no key by which to find the row to update; name its columns as the output's key, or append");
  for (const std::string& name : key) {
    if (!has(columns, From::members)) static_cast<void>(column_named(table, columns, name));
  }
  for (const OutputColumn& column : columns) {
    if (windowed && is_bound(column)) key.push_back(column.name);
  }
  std::set<std::string> seen;
  std::erase_if(key, [&](const std::string& name) { return !seen.insert(name).second; });
  return key;
}

bool upserts(const TableOptions& options, const StreamTraits& traits) {
  if (options.write && options.write != WriteMode::replace) return options.write == WriteMode::upsert;
  const bool has_key = !options.key.empty() || options.row_per_window;
  return traits.retracts || traits.updates || (has_key && !traits.in_parts);
}

bool is_optional(const OutputColumn& column, bool upserts, const StreamTraits& traits) {
  if (is_bound(column)) return !traits.windowed;
  if (column.from == From::pane) return upserts || !traits.updates;
  return column.from == From::timing;
}

}  // namespace

bool TablePlan::has_members() const { return std::ranges::count(columns, "") > 0; }

ChangeEncoder::ChangeEncoder(std::string table, const TableOptions& options, const TableShape& shape,
                             const StreamTraits& traits)
    : sources_(chosen_columns(table, shape)),
      plan_{.table = std::move(table),
            .types = {options.types.begin(), options.types.end()},
            .upserts = upserts(options, traits),
            .replaces = options.write == WriteMode::replace,
            .creates = options.create == CreateMode::if_needed} {
  for (const auto& [name, type] : options.types) {
    if (!has(sources_, From::members)) static_cast<void>(column_named(plan_.table, sources_, name));
  }
  (plan_.upserts ? check_upserting : check_appending)(plan_.table, sources_, traits);
  if (plan_.upserts) {
    std::erase_if(sources_, [](const OutputColumn& column) { return column.from == From::retract; });
    plan_.key = key_of(plan_.table, sources_, options, shape, traits.windowed);
  }

  plan_.columns = names_of(sources_);
  for (const OutputColumn& column : sources_) {
    const bool is_typed = column.from == From::position && column.position < shape.types.size();
    if (const MaybeType type = is_typed ? shape.types[column.position] : stamp_type(column.from))
      plan_.types.emplace(column.name, *type);
    if (is_optional(column, plan_.upserts, traits) && std::ranges::count(plan_.key, column.name) == 0)
      plan_.optional.push_back(column.name);
  }
}

void ChangeEncoder::add_null(const std::string& name) {
  plan_.columns.push_back(name);
  plan_.optional.push_back(name);
}

void ChangeEncoder::encode(const Row& row, const Stamp& stamp, Encoder& changes) const {
  changes.put_byte(plan_.upserts && stamp.retraction ? 1 : 0);
  for (const OutputColumn& column : sources_) {
    if (column.from == From::position || column.from == From::members) {
      tidemark::encode(row[column.position], changes);
    } else {
      tidemark::encode(stamp_value(column.from, stamp), changes);
    }
  }
  for (std::size_t i = sources_.size(); i < plan_.columns.size(); ++i) tidemark::encode(Value{}, changes);
}

}  // namespace tidemark::sinks
