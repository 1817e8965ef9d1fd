#pragma once

#include <string>

#include "parts/destination.hpp"

// Whether parts that are added to a folder can be read together with those that are there.

namespace tidemark::sinks {

/// Throws `InvalidPipeline` if a file that was found has another layout.
void require_partitioning(const Destination::Contents& found, const Destination::Partitioning& partitioning);

/// Warns unless the Parquet file at `earlier` has the columns and types of the one at `staging_file`.
void compare_schemas(const Destination& destination, const std::string& earlier, const fs::path& staging_file,
                     const Notify& notify);

}  // namespace tidemark::sinks
