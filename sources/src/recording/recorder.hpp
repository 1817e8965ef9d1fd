#pragma once

#include <functional>
#include <memory>
#include <string>

#include "tidemark/sources/recording.hpp"

namespace tidemark::sources::recording {

/// As `recorder`, with the clock by which segments age.
[[nodiscard]] std::unique_ptr<Journal> make_recorder(std::string path, RecordedSource source,
                                                     const RecordOptions& options,
                                                     std::function<Timestamp()> now);

}  // namespace tidemark::sources::recording
