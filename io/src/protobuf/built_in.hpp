#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tidemark::io::detail::protobuf {

/// Whether registries and their clients all know a file, and so import it without a reference.
[[nodiscard]] inline bool is_built_in(std::string_view path) {
  return path.starts_with("google/protobuf/") || path.starts_with("google/type/") ||
         path.starts_with("confluent/");
}

/// The text of such a file, unless it is one that libprotobuf has.
[[nodiscard]] std::optional<std::string> built_in_text(std::string_view path);

}  // namespace tidemark::io::detail::protobuf
