#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tidemark/io/format.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/source.hpp"

namespace tidemark {

/// Reads `fields` from files, a row a record.
///
/// Each of `paths` is a file, a pipe, `-` for standard input, or a glob with `*`, `?`, `[…]` and `**` whose
/// matches are read in sorted order. `.gz` and `.zst` files are decompressed. Each file is one split.
///
/// Wrong options throw `InvalidPipeline` here. The run throws it if a path matches nothing, if a CSV file
/// lacks a field, or, at the end, if no JSON record had one.
[[nodiscard]] std::unique_ptr<Source<Row>> row_files(std::vector<std::string> paths,
                                                     std::vector<Field> fields,
                                                     const FormatOptions& options = {});

}  // namespace tidemark
