#include "bind/stream_lookup.hpp"

#include <algorithm>

#include "bind/gather.hpp"
#include "refuse.hpp"

namespace tidemark::jobs {
namespace {

const std::string whole_looked_up(Field::whole_record);

/// What was known of a field does not hold for a column that replaces it.
Flow flow_after(Flow flow, const TableColumns& table) {
  const auto is_replaced = [&](const std::string& field) {
    return table.presence(field) == Presence::present;
  };
  std::erase_if(flow.types, [&](const auto& type) { return is_replaced(type.first); });
  if (flow.event_time_field && is_replaced(*flow.event_time_field)) flow.event_time_field.reset();
  if (std::ranges::any_of(flow.key, is_replaced)) flow.key.clear();
  for (const auto& [column, type] : table.side().relation->flow.types) {
    if (is_replaced(table.field_of(column))) flow.types.emplace(table.field_of(column), type);
  }
  return flow;
}

/// A row of its stage holds the record as it was stored, and then the table's row or nulls.
///
/// With state, a record that waits may be let go by a job that uses other fields of it. So it is stored whole
/// as well, and with the names of the rest. A table's rows are not, since their source can be read again.
class LookupBinding final : public Gathering {
 public:
  LookupBinding(std::unique_ptr<RecordsSoFar> records, TableColumns table, StreamLookup lookup,
                const Blame& blame)
      : Gathering(flow_after(records->flow, table)),
        records_(std::move(records)),
        relation_{.name = "records", .flow = records_->flow, .records = &records_->context},
        side_{&relation_},
        table_(std::move(table)),
        lookup_(std::move(lookup)),
        blame_(blame) {
    for (std::size_t i = 0; i < lookup_.on.size(); ++i) {
      const Phrase& value = lookup_.on[i].value;
      side_.key_names.push_back(value.text());
      blame.at("on", i).attempt([&] {
        side_.key.push_back(Expression::column(records_->context.argument(value, Use::as_read), {}));
      });
    }
    if (is_revisable()) blame.attempt([&] { side_.store(whole_looked_up); });
  }

  Presence presence(const std::string& name) override {
    return std::max(relation_.presence(name), table_.presence(name));
  }

  std::optional<std::vector<std::string>> names() override {
    auto all = relation_.names();
    const auto added = table_.names();
    if (!all || !added) return std::nullopt;
    for (const std::string& name : *added) {
      if (std::ranges::count(*all, name) == 0) all->push_back(name);
    }
    return all;
  }

  std::optional<Column::From> stamp_of(const std::string& name) override {
    return table_.presence(name) == Presence::present ? std::nullopt : relation_.stamp_of(name);
  }

  void keep_late() override {
    keeps_late_ = true;
    records_->input->keep_late();
    side_.store(whole_looked_up);
  }

  std::optional<Planned> add_to(plan::Plan& plan, const Blame& blame) override {
    std::optional<Planned> before = records_->input->add_to(plan, blame);
    const JoinSide& table = table_.side();
    const auto& table_rows = table.relation->rows;
    if (!before || !table_rows || !blame_.is_clear()) return std::nullopt;

    const Names& names = lookup_.names;
    plan::Project stored = side_.narrowed(before->rows, false, names("records"));
    const std::string layout = is_revisable() ? stored_names() : "";
    if (is_revisable())
      stored.loads.push_back({{}, stored.width++, Expression::constant(Value::text(layout))});
    const plan::Id narrowed = plan.add(std::move(stored), blame_);
    const plan::Id records =
        plan.add(plan::Window{narrowed, nullptr, {.allowed_lateness = lookup_.lateness}}, blame_);
    const plan::Id rows = plan.add(table.narrowed(*table_rows, true, names("table")), blame_);
    const plan::Id stage = plan.add(plan::Lookup{{names, definition(), keeps_late_},
                                                 records,
                                                 rows,
                                                 side_.positions(),
                                                 side_.key.size(),
                                                 table.width(),
                                                 layout},
                                    blame_);

    std::vector<Expression> readers(requested_.size());
    std::ranges::transform(requested_, readers.begin(),
                           [&](const std::string& name) { return reader(name); });
    before->joins.push_back(stage);
    return Planned{plan.add(gather(stage, readers, names("fields")), blame), names("fields"), before->joins};
  }

