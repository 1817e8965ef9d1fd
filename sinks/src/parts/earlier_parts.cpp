#include "parts/earlier_parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>
#include <vector>

#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/local_files.hpp"
#include "tidemark/io/detail/parquet_writer.hpp"

namespace tidemark::sinks {

using io::detail::advice;
using io::detail::local_file;
using io::detail::parquet_types_in;

void require_partitioning(const Destination::Contents& found, const Destination::Partitioning& partitioning) {
  const auto& [partitions, extension] = partitioning;
  for (const auto& [other, example] : found.partitionings) {
    if (other.first != partitions) {
      throw InvalidPipeline(
          fmt::format("{} is partitioned by [{}], but new parts would be by [{}], and readers cannot mix "
                      "those; partition them alike, or give another folder",
                      example, other.first, partitions));
    }
    if (other.second != extension) {
      throw InvalidPipeline(
          fmt::format("{} is no {} file, as new parts would be, and readers cannot mix those; write the "
                      "same format and compression, or give another folder",
                      example, extension));
    }
  }
}

void compare_schemas(const Destination& destination, const std::string& earlier, const fs::path& staging_file,
                     const Notify& notify) try {
  std::vector<std::pair<std::string, std::string>> differing;
  std::ranges::set_symmetric_difference(parquet_types_in(*destination.file_at(earlier)),
                                        parquet_types_in(*local_file(staging_file)),
                                        std::back_inserter(differing));
  if (differing.empty()) return;
  notify(
      advice("WARNING: new parts differ from {} in the column \"{}\"; read them with their schemas merged, "
             "or state the types with --column-type",
             earlier, differing.front().first));
} catch (const Error& error) {
  // A job may be allowed to add to a folder that it may not read.
  notify(fmt::format("WARNING: new parts may have another schema than {}: {}", earlier, error.what()));
}

}  // namespace tidemark::sinks
