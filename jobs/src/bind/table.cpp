#include "bind/table.hpp"

#include <algorithm>

#include "bind/context.hpp"
#include "bind/gather.hpp"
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

class TableBranch final : public Gathering {
 public:
  TableBranch(plan::Scan& scan, const std::optional<plan::Id>& id, Flow flow, std::string name)
      : Gathering(std::move(flow)), scan_(scan), id_(id), name_(std::move(name)) {}

  /// A retraction has the time of its change, so `_time` is a field of the row, and not its stamp.
  Presence presence(const std::string& name) override {
    return name == time_field && flow().timed ? Presence::present : Presence::unknown;
  }

  std::optional<Planned> add_to(plan::Plan& plan, const Blame& blame) override {
    if (!id_) return std::nullopt;
    return Planned{plan.add(gather(*id_, readers_, name_), blame), name_};
  }

 private:
  Type request(const std::string& name) override {
    if (name == time_field && !flow().timed) refuse_untimed();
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
  const auto [position, path] = TableRow::locate(field, scan.origin->has_messages());
  const Expression holder = Expression::column(position, field);
  return path.empty() ? holder : member_of(holder, path).named(field);
}

Flow flow_of_table(Flow flow, const SourceSpec& spec) {
  flow.is_table = flow.grouped = true;
  flow.event_time_field.reset();
  flow.key = spec.primary_key;
  if (flow.key.empty()) flow.key.emplace_back(Message::key_field);
  return flow;
}

std::unique_ptr<Binding> table_branch(plan::Scan& scan, const std::optional<plan::Id>& id, Flow flow,
                                      std::string name) {
  return std::make_unique<TableBranch>(scan, id, std::move(flow), std::move(name));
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

void check_changes(const Origin& origin, const Blame& blame) {
  const SourceSpec& spec = origin.spec();
  if (!spec.changes) {
    blame.at("primary-key")
        .require(spec.primary_key.empty(),
                 "--primary-key is for a source that is a table; add --changes, or group records with --key");
    return;
  }
  blame.at("changes").require(origin.has_messages() || !spec.primary_key.empty(),
                              "the records of files have no key that tells which row they change; name its "
                              "fields with --primary-key");
  blame.at("time-range")
      .require(!spec.time_range,
               "--time-range would drop changes, and leave their rows out of date; use --where on _time");
  blame.at("arrival").require(!spec.arrival,
                              "a table's changes apply in the order of their log; remove --arrival");
  blame.at("unnest").require(spec.format.unnest.empty(),
                             "a change is to one row, which --unnest would take apart; use --explode");
}

}  // namespace tidemark::jobs
