#include "bind/join_side.hpp"

#include "errors/refuse.hpp"
#include "functions/logic.hpp"
#include "functions/members.hpp"

namespace tidemark::jobs {

std::optional<std::string> JoinSide::own_name(const std::string& field) const {
  return is_inside(field, name()) ? std::optional{field.substr(name().size() + 1)} : std::nullopt;
}

Type JoinSide::store(const std::string& field) {
  return stored.try_emplace(field, relation->reader(field)).first->second.type();
}

std::size_t JoinSide::position_of(const std::string& field) const {
  return key.size() + std::distance(stored.begin(), stored.find(field));
}

plan::FieldPositions JoinSide::positions() const {
  plan::FieldPositions all;
  for (const std::string& field : key_names) all.emplace_back(field, all.size());
  for (const auto& [field, reader] : stored) all.emplace_back(field, all.size());
  return all;
}

std::string JoinSide::contents() const {
  std::vector<std::string> names;
  names.reserve(stored.size());
  for (const auto& [field, reader] : stored) names.push_back(field);
  return name() + ": " + listed(names);
}

plan::Project JoinSide::narrowed(plan::Id rows, bool needs_key, std::string step) const {
  plan::Project project{.input = rows, .name = std::move(step)};
  std::optional<Expression>& condition = project.projection.condition;
  for (const Expression& part : key) {
    const Expression is_there = absence_of(Expression::column(project.width, {}), false);
    if (needs_key) condition = condition ? both(*condition, is_there) : is_there;
    project.loads.push_back({{}, project.width++, part});
  }
  for (const auto& [field, reader] : stored) project.loads.push_back({field, project.width++, reader});
  return project;
}

}  // namespace tidemark::jobs
