#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tidemark/io/value.hpp"

// Folders named `name=value`, as Hive and Spark write and read them.

namespace tidemark::io::detail {

/// One folder's name, whatever the value holds. Throws `BadInput` if no file system would take its length.
[[nodiscard]] std::string folder_name(std::string_view name, const Value& value);

/// Nothing if the folder's name is of another kind. The value is a cell, or null.
[[nodiscard]] std::optional<Member> field_of_folder(std::string_view folder);

}  // namespace tidemark::io::detail
