#pragma once

#include <string>
#include <vector>

#include "functions/expression.hpp"

namespace tidemark::jobs {

/// The `member_at` that path of each object.
[[nodiscard]] Expression member_of(const Expression& objects, std::string path);

/// What the text of each value spells in JSON. Any other value stays.
[[nodiscard]] Expression as_json(const Expression& values);

/// Something that goes into an object.
struct ObjectPart {
  std::string name;
  Expression value;
  bool is_spread =
      false;  ///< The value is an object, whose members go in, each with the `name` before its own.
};

/// A later member takes the place of an earlier one with its name.
[[nodiscard]] Expression object_of(std::vector<ObjectPart> parts);

}  // namespace tidemark::jobs
