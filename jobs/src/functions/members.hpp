#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tidemark/io/value.hpp"

// Reading and building objects, where a decoder cannot do it.

namespace tidemark::jobs {

/// Whether `path` is `name`, a dot and more.
[[nodiscard]] inline bool is_inside(std::string_view path, std::string_view name) {
  return path.size() > name.size() && path.starts_with(name) && path[name.size()] == '.';
}

/// The member with that name, or else at that dotted path, or else null.
[[nodiscard]] inline Value member_at(const Value& object, std::string_view path) {
  if (object.kind() != Value::Kind::object) return {};
  const auto members = object.as_object();
  if (const auto exact = std::ranges::find(members, path, &Member::name); exact != members.end())
    return exact->value;
  const auto outer =
      std::ranges::find_if(members, [&](const Member& each) { return is_inside(path, each.name); });
  return outer == members.end() ? Value{} : member_at(outer->value, path.substr(outer->name.size() + 1));
}

/// The members of an object, or none for any other value.
[[nodiscard]] inline std::vector<Member> members_of(const Value& object) {
  if (object.kind() != Value::Kind::object) return {};
  return {object.as_object().begin(), object.as_object().end()};
}

/// Replaces the member of that name, or adds one.
inline void set_member(std::vector<Member>& members, const std::string& name, Value value) {
  const auto found = std::ranges::find(members, name, &Member::name);
  if (found == members.end()) return members.push_back({name, std::move(value)});
  found->value = std::move(value);
}

}  // namespace tidemark::jobs