 private:
  [[nodiscard]] bool is_revisable() const { return lookup_.run.state && !records_->flow.is_table; }

  [[nodiscard]] std::string stored_names() const {
    std::string names;
    for (const auto& [field, stored] : side_.stored) names.append(field).push_back('\0');
    return names;
  }

  /// Checkpoints store it. It leaves out what a whole record can give.
  [[nodiscard]] std::string record_contents() const {
    if (!is_revisable()) return side_.contents();
    JoinSide rest = side_;
    std::erase_if(rest.stored, [&](const auto& field) {
      const std::string& name = field.first;
      return name != whole_looked_up && !name.starts_with('_') && !relation_.stamp_of(name);
    });
    return rest.contents();
  }

  [[nodiscard]] bool is_event_time(const std::string& name) const {
    return name == time_field && relation_.presence(name) != Presence::present;
  }

  Type request(const std::string& name) override {
    const Presence in_table = name == whole_looked_up ? Presence::absent : table_.presence(name);
    Type type = Type::any;
    if (in_table == Presence::present) {
      type = table_.type_of(name);
    } else if (in_table == Presence::unknown && relation_.presence(name) != Presence::present) {
      // A source would complain of a field that none of its records has.
      if (name.starts_with('_')) side_.stored.try_emplace(name, relation_.lenient_reader(name));
      side_.store(whole_looked_up);
    } else if (is_event_time(name)) {
      if (!flow().timed) refuse_untimed();
    } else {
      const Type own = side_.store(name);
      if (in_table == Presence::absent) type = own;
    }
    requested_.push_back(name);
    return type;
  }

  [[nodiscard]] Expression reader(const std::string& name) const {
    const auto own = [&] { return Expression::column(side_.position_of(name), {}); };
    if (name == whole_looked_up) {
      std::vector<ObjectPart> parts = table_.parts(side_.width());
      parts.insert(parts.begin(), {.value = own(), .is_spread = true});
      return object_of(std::move(parts));
    }
    switch (table_.presence(name)) {
      case Presence::present: return table_.reader(name, side_.width());
      case Presence::unknown:
        return side_.stored.contains(name) ? table_.reader_or(name, side_.width(), own())
                                           : reader_of_either(name);
      case Presence::absent: break;
    }
    return is_event_time(name) ? event_time_reader() : own();
  }

  /// Of a field that is not known to be the record's or the table's.
  [[nodiscard]] Expression reader_of_either(const std::string& name) const {
    const Expression record = Expression::column(side_.position_of(whole_looked_up), {});
    const Expression value = table_.reader_or(name, side_.width(), member_of(record, name));
    const Notify& notify = lookup_.run.on_notice;
    return notify ? table_.watched(name, side_.width(), record, value, notify) : value;
  }

  [[nodiscard]] plan::Definition definition() const {
    return {{"key", listed(side_.key_names) + " = " + listed(table_.side().key_names)},
            {"formula", lookup_.formulas},
            {"row", record_contents()},
            {"table", table_.side().contents()}};
  }

  std::unique_ptr<RecordsSoFar> records_;
  Relation relation_;
  JoinSide side_;
  TableColumns table_;
  StreamLookup lookup_;
  Blame blame_;
  std::vector<std::string> requested_;
  bool keeps_late_ = false;
};

}  // namespace

std::unique_ptr<Binding> look_up(std::unique_ptr<RecordsSoFar> records, StreamLookup lookup,
                                 const Blame& blame) {
  const LookupSpec& spec = lookup.spec;
  blame.at("input").require(spec.inputs.empty(),
                            "a table is read from files or from a source; remove input or from");
  blame.require(!spec.on.empty() || !blame.was_read(),
                "say which fields must equal the table's, as in on: user_id = id");
  check_time_is_kept(records->flow, blame);
  check_time_is_kept(lookup.table.rows->flow, blame.at("from"));
  TableColumns table(lookup.table, spec, lookup.on, blame);
  return std::make_unique<LookupBinding>(std::move(records), std::move(table), std::move(lookup), blame);
}

}  // namespace tidemark::jobs
