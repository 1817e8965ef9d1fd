#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/value.hpp"

// Dotted paths into objects. A name that has dots in it wins over a path.

namespace tidemark::io::detail {

/// What is left of a path after a first part `name`: empty if that is all, nothing if it starts otherwise.
[[nodiscard]] inline std::optional<std::string_view> path_after(std::string_view name,
                                                                std::string_view path) {
  if (path == name) return std::string_view{};
  if (path.size() <= name.size() + 1 || path[name.size()] != '.' || !path.starts_with(name))
    return std::nullopt;
  return path.substr(name.size() + 1);
}

/// Null if the path leads nowhere.
[[nodiscard]] inline const Value* find_at(std::span<const Member> members, std::string_view path) {
  const auto exact = std::ranges::find(members, path, &Member::name);
  if (exact != members.end()) return &exact->value;
  for (const auto& [name, value] : members) {
    const auto rest = path_after(name, path);
    if (rest && value.kind() == Value::Kind::object) return find_at(value.as_object(), *rest);
  }
  return nullptr;
}

[[nodiscard]] inline Value value_at(std::span<const Member> members, std::string_view path) {
  const Value* const found = find_at(members, path);
  return found != nullptr ? *found : Value{};
}

/// The empty path leads to the value itself.
[[nodiscard]] inline Value value_at(const Value& value, std::string_view path) {
  if (path.empty()) return value;
  return value.kind() == Value::Kind::object ? value_at(value.as_object(), path) : Value{};
}

[[nodiscard]] inline std::vector<std::string> paths_in(std::span<const Member> members) {
  std::vector<std::string> paths;
  for (const auto& [name, value] : members) {
    paths.push_back(name);
    if (value.kind() != Value::Kind::object) continue;
    for (const std::string& inner : paths_in(value.as_object())) (paths.emplace_back(name) += '.') += inner;
  }
  return paths;
}

}  // namespace tidemark::io::detail
