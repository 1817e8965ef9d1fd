#include "bind/canonical_form.hpp"

#include <algorithm>
#include <optional>

#include "bind/aggregate_call.hpp"
#include "errors/refuse.hpp"
#include "functions/aggregates/distinct_set.hpp"
#include "functions/members.hpp"

// Decides when two runs of a job compute the same thing, so that an aggregate keeps its state when it is
// renamed or moved.
//
// With `total=price*quantity`, both `sum(total)` and `revenue=sum(price * quantity)` come to one canonical
// form. Checkpoints store these forms, so their spelling must not change.

namespace tidemark::jobs {
namespace {

CanonicalForm plain_field(const std::string& name) {
  CanonicalForm form;
  append_json(form.text, Value::text(name));
  return form;
}

/// A long form is replaced by its hash, since a chain of formulas can double its length at each.
CanonicalForm applied(std::string_view function, std::vector<CanonicalForm> arguments) {
  constexpr std::size_t longest = 200;
  CanonicalForm whole;
  std::vector<std::string> texts;
  for (CanonicalForm& argument : arguments) {
    texts.push_back(std::move(argument.text));
    whole.columns.merge(argument.columns);
  }
  whole.text = fmt::format("{}({})", function, listed(texts));
  if (whole.text.size() > longest) whole.text = fmt::format("{}(#{:016x})", function, hash_of(whole.text));
  return whole;
}

/// The form of `field`, which is `name` or a path into it, given the form of `name`.
CanonicalForm narrowed(CanonicalForm holder, const std::string& name, const std::string& field) {
  if (field == name) return holder;
  return applied("member", {std::move(holder), plain_field(field.substr(name.size() + 1))});
}

bool is_or_holds(const std::string& name, const std::string& field) {
  return field == name || is_inside(field, name);
}

template <class Resolve>
CanonicalForm of_tree(const Syntax& syntax, const Resolve& resolve) {
  if (syntax.kind == Syntax::Kind::field) return resolve(syntax.name);
  if (syntax.kind == Syntax::Kind::literal) {
    CanonicalForm literal{syntax.literal.is_text() ? "text " : ""};
    append_json(literal.text, syntax.literal);
    return literal;
  }
  std::vector<CanonicalForm> arguments;
  arguments.reserve(syntax.arguments.size());
  for (const Syntax& argument : syntax.arguments) arguments.push_back(of_tree(argument, resolve));
  if (syntax.name == "==") return applied("=", std::move(arguments));
  return applied(syntax.name == "<>" ? "!=" : syntax.name, std::move(arguments));
}

template <class Resolve>
CanonicalForm of_tree_or_name(const Phrase& phrase, const Resolve& resolve) {
  const Syntax* const syntax = phrase.tree_or_null();
  return syntax != nullptr ? of_tree(*syntax, resolve) : resolve(phrase.text());
}

template <class Read>
CanonicalForm of_call(const AggregateCall& call, const Read& read) {
  const AggregateFunction& function = aggregate_named(call.function);
  std::vector<CanonicalForm> parts;
  for (const Phrase* argument : arguments_of(call, function)) parts.push_back(read(*argument));
  if (call.fraction) parts.push_back({fmt::format("{}", *call.fraction)});
  if (call.filter) parts.push_back(applied("where", {read(*call.filter)}));
  return applied(function.name, std::move(parts));
}

/// One of the step's `explode` and `derive`, counted in the order in which they act. Null if it is wrong.
const Assignment* formula_at(const StepSyntax& step, std::size_t index) {
  const std::size_t explodes = step.explode.size();
  return (index < explodes ? step.explode[index] : step.derive[index - explodes]).tree_or_null();
}

std::size_t count_formulas(const StepSyntax& step) { return step.explode.size() + step.derive.size(); }

/// The calls that are right, by the names of their columns. The binder tells of the others.
std::map<std::string, const AggregateCall*> calls_of(const StepSyntax& step) {
  std::map<std::string, const AggregateCall*> calls;
  for (const Parsed<AggregateCall>& call : step.aggregates) {
    try {
      calls.emplace(name_of(call.tree()), &call.tree());
    } catch (const InvalidPipeline&) {
      continue;
    }
  }
  return calls;
}

CanonicalForm all_aggregates_of(const StepSyntax& step) {
  CanonicalForm all;
  for (const auto& [name, call] : calls_of(step)) all.columns.emplace(step.spec.name, name);
  return all;
}

bool keeps_state(const StepSyntax* step) {
  const StepSpec& spec = step->spec;
  return !spec.aggregates.empty() || spec.top || spec.dedupe || spec.join;
}

bool reads(const StepSpec& step, const std::string& input) {
  if (std::ranges::count(step.lookups, input, &LookupSpec::from) > 0) return true;
  if (step.join) return step.join->left == input || step.join->right == input;
  return std::ranges::count(step.from, input) > 0;
}

}  // namespace

Canonicalizer::Canonicalizer(const JobSyntax& job) : job_(job) {
  for (const StepSyntax& step : job) {
    for (const auto* list : {&step.explode, &step.derive, &step.select}) {
      for (const Parsed<Assignment>& item : *list) {
        if (const Assignment* formula = item.tree_or_null())
          names_.insert(formula->name.value_or(item.text()));
      }
    }
    for (const auto& [name, call] : calls_of(step)) names_.insert(name);
  }
}

/// What the records themselves have is not asked, as that may differ from run to run.
template <class Resolve>
CanonicalForm Canonicalizer::of_phrase(const Phrase& phrase, const Resolve& resolve) {
  if (names_.contains(phrase.text())) {
    if (CanonicalForm named = resolve(phrase.text()); named.text != plain_field(phrase.text()).text)
      return named;
  }
  return of_tree_or_name(phrase, resolve);
}

CanonicalForm Canonicalizer::in_records(const StepSyntax& step, const Phrase& value) {
  return of_phrase(value,
                   [&](const std::string& field) { return record_field(step, count_formulas(step), field); });
}

CanonicalForm Canonicalizer::in_results(const StepSyntax& step, const Phrase& value) {
  return of_phrase(value, [&](const std::string& field) { return result_field(step, field); });
}

CanonicalForm Canonicalizer::of(const StepSyntax& step, const AggregateCall& call) {
  return of_call(call, [&](const Phrase& argument) { return in_records(step, argument); });
}

CanonicalForm Canonicalizer::record_field(const StepSyntax& step, std::size_t count,
                                          const std::string& field) {
  // The entry stands in for itself meanwhile, which ends a circle of steps.
  const auto [entry, is_new] = known_.try_emplace({step.spec.name, count, field});
  if (!is_new) return entry->second;
  for (std::size_t i = count; i > 0; --i) {
    const Assignment* const formula = formula_at(step, i - 1);
    if (formula == nullptr || !formula->name || !is_or_holds(*formula->name, field)) continue;
    CanonicalForm value =
        of_phrase(formula->value, [&](const std::string& used) { return record_field(step, i - 1, used); });
    if (i <= step.explode.size()) value = applied("explode", {std::move(value)});
    return entry->second = narrowed(std::move(value), formula->name.value_or(""), field);
  }
  // A lookup's table may change, so it is no part of a canonical form. But its nulls are passed on.
  CanonicalForm form = input_field(step, field);
  for (const LookupSpec& lookup : step.spec.lookups) {
    if (!lookup.from.empty() && field.starts_with(lookup.prefix))
      form.columns.merge(output_field(lookup.from, field.substr(lookup.prefix.size())).columns);
  }
  return entry->second = std::move(form);
}

CanonicalForm Canonicalizer::input_field(const StepSyntax& step, const std::string& field) {
  if (const std::optional<JoinSpec>& join = step.spec.join) {
    for (const std::string& side : {join->left, join->right}) {
      if (is_inside(field, side))
        return applied("side", {plain_field(side), output_field(side, field.substr(side.size() + 1))});
    }
  }
  std::vector<CanonicalForm> ways;
  CanonicalForm all = plain_field(field);
  for (const std::string& input : step.spec.from) {
    CanonicalForm way = output_field(input, field);
    all.columns.merge(way.columns);
    if (std::ranges::count(ways, way.text, &CanonicalForm::text) == 0) ways.push_back({std::move(way.text)});
  }
  std::ranges::sort(ways, {}, &CanonicalForm::text);
  if (!ways.empty()) all.text = ways.size() == 1 ? ways.front().text : applied("union", ways).text;
  return all;
}

CanonicalForm Canonicalizer::result_field(const StepSyntax& step, const std::string& field) {
  for (const auto& [name, call] : calls_of(step)) {
    if (is_or_holds(name, field))
      return narrowed({of(step, *call).text, {{step.spec.name, name}}}, name, field);
  }
  const auto holds_it = [&](const std::string& key) { return is_or_holds(key, field); };
  if (!step.aggregates.empty() && std::ranges::none_of(step.spec.keys, holds_it)) return plain_field(field);
  CanonicalForm form = record_field(step, count_formulas(step), field);
  if (step.spec.top) form.columns.emplace(step.spec.name, field);
  return form;
}

CanonicalForm Canonicalizer::output_field(const std::string& step_name, const std::string& field) {
  const auto step = std::ranges::find(job_, step_name, [](const StepSyntax& each) { return each.spec.name; });
  if (step == job_.end()) return plain_field(field);
  for (const Parsed<Assignment>& item : step->select) {
    const Assignment* const formula = item.tree_or_null();
    if (formula == nullptr) continue;
    if (const std::string name = formula->name.value_or(item.text()); is_or_holds(name, field))
      return narrowed(in_results(*step, formula->value), name, field);
  }
  return result_field(*step, field);
}

std::vector<CanonicalForm> Canonicalizer::filters_of(const StepSyntax& step) {
  std::vector<CanonicalForm> filters;
  if (step.where) filters.push_back(in_records(step, *step.where));
  for (std::size_t i = 0; i < step.explode.size(); ++i) {
    if (const Assignment* formula = formula_at(step, i))
      filters.push_back(record_field(step, i + 1, formula->name.value_or("")));
  }
  for (const std::vector<LookupKey>& lookup : step.lookups) {
    for (const LookupKey& key : lookup) filters.push_back(in_records(step, key.value));
  }
  return filters;
}

std::vector<CanonicalForm> Canonicalizer::kept_by(const StepSyntax& step) {
  std::vector<CanonicalForm> kept;
  kept.reserve(step.keys.size());
  for (const Phrase& key : step.keys) kept.push_back(in_records(step, key));
  for (const auto& [name, call] : calls_of(step)) kept.push_back(of(step, *call));
  for (std::size_t i = 0; i < step.lookups.size(); ++i) {
    for (const LookupKey& key : step.lookups[i])
      kept.push_back(output_field(step.spec.lookups[i].from, key.column));
  }
  if (step.dedupe) kept.push_back(in_records(step, *step.dedupe));
  if (step.by) kept.push_back(in_results(step, *step.by));
  if (const std::optional<JoinSpec>& join = step.spec.join) {
    for (const std::string& text : join->on) {
      const auto [left, right] = parse_pairing(text);
      // Either may be written first, and with the name of its side or without.
      for (const std::string& field : {left, right})
        kept.insert(kept.end(), {output_field(join->left, field), output_field(join->right, field),
                                 input_field(step, field)});
    }
  }
  return kept;
}

std::vector<const StepSyntax*> Canonicalizer::steps_after(const StepSyntax& step) const {
  std::vector<const StepSyntax*> found{&step};
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const StepSyntax& each : job_) {
      if (reads(each.spec, found[i]->spec.name) && std::ranges::count(found, &each) == 0)
        found.push_back(&each);
    }
  }
  found.erase(found.begin());
  return found;
}

