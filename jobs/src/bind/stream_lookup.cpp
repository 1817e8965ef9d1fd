#include "bind/stream_lookup.hpp"

#include <algorithm>

#include "bind/derived_binding.hpp"
#include "errors/refuse.hpp"

// Binds a lookup whose table is another source or step. Records wait in a keyed stage for the table's rows,
// so the step is cut in two here: one projection runs before that stage, and another after it.

namespace tidemark::jobs {
namespace {

const std::string whole_looked_up(Field::whole_record);

/// What was known of a field does not hold for a column that replaces it.
RowProperties properties_after(RowProperties properties, const TableColumns& table) {
  const auto is_replaced = [&](const std::string& field) {
    return table.presence(field) == Presence::present;
  };
  std::erase_if(properties.types, [&](const auto& type) { return is_replaced(type.first); });
  if (properties.event_time_field && is_replaced(*properties.event_time_field))
    properties.event_time_field.reset();
  if (std::ranges::any_of(properties.key, is_replaced)) properties.key.clear();
  for (const auto& [column, type] : table.side().relation->properties.types) {
    if (is_replaced(table.field_of(column))) properties.types.emplace(table.field_of(column), type);
  }
  return properties;
}

/// A row of its stage holds the record as it was stored, and then the table's row or nulls.
///
/// With state, a record that waits may be let go by a job that uses other fields of it. So it is stored whole
/// as well, and with the names of the rest. A table's rows are not, since their source can be read again.
class LookupBinding final : public DerivedBinding {
 public:
  LookupBinding(std::unique_ptr<RecordsSoFar> records, TableColumns table, StreamLookup lookup,
                const Diagnostics& diagnostics)
      : DerivedBinding(properties_after(records->properties, table)),
        records_(std::move(records)),
        relation_{.name = "records", .properties = records_->properties, .records = &records_->context},
        side_{&relation_},
        table_(std::move(table)),
        lookup_(std::move(lookup)),
        diagnostics_(diagnostics) {
    for (std::size_t i = 0; i < lookup_.on.size(); ++i) {
      const Phrase& value = lookup_.on[i].value;
      side_.key_names.push_back(value.text());
      diagnostics.at("on", i).attempt([&] {
        side_.key.push_back(Expression::column(records_->context.argument(value, Use::as_read), {}));
      });
    }
    if (is_revisable()) diagnostics.attempt([&] { side_.store(whole_looked_up); });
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

  std::optional<OutputColumn::From> stamp_of(const std::string& name) override {
    return table_.presence(name) == Presence::present ? std::nullopt : relation_.stamp_of(name);
  }

  void keep_late() override {
    keeps_late_ = true;
    records_->input->keep_late();
    side_.store(whole_looked_up);
  }

  std::optional<Planned> add_to(plan::Plan& plan, const Diagnostics& diagnostics) override {
    std::optional<Planned> before = records_->input->add_to(plan, diagnostics);
    const JoinSide& table = table_.side();
    const auto& table_rows = table.relation->rows;
    if (!before || !table_rows || !diagnostics_.is_clear()) return std::nullopt;

    const StepNames& names = lookup_.names;
    plan::Project stored = side_.narrowed(before->rows, false, names("records"));
    const std::string layout = is_revisable() ? stored_names() : "";
    if (is_revisable())
      stored.loads.push_back({{}, stored.width++, Expression::constant(Value::text(layout))});
    const plan::Id narrowed = plan.add(std::move(stored), diagnostics_);
    const plan::Id records =
        plan.add(plan::WindowInto{narrowed, nullptr, {.allowed_lateness = lookup_.lateness}}, diagnostics_);
    const plan::Id rows = plan.add(table.narrowed(*table_rows, true, names("table")), diagnostics_);
    const plan::Id stage = plan.add(plan::Lookup{{names, definition(), keeps_late_},
                                                 records,
                                                 rows,
                                                 side_.positions(),
                                                 side_.key.size(),
                                                 table.width(),
                                                 layout},
                                    diagnostics_);

    std::vector<Expression> readers(requested_.size());
    std::ranges::transform(requested_, readers.begin(),
                           [&](const std::string& name) { return reader(name); });
    before->joins.push_back(stage);
    return Planned{plan.add(load_fields(stage, readers, names("fields")), diagnostics), names("fields"),
                   before->joins};
  }

 private:
  [[nodiscard]] bool is_revisable() const { return lookup_.run.state && !records_->properties.is_table; }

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
      if (!properties().timed) refuse_untimed();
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

  /// Reads a field that may turn out to be the record's or the table's.
  [[nodiscard]] Expression reader_of_either(const std::string& name) const {
    const Expression record = Expression::column(side_.position_of(whole_looked_up), {});
    const Expression value = table_.reader_or(name, side_.width(), member_of(record, name));
    const Notify& notify = lookup_.run.on_notice;
    return notify ? table_.with_name_check(name, side_.width(), record, value, notify) : value;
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
  Diagnostics diagnostics_;
  std::vector<std::string> requested_;
  bool keeps_late_ = false;
};

}  // namespace

std::unique_ptr<Binding> look_up(std::unique_ptr<RecordsSoFar> records, StreamLookup lookup,
                                 const Diagnostics& diagnostics) {
  const LookupSpec& spec = lookup.spec;
  diagnostics.at("input").require(spec.inputs.empty(),
                                  "a table is read from files or from a source; remove input or from");
  diagnostics.require(!spec.on.empty() || !diagnostics.was_read(),
                      "say which fields must equal the table's, as in on: user_id = id");
  check_time_is_kept(records->properties, diagnostics);
  check_time_is_kept(lookup.table.rows->properties, diagnostics.at("from"));
  TableColumns table(lookup.table, spec, lookup.on, diagnostics);
  return std::make_unique<LookupBinding>(std::move(records), std::move(table), std::move(lookup),
                                         diagnostics);
}

}  // namespace tidemark::jobs
