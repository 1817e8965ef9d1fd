#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tidemark/io/row_format.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/sink.hpp"

// A path ending in `.gz` or `.zst` is compressed, and `-` is standard output. A regular file is replaced all
// at once when the sink commits. Standard output, pipes and devices get each batch as it comes.

namespace tidemark {

/// Writes `columns` of each row. Throws `InvalidPipeline` if two columns have one name.
[[nodiscard]] std::unique_ptr<Sink<Row>> row_file(std::string path, std::vector<Column> columns,
                                                  const WriteOptions& options = {});

}  // namespace tidemark