std::map<std::string, plan::Dependent> Canonicalizer::dependents_of(const StepSyntax& step) {
  std::map<std::string, plan::Dependent> dependents;
  const auto note = [&](const std::vector<CanonicalForm>& uses, const plan::Dependent& dependent) {
    for (const CanonicalForm& use : uses) {
      for (const auto& [owner, name] : use.columns) {
        if (owner != step.spec.name) continue;
        plan::Dependent& known = dependents.try_emplace(name, dependent).first->second;
        if (known.only_retractions && !dependent.only_retractions) known = dependent;
      }
    }
  };
  const auto feeds_state = [this](const StepSyntax& each) {
    return std::ranges::any_of(steps_after(each), keeps_state);
  };
  if (step.having)
    note({in_results(step, *step.having)}, {"its `having`", !step.spec.top && !feeds_state(step)});
  if (step.by) note({in_results(step, *step.by)}, {"its `top`"});
  for (const StepSyntax* later : steps_after(step)) {
    const std::string what = fmt::format("step '{}'", later->spec.name);
    const bool only_retractions = !keeps_state(later) && !feeds_state(*later);
    note(kept_by(*later), {what});
    note(filters_of(*later), {what, only_retractions});
    // A program's own code may use any column.
    if (later->spec.function) note({all_aggregates_of(step)}, {"the function of " + what, only_retractions});
  }
  return dependents;
}

bool Canonicalizer::is_ranked_later(const StepSyntax& step) const {
  return std::ranges::any_of(steps_after(step), [](const StepSyntax* later) {
    return later->spec.top && later->aggregates.empty();
  });
}

std::string normal_form(const AggregateCall& call) {
  return of_call(call, [](const Phrase& argument) { return of_tree_or_name(argument, plain_field); }).text;
}

}  // namespace tidemark::jobs
