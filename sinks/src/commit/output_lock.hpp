#pragma once

#include <string>

#include "tidemark/io/detail/descriptor.hpp"

namespace tidemark::sinks {

using io::detail::Descriptor;

/// Marks a file, or a series of rolled files, as being written by this process, until it is destroyed or the
/// process ends.
///
/// The file may not exist yet, and is replaced by renaming, so the lock is on a byte of its directory, which
/// stands for its name. That leaves nothing behind. A file system that has no such locks goes without.
class OutputLock {
 public:
  /// Holds nothing.
  OutputLock() = default;

  /// Throws `InvalidPipeline` if another process has the output.
  OutputLock(const std::string& path, bool rolls);

 private:
  Descriptor directory_;
};

/// Throws `InvalidPipeline` if another process has the lock of a file that does not roll.
void require_unlocked(const std::string& path);

}  // namespace tidemark::sinks
