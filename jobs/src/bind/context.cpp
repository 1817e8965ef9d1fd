#include "bind/context.hpp"

#include <algorithm>
#include <array>

#include "errors/refuse.hpp"
#include "functions/conversions.hpp"
#include "functions/members.hpp"
#include "functions/nested.hpp"
#include "tidemark/io/detail/names.hpp"

// Gives each field and expression of one step a position in its rows.
//
// For `--derive 'total=price*quantity' --key user --agg 'sum(total)'`, the input is asked for `price`,
// `quantity` and `user`, and `total` gets a spare position that the step's projection fills. No other field
// is decoded.

namespace tidemark::jobs {
namespace {

/// Such as `Body Mass (g)`: no expression, and with nothing to suggest that one was meant.
bool can_only_be_a_name(const Phrase& phrase) {
  const std::string& text = phrase.text();
  if (text.find_first_of("'\"+*=<>|,") != std::string::npos) return false;
  const std::size_t bracket = text.find('(', 1);
  return (bracket == std::string::npos || text[bracket - 1] == ' ') && !is_expression(phrase);
}

/// Whether the name stands alone where text could, across a comparison from another field. Elsewhere, one
/// that the first records lack is more likely an optional field.
bool may_be_text(const std::string& name, const Syntax& syntax) {
  constexpr std::array comparisons{"=", "==", "!=", "<>", "in", "like", "ilike"};
  const auto is_it = [&](const Syntax& part) {
    return part.kind == Syntax::Kind::field && part.name == name;
  };
  if (std::ranges::count(comparisons, syntax.name) > 0 && std::ranges::any_of(syntax.arguments, is_it) &&
      syntax.fields().size() > 1)
    return true;
  return std::ranges::any_of(syntax.arguments, [&](const Syntax& part) { return may_be_text(name, part); });
}

}  // namespace

void BindContext::explode(const std::string& name, const Phrase& list) {
  const std::size_t item = input_.spare();
  if (!explodes()) {
    projection_.waiting = input_.spare();
    // A row of no values could not be counted.
    projection_.outputs.push_back(item);
  }
  projection_.explodes.push_back({name, expression(list), item, {}});
  add({name, Expression::column(item, name), projection_.explodes.size()});
  derived_[name] = item;
}

void BindContext::derive(const std::string& name, const Phrase& value) {
  deepest_read_ = 0;
  const Expression bound = expression(value);
  const Expression column = evaluated(bound, deepest_read_);
  add({name, column.named(name), deepest_read_});
  derived_[name] = column.position().value_or(0);
}

Expression BindContext::once(const Expression& value) {
  return evaluated(value, projection_.explodes.size());
}

void BindContext::define(const std::string& name, Expression value) {
  add({name, std::move(value), projection_.explodes.size()});
}

void BindContext::keep_if(const Phrase& condition, const Notify& warn) {
  // A shell strips the quotes of `type = 'view'` so easily that the hint should not wait for the input's end.
  const Syntax* const tree = condition.tree_or_null();
  const auto checked_reader_of = [&](const std::string& name) {
    if (presence(name) == Presence::absent && !input_.names() && !name.starts_with('_') && tree != nullptr &&
        may_be_text(name, *tree))
      warn(fmt::format("--where: the first records have no field \"{0}\"; if you meant text, write '{0}'",
                       name));
    return reader_of(name);
  };
  projection_.condition =
      as_truth(presence(condition.text()) == Presence::present
                   ? reader_of(condition.text())
                   : bind_expression(condition, {checked_reader_of, input_.properties().zone}));
}

Expression BindContext::expression(const Phrase& phrase) {
  if (const auto name = field_named_by(phrase)) return reader_of(*name);
  return bind_expression(
      phrase, {[this](const std::string& name) { return reader_of(name); }, input_.properties().zone});
}

std::optional<std::string> BindContext::field_named_by(const Phrase& phrase) {
  const Presence known = presence(phrase.text());
  if (known == Presence::present || (known == Presence::unknown && can_only_be_a_name(phrase)))
    return phrase.text();
  const Syntax& syntax = phrase.tree();
  return syntax.kind == Syntax::Kind::field ? std::optional{syntax.name} : std::nullopt;
}

std::size_t BindContext::field(const std::string& name, Use use) {
  if (const auto known = positions_.find({name, use}); known != positions_.end()) return known->second;
  const std::size_t position = publish(prepared(name, use));
  return positions_[{name, use}] = position;
}

std::size_t BindContext::argument(const Phrase& phrase, Use use) {
  if (const auto name = field_named_by(phrase)) return field(*name, use);
  return computed(expression(phrase), phrase.text(), use);
}

std::size_t BindContext::computed(const Expression& value, const std::string& name, Use use) {
  return publish(prepare_at(input_.spare(), value, name, use));
}

TypedColumn BindContext::column(const std::string& name) {
  if (const auto stamp = stamp_of(name)) return {{name, *stamp}};
  const std::size_t position = field(name);
  return {{name, OutputColumn::From::position, position}, type_at(position)};
}

std::vector<TypedColumn> BindContext::columns() {
  const auto all = names();
  if (!all) return {{{.from = OutputColumn::From::members, .position = record()}}};
  std::vector<TypedColumn> columns;
  for (const std::string& name : *all) columns.push_back(column(name));
  return columns;
}

std::size_t BindContext::record() {
  if (record_) return record_->published;
  const std::size_t position = input_.fetch(std::string(Field::whole_record), Sharing::exclusive);
  record_ = {position, publish(position)};
  if (definitions_.empty()) return record_->published;
  std::vector<ObjectPart> parts{{.value = Expression::column(position, {}), .is_spread = true}};
  for (const Definition& field : definitions_) parts.push_back({field.name, field.value});
  projection_.preparations.push_back({position, object_of(std::move(parts))});
  return record_->published;
}

void BindContext::expose(const std::string& name) {
  if (!record_ || defines(name)) return;
  const auto amended = [name](const Value& record, const Value& value) {
    if (value.is_null() || std::ranges::count(record.as_object(), name, &Member::name) > 0) return record;
    std::vector<Member> members = members_of(record);
    members.push_back({name, value});
    return Value::object(std::move(members));
  };
  const Expression record = Expression::column(record_->position, {});
  projection_.preparations.push_back(
      {record_->position, mapped<OnNull::call>(Type::any, amended, record, reader_of(name))});
}

Presence BindContext::presence(const std::string& name) {
  if (defines(name)) return Presence::present;
  const Presence supplied = input_.presence(name);
  return is_broken_ || holder_of(name) != nullptr ? std::max(supplied, Presence::unknown) : supplied;
}

std::optional<std::vector<std::string>> BindContext::names() {
  auto names = is_broken_ ? std::nullopt : input_.names();
  for (const Definition& field : definitions_) {
    if (names && std::ranges::count(*names, field.name) == 0) names->push_back(field.name);
  }
  return names;
}

Type BindContext::type_at(std::size_t position) const {
  if (explodes()) position = projection_.outputs[position];
  const auto known = types_.find(position);
  return known == types_.end() ? input_.type_at(position) : known->second;
}

plan::FieldPositions BindContext::positions() const {
  plan::FieldPositions all;
  if (record_) all.emplace_back(Field::whole_record, record_->published);
  for (const auto& [field, position] : positions_) {
    if (all.empty() || all.back().first != field.first) all.emplace_back(field.first, position);
  }
  return all;
}

FieldNames BindContext::fields_of_type(Type type) const {
  FieldNames names;
  for (const Definition& field : definitions_) {
    if (definition_of(field.name)->value.type() == type) names.insert(field.name);
  }
  return names;
}

void BindContext::add(Definition definition) {
  std::erase_if(positions_, [&](const auto& known) { return known.first.first == definition.name; });
  derived_.erase(definition.name);
  definitions_.push_back(std::move(definition));
}

const BindContext::Definition* BindContext::definition_of(std::string_view name) const {
  const auto found = std::ranges::find(definitions_.rbegin(), definitions_.rend(), name, &Definition::name);
  return found == definitions_.rend() ? nullptr : &*found;
}

const BindContext::Definition* BindContext::holder_of(std::string_view path) const {
  const auto found =
      std::ranges::find_if(definitions_.rbegin(), definitions_.rend(),
                           [&](const Definition& field) { return is_inside(path, field.name); });
  return found == definitions_.rend() ? nullptr : &*found;
}

std::optional<Expression> BindContext::unless_fetched(const std::string& name) {
  if (const Definition* field = definition_of(name)) {
    deepest_read_ = std::max(deepest_read_, field->depth);
    return field->value;
  }
  if (const Definition* holder = holder_of(name)) {
    deepest_read_ = std::max(deepest_read_, holder->depth);
    return member_of(holder->value, name.substr(holder->name.size() + 1)).named(name);
  }
  if (is_broken_) return Expression{};
  if (input_.presence(name) == Presence::absent) check_spelling(name);
  return input_.built_in(name);
}

void BindContext::check_spelling(const std::string& name) {
  std::vector<std::string> own(definitions_.size());
  std::ranges::transform(definitions_, own.begin(), &Definition::name);
  const auto nearest = nearest_name(name, own);
  if (!nearest) return;
  try {
    if (!input_.built_in(name)) input_.fetch(name, Sharing::shared);
  } catch (const InvalidPipeline&) {
    refuse(R"(there is no field "{}"; did you mean "{}"?)", name, *nearest);
  }
}

Expression BindContext::reader_of(const std::string& name) {
  if (auto expression = unless_fetched(name)) return std::move(*expression);
  const std::size_t position = input_.fetch(name, Sharing::shared);
  return Expression::column(position, name, input_.type_at(position));
}

std::size_t BindContext::prepared(const std::string& name, Use use) {
  if (const auto derived = derived_.find(name); derived != derived_.end() && use == Use::as_read)
    return derived->second;
  if (const auto value = unless_fetched(name)) return prepare_at(input_.spare(), *value, name, use);
  if (use == Use::as_read) return input_.fetch(name, Sharing::shared);
  const std::size_t position = input_.fetch(name, Sharing::exclusive);
  if (use != Use::truth) numeric_.insert(name);
  return prepare_at(position, Expression::column(position, name, input_.type_at(position)), name, use);
}

std::size_t BindContext::prepare_at(std::size_t position, const Expression& value, const std::string& name,
                                    Use use) {
  projection_.preparations.push_back(
      {position, prepared_for(use, value.field().empty() ? value.named(name) : value)});
  types_[position] = projection_.preparations.back().value.type();
  return position;
}

Expression BindContext::evaluated(const Expression& value, std::size_t depth) {
  const std::size_t position = input_.spare();
  (depth == 0 ? projection_.derivations : projection_.explodes[depth - 1].derivations)
      .push_back({position, value});
  types_[position] = value.type();
  return Expression::column(position, {}, value.type());
}

std::size_t BindContext::publish(std::size_t position) {
  if (!explodes()) return position;
  std::vector<std::size_t>& outputs = projection_.outputs;
  const std::size_t index = std::ranges::find(outputs, position) - outputs.begin();
  if (index == outputs.size()) outputs.push_back(position);
  return index;
}

}  // namespace tidemark::jobs
