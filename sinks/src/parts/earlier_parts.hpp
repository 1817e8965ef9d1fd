#pragma once

#include <string>

#include "parts/destination.hpp"

// Whether parts that are added to a folder can be read together with those that are there.

namespace tidemark::io::detail {

/// Throws `InvalidPipeline` if a file that was found has another layout.
void require_layout(const Destination::Survey& found, const Destination::Layout& layout);

/// Warns unless the Parquet file at `earlier` has the columns and types of the one at `stage`.
void compare_schemas(const Destination& destination, const std::string& earlier, const fs::path& stage,
                     const Notify& notify);

}  // namespace tidemark::io::detail
