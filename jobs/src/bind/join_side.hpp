#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bind/relation.hpp"

namespace tidemark::jobs {

/// One input of a join or a lookup. Each of its rows is stored as its key, and then the fields that later
/// steps use, sorted by name.
struct JoinSide {
  const Relation* relation;
  std::vector<std::string> key_names;
  std::vector<Expression> key;
  std::map<std::string, Expression> stored;

  [[nodiscard]] const std::string& name() const { return relation->name; }
  [[nodiscard]] std::size_t width() const { return key.size() + stored.size(); }

  /// `user` for `clicks.user`.
  [[nodiscard]] std::optional<std::string> own_name(const std::string& field) const;

  Type store(const std::string& field);
  [[nodiscard]] std::size_t position_of(const std::string& field) const;
  [[nodiscard]] plan::FieldPositions positions() const;

  /// Checkpoints store it.
  [[nodiscard]] std::string contents() const;

  /// The `step` that gives its rows as they are stored. If it `needs_key`, those with a null in that are left
  /// out.
  [[nodiscard]] plan::Project narrowed(plan::Id rows, bool needs_key, std::string step) const;
};

}  // namespace tidemark::jobs
