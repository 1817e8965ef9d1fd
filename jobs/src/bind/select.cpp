#include "bind/select.hpp"

#include <algorithm>
#include <map>

#include "errors/refuse.hpp"

namespace tidemark::jobs {
namespace {

class SelectBinder {
 public:
  SelectBinder(BindContext& records, bool has_all)
      : records_(records), amends_records_(has_all && !records.names()) {}

  void add(const Parsed<Assignment>& item) {
    const std::string& text = item.text();
    if (text == Field::whole_record) return add_all();
    const bool is_a_name = records_.presence(text) == Presence::present;
    if (text == "retract" && !is_a_name) return;  // A sink adds it.
    const auto [given, value] = is_a_name ? Assignment{std::nullopt, Phrase::of_name(text)} : item.tree();
    // Should the expression be wrong, later steps still find its name.
    if (given) put(*given);
    const auto field = records_.field_named_by(value);
    const std::string name = given.value_or(field.value_or(value.text()));
    if (!given) put(name);
    if (name == time_field && field != name) has_other_time_ = true;
    if (field) new_names_.try_emplace(*field, name);
    if (amends_records_) return amendments_.push_back({name, records_.expression(value)});
    if (field) return fill(name, records_.column(*field));
    const std::size_t position = records_.argument(value, Use::as_read);
    fill(name, {{.position = position}, records_.type_at(position)});
  }

  Relation finish(const RowProperties& input) {
    RowProperties properties = input;
    properties.has_other_time = properties.has_other_time || has_other_time_;
    properties.types.clear();
    for (const auto& [field, type] : input.types) {
      if (const auto name = name_of(field)) properties.types[*name] = type;
    }
    properties.time_fields.clear();
    for (const auto& [field, spelling] : input.time_fields)
      properties.time_fields.emplace(name_of(field).value_or(""), spelling);
    if (input.event_time_field) properties.event_time_field = name_of(*input.event_time_field);
    for (std::string& field : properties.key) field = name_of(field).value_or("");
    if (std::ranges::count(properties.key, "") > 0) properties.key.clear();
    if (!amends_records_) return {.properties = std::move(properties), .own = columns_};
    // Only now, as each expression sees the fields as they were.
    for (auto& [name, value] : amendments_) value = records_.once(value);
    for (const auto& [name, value] : amendments_) records_.define(name, value);
    return {.properties = std::move(properties), .records = &records_};
  }

 private:
  struct Amendment {
    std::string name;
    Expression value;
  };

  void add_all() {
    has_all_ = true;
    if (amends_records_) return;
    for (TypedColumn& column : records_.columns()) {
      if (std::ranges::count(columns_, column.name, &OutputColumn::name) == 0)
        columns_.push_back(std::move(column));
    }
  }

  /// A column that `*` gave keeps its place.
  void put(const std::string& name) {
    if (std::ranges::count(chosen_, name) > 0)
      refuse("two columns would be named \"{}\"; give one another name, as in total=price * 2", name);
    chosen_.push_back(name);
    if (std::ranges::count(columns_, name, &OutputColumn::name) == 0) columns_.push_back({{name}});
  }

  void fill(const std::string& name, TypedColumn column) {
    column.name = name;
    *std::ranges::find(columns_, name, &OutputColumn::name) = std::move(column);
  }

  /// What a field of the input is called now, if it is still there.
  [[nodiscard]] std::optional<std::string> name_of(const std::string& field) const {
    if (has_all_ && std::ranges::count(chosen_, field) == 0) return field;
    const auto found = new_names_.find(field);
    return found == new_names_.end() ? std::nullopt : std::optional{found->second};
  }

  BindContext& records_;
  bool amends_records_;  ///< Only the records can tell what `*` is, so they take the other columns in.
  bool has_all_ = false;
  bool has_other_time_ = false;
  std::vector<TypedColumn> columns_;
  std::vector<Amendment> amendments_;
  std::vector<std::string> chosen_;
  std::map<std::string, std::string> new_names_;
};

}  // namespace

Relation select(const std::vector<Parsed<Assignment>>& items, BindContext& records,
                const RowProperties& properties, const Diagnostics& diagnostics) {
  SelectBinder binder(records, std::ranges::count(items, Field::whole_record, &Parsed<Assignment>::text) > 0);
  for (std::size_t i = 0; i < items.size(); ++i)
    diagnostics.at("select", i).attempt([&] { binder.add(items[i]); });
  return binder.finish(properties);
}

}  // namespace tidemark::jobs
