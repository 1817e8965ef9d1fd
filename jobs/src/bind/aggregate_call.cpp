#include "bind/aggregate_call.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <locale>

#include "errors/refuse.hpp"
#include "functions/logic.hpp"

namespace tidemark::jobs {
namespace {

/// A filter makes the arguments null in the records that it rejects, so their values there cannot be bad.
std::vector<std::size_t> positions_of(const AggregateCall& call, const AggregateFunction& function,
                                      const std::vector<const Phrase*>& arguments, BindContext& records) {
  std::vector<std::size_t> positions;
  if (!call.filter && function.fuse == nullptr) {
    for (const Phrase* argument : arguments)
      positions.push_back(records.argument(*argument, function.uses.at(positions.size())));
    return positions;
  }
  std::vector<Expression> values;
  for (const Phrase* argument : arguments) {
    const Expression value = records.expression(*argument);
    values.push_back(value.field().empty() ? value.named(argument->text()) : value);
  }
  if (function.fuse != nullptr) values = {function.fuse(values)};
  if (values.empty()) values.push_back(Expression::constant(Value::boolean(true)));
  for (const Expression& value : values) {
    const Expression filtered = call.filter ? only_where(records.expression(*call.filter), value) : value;
    positions.push_back(records.computed(filtered, value.field(), function.uses.at(positions.size())));
  }
  return positions;
}

std::string default_name(const AggregateFunction& function, const std::vector<const Phrase*>& arguments) {
  if (arguments.empty() || function.fuse != nullptr) return std::string(function.name);
  std::string_view first = arguments.front()->text();
  if (first.size() > 2 && first.starts_with('"') && first.find('"', 1) == first.size() - 1)
    first = first.substr(1, first.size() - 2);
  return fmt::format("{}_{}", function.name, first);
}

std::string spelling_of(const AggregateCall& call, const AggregateFunction& function) {
  return fmt::format("{}({}{}){}", function.name, call.only_argument.text(),
                     call.fraction ? fmt::format(", {}", *call.fraction) : "",
                     call.filter ? fmt::format(" filter (where {})", call.filter->text()) : "");
}

void set_types(BoundAggregate& bound, Gives gives, Type argument) {
  switch (gives) {
    case Gives::count:
      std::tie(bound.type, bound.column_type) = std::pair{Type::number, ColumnType::integer};
      break;
    case Gives::real:
      std::tie(bound.type, bound.column_type) = std::pair{Type::real, ColumnType::real};
      break;
    case Gives::total: bound.type = std::max(argument, Type::decimal); break;
    case Gives::truth: bound.column_type = ColumnType::boolean; break;
    case Gives::list: bound.column_type = ColumnType::json; break;
    case Gives::argument:
      bound.type = argument;
      if (bound.used.front()->text() == time_field) bound.column_type = ColumnType::time;
  }
}

}  // namespace

std::vector<const Phrase*> arguments_of(const AggregateCall& call, const AggregateFunction& function) {
  const std::string& text = call.only_argument.text();
  if (function.name == "count" && boost::istarts_with(text, "distinct ", std::locale::classic()))
    refuse("to count distinct values, write count_distinct({})",
           text.substr(text.find_first_not_of(' ', text.find(' '))));
  if (text.empty() && function.least_arguments > 0)
    refuse("{} needs a field or an expression, as in {}", function.name, function.example);
  if (function.most_arguments == 1)
    return text.empty() ? std::vector<const Phrase*>{} : std::vector{&call.only_argument};

  if (call.arguments.size() < function.least_arguments || call.arguments.size() > function.most_arguments)
    refuse("{} is written like {}, and gives {}", function.name, function.example, function.help);
  std::vector<const Phrase*> all;
  all.reserve(call.arguments.size());
  for (const Phrase& argument : call.arguments) all.push_back(&argument);
  return all;
}

std::string name_of(const AggregateCall& call) {
  const AggregateFunction& function = aggregate_named(call.function);
  return call.name.value_or(default_name(function, arguments_of(call, function)));
}

BoundAggregate bind_aggregate(const AggregateCall& call, BindContext& records) {
  const AggregateFunction& function = aggregate_named(call.function);
  if (call.closes_early && records.presence(call.only_argument.text()) != Presence::present)
    refuse("`{}` is more than one aggregate; name each by itself, and compute with them in --select",
           call.written);
  const std::vector<const Phrase*> phrases = arguments_of(call, function);
  Arguments arguments{.positions = positions_of(call, function, phrases, records),
                      .fraction = call.fraction.value_or(0)};
  for (const std::size_t position : arguments.positions) arguments.types.push_back(records.type_at(position));

  BoundAggregate bound{name_of(call), spelling_of(call, function), function.bind(arguments), phrases,
                       function.follows_event_time};
  set_types(bound, function.gives, arguments.types.empty() ? Type::any : arguments.types.front());
  bound.syntax = &call;
  bound.positions = std::move(arguments.positions);
  if (call.filter) bound.used.push_back(&*call.filter);
  return bound;
}

}  // namespace tidemark::jobs
