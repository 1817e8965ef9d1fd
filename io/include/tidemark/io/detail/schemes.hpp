#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "tidemark/io/stores.hpp"

// The registry of what an address can name. A new store is a folder of its own, and a line in schemes.cpp.

namespace tidemark::io::detail {

class FileSystem;

enum class Access : std::uint8_t { read, write };

struct Scheme {
  enum class Holds : std::uint8_t { files, topics, tables };

  std::string_view prefix;  ///< Empty for a path on this machine.
  std::string_view name;
  Holds holds;

  /// If it holds files. Sends nothing, and throws `InvalidPipeline` if its options are wrong.
  std::shared_ptr<FileSystem> (*connect)(const Stores&, Access) = nullptr;

  bool commits_at_the_end = false;  ///< A run without state shows nothing there until it has succeeded.
  bool has_long_decimals = true;    ///< It has one type for decimals of every length.

  [[nodiscard]] bool is_local() const { return prefix.empty(); }
  [[nodiscard]] bool is_object_store() const { return holds == Holds::files && !is_local(); }
};

/// An address with no known prefix is a path on this machine.
[[nodiscard]] const Scheme& scheme_of(std::string_view address);

}  // namespace tidemark::io::detail
