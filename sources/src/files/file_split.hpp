#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "files/progress_meter.hpp"
#include "tidemark/sources/detail/block_source.hpp"

namespace tidemark::sources {

using detail::BlockSplit;
using io::detail::File;
using io::detail::InputFormat;

/// A file or a pipe, read to its end. `while_waiting` is what it says of a pipe that has nothing for now.
/// With none it ends there instead, as suits a file whose end is held back.
[[nodiscard]] std::unique_ptr<BlockSplit> file_split(std::unique_ptr<File> file, const InputFormat& format,
                                                     Notify notify, std::optional<Backlog> while_waiting,
                                                     ProgressMeter& progress_meter);

/// Throws `InvalidPipeline` if there are no patterns, or a field can be in none of the files that they name.
void check_patterns(const std::vector<std::string>& patterns, const InputFormat& format);

}  // namespace tidemark::sources
