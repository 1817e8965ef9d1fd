#include "bind/join.hpp"

#include <algorithm>
#include <array>

#include "bind/derived_binding.hpp"
#include "bind/join_side.hpp"
#include "errors/refuse.hpp"
#include "functions/members.hpp"
#include "functions/nested.hpp"

// Binds an interval join. Each side stores only its key and the fields that later steps ask for, so the
// join's nodes are added once all of those steps are bound.

namespace tidemark::jobs {
namespace {

const std::string whole_record(Field::whole_record);

RowProperties properties_of_pairs(const Relation& left, const Relation& right) {
  RowProperties properties = left.properties.united_with(right.properties).of_new_records();
  properties.time_fields.clear();
  for (const Relation* side : {&left, &right}) {
    for (const auto& [field, spelling] : side->properties.time_fields)
      properties.time_fields.emplace(side->name + '.' + field, spelling);
  }
  return properties;
}

class JoinBinding final : public DerivedBinding {
 public:
  JoinBinding(const JobSyntax& job, const JoinSpec& spec, const Relation& left, const Relation& right,
              std::optional<Duration> lateness, StepNames names, const Diagnostics& diagnostics)
      : DerivedBinding(properties_of_pairs(left, right)),
        job_(job),
        spec_(spec),
        sides_{{{&left}, {&right}}},
        lateness_(lateness),
        names_(std::move(names)),
        diagnostics_(diagnostics) {
    diagnostics.require(!spec.on.empty(), "say which fields must be equal, as in on: user");
    diagnostics.at("within").require(
        spec.within.size() == 2 || !diagnostics.was_read(),
        "give the least and the most time from the left record to the right, as in within: [0s, 10m]");
    check_time_is_kept(left.properties.united_with(right.properties), diagnostics);
    for (std::size_t i = 0; i < spec.on.size(); ++i)
      diagnostics.at("on", i).attempt([&] { add_key(spec.on[i]); });
  }

  Presence presence(const std::string& name) override {
    if (is_common_key(name)) return Presence::present;
    for (const JoinSide& side : sides_) {
      if (const auto own = side.own_name(name)) return side.relation->presence(*own);
    }
    return Presence::absent;
  }

  std::optional<std::vector<std::string>> names() override {
    std::vector<std::string> all;
    for (const JoinSide& side : sides_) {
      const auto own = side.relation->names();
      if (!own) return std::nullopt;
      for (const std::string& name : *own) all.push_back(side.name() + '.' + name);
    }
    return all;
  }

  void keep_late() override {
    keeps_late_ = true;
    for (JoinSide& side : sides_) side.store(whole_record);
  }

  std::optional<Planned> add_to(plan::Plan& plan, const Diagnostics& diagnostics) override {
    const auto& [left, right] = sides_;
    const auto& left_rows = left.relation->rows;
    const auto& right_rows = right.relation->rows;
    if (!left_rows || !right_rows || !diagnostics_.is_clear()) return std::nullopt;
    const bool is_inner = spec_.type == JoinSpec::Type::inner;
    const auto side = [&](const JoinSide& own, plan::Id rows, bool needs_key) {
      const plan::WindowInto window{
          plan.add(own.narrowed(rows, needs_key, names_("join.from." + own.name())), diagnostics_),
          global_window(),
          {.trigger = Trigger{}, .allowed_lateness = lateness_}};
      return plan::Join::Side{plan.add(window, diagnostics_), own.name(), own.positions()};
    };
    const plan::Id pairs =
        plan.add(plan::Join{{names_, definition(), keeps_late_},
                            {side(left, *left_rows, is_inner), side(right, *right_rows, true)},
                            left.key.size(),
                            spec_.within[0],
                            spec_.within[1],
                            !is_inner},
                 diagnostics_);
    std::vector<Expression> readers(requested_.size());
    std::ranges::transform(requested_, readers.begin(),
                           [&](const std::string& name) { return pair_reader(name); });
    return Planned{
        plan.add(load_fields(pairs, readers, names_("from")), diagnostics), names_("from"), {pairs}};
  }

