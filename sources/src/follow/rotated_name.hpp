#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What the names of rotated files say. Pure.

namespace tidemark::sources::follow {

/// One way to take a path for a rotated form of another, its root. `app.log.2.gz`, `app.log-20250131` and
/// `app-2025-01-31.log` all have the root `app.log`.
struct RotatedName {
  enum class Stamp : std::uint8_t { none, counter, date };

  std::string root;
  std::string shape;  ///< The path less its compression, with `#` for each number of the stamp.
  Stamp stamp = Stamp::none;
  std::vector<std::int64_t> numbers;
  bool is_before_extension = false;

  /// Whether the name alone shows rotation. `app-2.log` may as well be the log of another process.
  bool is_certain = false;
};

/// Every way to take the path for a rotated name, the shortest root first.
[[nodiscard]] std::vector<RotatedName> rotated_names(const std::string& path);

/// What the rotated forms of a file name start with.
[[nodiscard]] std::vector<std::string> rotated_prefixes(const std::string& file_name);

/// Greater for a file that was rotated later.
using Recency = std::vector<std::int64_t>;
[[nodiscard]] Recency recency_of(const RotatedName& name, std::int64_t modified_ns);

[[nodiscard]] std::string without_compression(const std::string& path);

/// Up to and with the last slash; empty if there is none.
[[nodiscard]] std::string directory_of(const std::string& path);
[[nodiscard]] std::string file_name_of(const std::string& path);

}  // namespace tidemark::sources::follow
