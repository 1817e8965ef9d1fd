#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "odometer.hpp"
#include "tidemark/sources/detail/block_source.hpp"

namespace tidemark::io::detail {

/// A file or a pipe, read to its end. `while_waiting` is what it says of a pipe that has nothing for now.
/// With none it ends there instead, as suits a file whose end is held back.
[[nodiscard]] std::unique_ptr<BlockSplit> file_split(std::unique_ptr<File> file, const InputFormat& format,
                                                     Notify notify, std::optional<Backlog> while_waiting,
                                                     Odometer& odometer);

/// Throws `InvalidPipeline` if there are no patterns, or a field can be in none of the files that they name.
void check_patterns(const std::vector<std::string>& patterns, const InputFormat& format);

}  // namespace tidemark::io::detail
