#include "bind/lineage.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "errors/refuse.hpp"
#include "functions/members.hpp"

namespace tidemark::jobs {
namespace {

/// The fields that a phrase may read, whether it is taken as one name or as an expression.
std::set<std::string> fields_in(const Phrase& phrase) {
  std::set<std::string> fields{phrase.text()};
  if (const Syntax* syntax = phrase.tree_or_null()) fields.merge(syntax->fields());
  return fields;
}

class LineageWalk {
 public:
  explicit LineageWalk(const JobSyntax& job) : job_(job) {}

  [[nodiscard]] const Lineage& found() const { return found_; }

  void in_records(const StepSyntax& step, const Phrase& value) {
    std::vector<const Parsed<Assignment>*> items;
    for (const auto* list : {&step.explode, &step.derive}) {
      for (const Parsed<Assignment>& item : *list) items.push_back(&item);
    }
    for (const std::string& field : fields_in(value)) among(items, step, field);
  }

  void in_sides(const JoinSpec& join, const std::string& field) {
    for (const std::string& side : {join.left, join.right}) {
      if (is_inside(field, side)) in_output(side, field.substr(side.size() + 1));
    }
  }

 private:
  /// Each of the `items` sees only those before it.
  void among(std::span<const Parsed<Assignment>* const> items, const StepSyntax& step,
             const std::string& field) {
    found_.fields.insert(field);
    for (std::size_t i = items.size(); i-- > 0;) {
      if (const Phrase* formula = note(field, *items[i])) {
        for (const std::string& used : fields_in(*formula)) among(items.first(i), step, used);
        return;
      }
    }
    // A join answers for all that comes through it.
    for (const std::string& input : step.spec.from) in_output(input, field);
  }

  void in_output(const std::string& name, const std::string& field) {
    const auto step =
        std::ranges::find_if(job_, [&](const StepSyntax& each) { return each.spec.name == name; });
    if (step == job_.end() || !visited_.emplace(name, field).second) return;
    const Phrase* selected = nullptr;
    for (const Parsed<Assignment>& item : step->select) {
      if (const Phrase* formula = note(field, item)) selected = formula;
    }
    if (step->aggregates.empty()) in_records(*step, selected != nullptr ? *selected : parse_phrase(field));
  }

  /// If the item gives the field, or the object that holds it, keeps the item and returns its expression.
  const Phrase* note(const std::string& field, const Parsed<Assignment>& item) {
    const Assignment* formula = item.tree_or_null();
    if (formula == nullptr || !formula->name) return nullptr;
    if (field != *formula->name && !is_inside(field, *formula->name)) return nullptr;
    found_.formulas.insert(*formula->name + '=' + formula->value.text());
    return &formula->value;
  }

  const JobSyntax& job_;
  std::set<std::pair<std::string, std::string>> visited_;
  Lineage found_;
};

std::string formulas_in(const Lineage& lineage) {
  return listed({lineage.formulas.begin(), lineage.formulas.end()});
}

}  // namespace

Lineage lineage_of(const JobSyntax& job, const StepSyntax& step, const std::vector<const Phrase*>& values) {
  LineageWalk walk(job);
  for (const Phrase* value : values) walk.in_records(step, *value);
  return walk.found();
}

std::string formulas_behind(const JobSyntax& job, const StepSyntax& step,
                            const std::vector<const Phrase*>& values) {
  return formulas_in(lineage_of(job, step, values));
}

std::string formulas_behind(const JobSyntax& job, const JoinSpec& join,
                            const std::vector<std::string>& fields) {
  LineageWalk walk(job);
  for (const std::string& field : fields) walk.in_sides(join, field);
  return formulas_in(walk.found());
}

}  // namespace tidemark::jobs