 private:
  void add_key(const std::string& text) {
    auto [first, second] = parse_pairing(text);
    if (sides_[1].own_name(first) && sides_[0].own_name(second)) std::swap(first, second);
    const std::array fields{sides_[0].own_name(first).value_or(first),
                            sides_[1].own_name(second).value_or(second)};
    for (std::size_t i = 0; i < sides_.size(); ++i) sides_.at(i).key_names.push_back(fields.at(i));
    for (JoinSide& side : sides_) side.key.push_back(side.relation->reader(side.key_names.back()));
  }

  /// Such a field needs no side's name.
  [[nodiscard]] bool is_common_key(const std::string& name) const {
    const auto& names = sides_[0].key_names;
    const std::size_t index = std::ranges::find(names, name) - names.begin();
    return index < names.size() && sides_[1].key_names[index] == name;
  }

  Type request(const std::string& name) override {
    auto* const side =
        std::ranges::find_if(sides_, [&](const JoinSide& each) { return is_inside(name, each.name()); });
    Type type = Type::any;
    if (name == whole_record) {
      for (JoinSide& each : sides_) each.store(name);
    } else if (side != sides_.end()) {
      type = side->store(name.substr(side->name().size() + 1));
    } else if (name != time_field && !is_common_key(name)) {
      refuse("after a join each field has its side's name, as in {1}.{0} or {2}.{0}", name, sides_[0].name(),
             sides_[1].name());
    }
    requested_.push_back(name);
    return type;
  }

  /// Reads a field of a row that holds the left side and then the right.
  [[nodiscard]] Expression pair_reader(const std::string& name) const {
    const auto at = [](std::size_t position) { return Expression::column(position, {}); };
    const auto& [left, right] = sides_;
    if (const auto own = left.own_name(name)) return at(left.position_of(*own));
    if (const auto own = right.own_name(name)) return at(left.width() + right.position_of(*own));
    if (is_common_key(name)) return at(std::ranges::find(left.key_names, name) - left.key_names.begin());
    if (name == time_field) return event_time_reader();
    return object_of({{left.name() + '.', at(left.position_of(name)), true},
                      {right.name() + '.', at(left.width() + right.position_of(name)), true}});
  }

  [[nodiscard]] std::string formulas() const {
    std::vector<std::string> fields;
    for (const JoinSide& side : sides_) {
      for (const std::string& field : side.key_names) fields.push_back(side.name() + '.' + field);
      for (const auto& [field, reader] : side.stored) fields.push_back(side.name() + '.' + field);
    }
    return formulas_behind(job_, spec_, fields);
  }

  [[nodiscard]] plan::Definition definition() const {
    const auto& [left, right] = sides_;
    return {{"key", listed(left.key_names) + " = " + listed(right.key_names)},
            {"interval", to_string(spec_.within[0]) + " to " + to_string(spec_.within[1])},
            {"type", spec_.type == JoinSpec::Type::inner ? "inner" : "left"},
            {"formula", formulas()},
            {"row", left.contents() + "; " + right.contents()}};
  }

  const JobSyntax& job_;
  const JoinSpec& spec_;
  std::array<JoinSide, 2> sides_;
  std::optional<Duration> lateness_;
  StepNames names_;
  Diagnostics diagnostics_;
  std::vector<std::string> requested_;
  bool keeps_late_ = false;
};

}  // namespace

std::unique_ptr<Binding> join_of(const JobSyntax& job, const JoinSpec& spec, const Relation& left,
                                 const Relation& right, std::optional<Duration> lateness, StepNames names,
                                 const Diagnostics& diagnostics) {
  return std::make_unique<JoinBinding>(job, spec, left, right, lateness, std::move(names), diagnostics);
}

}  // namespace tidemark::jobs
