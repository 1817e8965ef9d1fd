#include "tidemark/sinks/detail/message_columns.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/header_fields.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/row_formatter.hpp"

namespace tidemark::sinks {

using io::detail::advice;
using io::detail::header_members_field;
using io::detail::in_users_terms;
using io::detail::is_header_field;
using io::detail::member_of;

namespace {

using From = OutputColumn::From;

OutputColumn column_for(std::string_view part, const std::string& name,
                        const std::vector<OutputColumn>& columns) {
  std::vector<std::string> names;
  for (const OutputColumn& column : columns) {
    if (column.from == From::members) continue;
    if (column.name == name) return column;
    names.push_back(column.name);
  }
  const auto members = std::ranges::find(columns, From::members, &OutputColumn::from);
  if (members != columns.end()) return {name, From::members, members->position};
  throw InvalidPipeline(fmt::format("the output has no column {} for a message's {}; {}",
                                    excerpt(Value::text(name)), part, suggest_name(name, names)));
}

/// A compacted topic keeps the last message of each key, so that must be all there is to know of its row.
void check_tombstones(bool has_key, const StreamTraits& traits) {
  const auto refuse = [](std::string_view why) { throw InvalidPipeline(in_users_terms(why)); };
  if (!has_key) refuse("--tombstones needs the key of the row to delete; name its columns with --output-key");
  if (traits.in_parts) {
    refuse(
        "with --tombstones the topic would keep only a window's last pane, which in discarding mode lacks "
        "the earlier records; use the accumulating or retracting mode");
  }
  if (traits.merges) {
    refuse(
        "with --tombstones the topic would keep the rows of sessions that have since merged; use the "
        "retracting mode, which deletes them");
  }
}

bool says_nothing(const OutputColumn& column, const KafkaWriteOptions& options, const StreamTraits& traits) {
  if (column.from == From::pane) return options.tombstones || !traits.updates;
  return column.from == From::timing;
}

void append_header(std::string& out, std::string_view name, const Value& value) {
  const std::string text = to_string(value);
  MessageHeaders::append(out, {name, value.is_null() ? std::nullopt : std::optional<std::string_view>{text}});
}

/// Takes an object like `_headers` or a list like `_header_list`.
void append_each_header(std::string& out, const OutputColumn& column, const Value& headers) {
  const auto append = [&](std::string_view name, const Value& value) {
    // The two schema headers name the schema of the bytes that were read, and would mislead a reader of those
    // that are written.
    if (name != "__key_schema_id" && name != "__value_schema_id") append_header(out, name, value);
  };
  const auto refuse = [&] {
    throw Error(
        advice("the column {} is {}, which holds no headers; give it a name, as in --output-header NAME={}",
               excerpt(Value::text(column.name)), excerpt(headers), column.name));
  };
  if (headers.kind() == Value::Kind::object) {
    for (const auto& [name, value] : headers.as_object()) append(name, value);
    return;
  }
  if (headers.kind() != Value::Kind::list) refuse();
  for (const Value& item : headers.as_list()) {
    if (!member_of(item, "name").is_text()) refuse();
    append(member_of(item, "name").as_text(), member_of(item, "value"));
  }
}

}  // namespace

MessageColumns::MessageColumns(const TopicShape& shape, const KafkaWriteOptions& options)
    : has_own_key(shape.has_own_key && options.key.empty()), payload(shape.columns) {
  for (const std::string& name : options.key) key.push_back(column_for("key", name, shape.columns));
  if (options.tombstones) {
    check_tombstones(has_own_key || !key.empty() || options.row_per_window, shape.traits);
    std::erase_if(payload, [](const OutputColumn& column) { return column.from == From::retract; });
    // Sessions of one key may share either bound, while one is retracted and the other is current.
    for (const OutputColumn& bound :
         {OutputColumn{"window_start", From::window_start}, OutputColumn{"window_end", From::window_end}}) {
      if (shape.traits.windowed && std::ranges::count(key, bound.from, &OutputColumn::from) == 0)
        key.push_back(bound);
    }
  }
  for (const HeaderColumn& header : options.headers) {
    headers.push_back({header.name, column_for("header", header.column, shape.columns)});
    redundant.insert(header.column);
    if (is_header_field(header.column))
      std::erase_if(payload, [&](const OutputColumn& column) { return column.name == header.column; });
  }
  for (const OutputColumn& column : key) redundant.insert(column.name);
  for (const OutputColumn& column : payload) {
    if (says_nothing(column, options, shape.traits)) redundant.insert(column.name);
  }
}

void MessageColumns::append_headers(std::string& out, const Row& row, const Stamp& stamp) const {
  for (const auto& [name, column] : headers) {
    const Value value = part_value(column, row, stamp);
    if (value.is_null()) continue;
    if (!name.empty()) {
      append_header(out, name, value);
    } else if (column.name != header_members_field) {
      append_each_header(out, column, value);
    } else if (!value.as_object().empty()) {
      append_each_header(out, column, value.as_object().back().value);
    }
  }
}

Value part_value(const OutputColumn& column, const Row& row, const Stamp& stamp) {
  if (column.from == From::position) return row.at(column.position);
  if (column.from != From::members) return stamp_value(column.from, stamp);
  return member_of(row.at(column.position), column.name.c_str());
}

}  // namespace tidemark::sinks
