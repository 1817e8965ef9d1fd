#include "bind/expression.hpp"

#include <algorithm>

#include "errors/refuse.hpp"
#include "functions/aggregates/aggregate.hpp"
#include "functions/catalog.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark::jobs {
namespace {

const Function& function_for(const Syntax& call) {
  std::vector<std::string> names;
  for (const Function& function : all_functions()) {
    if (function.name == call.name) return function;
    if (!function.example.empty()) names.emplace_back(function.name);
  }
  if (std::ranges::count(all_aggregates(), call.name, &AggregateFunction::name) > 0)
    refuse("{} is an aggregate; give it a name in --agg, and use that name here", call.name);
  refuse("there is no function {}; {}", call.name, suggest_name(call.name, names));
}

Type type_of_literal(const Value& literal) {
  if (literal.is_text()) return Type::text;
  return literal.is_number() ? Type::number : Type::any;
}

/// A call of constants is computed now. If it fails, that is left for the records that need it.
Expression folded(const Expression& call) try {
  return Expression::constant(call.evaluate({}), call.type());
} catch (const BadInput&) {
  return call;
}

Expression bind_node(const Syntax& syntax, std::vector<Expression> arguments, const Scope& scope) {
  if (syntax.kind == Syntax::Kind::literal)
    return Expression::constant(syntax.literal, type_of_literal(syntax.literal));
  if (syntax.kind == Syntax::Kind::field) return scope.field(syntax.name);
  const Function& function = function_for(syntax);
  if (arguments.size() < function.least_arguments || arguments.size() > function.most_arguments)
    refuse("{} is written like {}, and gives {}", function.name, function.example, function.help);
  const bool is_constant =
      std::ranges::all_of(arguments, [](const Expression& each) { return each.value() != nullptr; });
  const Expression call = function.bind({syntax, std::move(arguments), scope.zone});
  return is_constant ? folded(call) : call;
}

Expression bind_tree(const Syntax& syntax, std::string_view text, const Scope& scope) {
  std::vector<Expression> arguments;
  arguments.reserve(syntax.arguments.size());
  for (const Syntax& argument : syntax.arguments) arguments.push_back(bind_tree(argument, text, scope));
  try {
    return bind_node(syntax, std::move(arguments), scope);
  } catch (const InvalidPipeline& error) {
    refuse_at(text, syntax.offset, error.what());
  }
}

}  // namespace

Expression bind_expression(const Phrase& phrase, const Scope& scope) {
  return bind_tree(phrase.tree(), phrase.text(), scope);
}

bool is_expression(const Phrase& phrase) try {
  static_cast<void>(bind_expression(phrase, {[](const std::string&) { return Expression{}; }}));
  return true;
} catch (const InvalidPipeline&) {
  return false;
}

}  // namespace tidemark::jobs
