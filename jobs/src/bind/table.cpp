#include "bind/table.hpp"

#include <algorithm>

#include "bind/context.hpp"
#include "bind/derived_binding.hpp"
#include "functions/kernel.hpp"
#include "functions/nested.hpp"
#include "tidemark/io/detail/change_parser.hpp"
#include "tidemark/io/message.hpp"
#include "tidemark/sinks/detail/table_checks.hpp"

namespace tidemark::jobs {
namespace {

using io::detail::TableRow;

/// The columns of a row that its message's key has given it.
Value key_columns(const Value& key) {
  if (key.kind() != Value::Kind::object) return Value::list({Value::text(Message::key_field)});
  std::vector<Value> names;
  for (const Member& member : key.as_object()) names.push_back(Value::text(member.name));
  return Value::list(std::move(names));
}

class TableBranch final : public DerivedBinding {
 public:
  TableBranch(plan::Scan& scan, const std::optional<plan::Id>& id, RowProperties properties, std::string name)
      : DerivedBinding(std::move(properties)), scan_(scan), id_(id), name_(std::move(name)) {}

  /// A retraction has the time of its change, so `_time` is a field of the row, and not its stamp.
  Presence presence(const std::string& name) override {
    return name == time_field && properties().timed ? Presence::present : Presence::unknown;
  }

  std::optional<Planned> add_to(plan::Plan& plan, const Diagnostics& diagnostics) override {
    if (!id_) return std::nullopt;
    return Planned{plan.add(load_fields(*id_, readers_, name_), diagnostics), name_};
  }

 private:
  Type request(const std::string& name) override {
    if (name == time_field && !properties().timed) refuse_untimed();
    readers_.push_back(table_reader(scan_, name));
    return Type::any;
  }

  plan::Scan& scan_;
  const std::optional<plan::Id>& id_;
  std::string name_;
  std::vector<Expression> readers_;
};

}  // namespace

Expression table_reader(plan::Scan& scan, const std::string& field) {
  if (field == key_columns_field)
    return mapped(Type::any, key_columns, Expression::column(TableRow::key, field));
  if (std::ranges::count(scan.fields, field, &Field::name) == 0) scan.fields.push_back({field});
  const auto [position, path] = TableRow::locate(field, scan.resolved->has_messages());
  const Expression holder = Expression::column(position, field);
  return path.empty() ? holder : member_of(holder, path).named(field);
}

RowProperties properties_of_table(RowProperties properties, const SourceSpec& spec) {
  properties.is_table = properties.grouped = true;
  properties.event_time_field.reset();
  properties.key = spec.primary_key;
  if (properties.key.empty()) properties.key.emplace_back(Message::key_field);
  return properties;
}

std::unique_ptr<Binding> table_branch(plan::Scan& scan, const std::optional<plan::Id>& id,
                                      RowProperties properties, std::string name) {
  return std::make_unique<TableBranch>(scan, id, std::move(properties), std::move(name));
}

void key_mirror(const SinkSpec& sink, const Relation& rows, std::vector<TypedColumn>& columns,
                std::vector<std::string>& key) {
  if (!is_database_uri(sink.output) || sink.table.write == WriteMode::append || rows.records == nullptr)
    return;
  if (key.size() == 1 && key.front() == Message::key_field) {
    // Only the messages can tell which fields their keys have.
    key.front() = key_columns_field;
    columns.push_back(rows.records->column(key.front()));
    return;
  }
  for (const std::string& name : key) {
    if (name.find('.') != std::string::npos) rows.records->expose(name);
  }
}

void check_changes(const ResolvedSource& resolved, const Diagnostics& diagnostics) {
  const SourceSpec& spec = resolved.spec();
  if (!spec.changes) {
    diagnostics.at("primary-key")
        .require(spec.primary_key.empty(),
                 "--primary-key is for a source that is a table; add --changes, or group records with --key");
    return;
  }
  diagnostics.at("changes").require(resolved.has_messages() || !spec.primary_key.empty(),
                                    "the records of files have no key that tells which row they change; name "
                                    "its fields with --primary-key");
  diagnostics.at("time-range")
      .require(!spec.time_range,
               "--time-range would drop changes, and leave their rows out of date; use --where on _time");
  diagnostics.at("arrival").require(!spec.arrival,
                                    "a table's changes apply in the order of their log; remove --arrival");
  diagnostics.at("unnest").require(spec.format.unnest.empty(),
                                   "a change is to one row, which --unnest would take apart; use --explode");
}

}  // namespace tidemark::jobs
