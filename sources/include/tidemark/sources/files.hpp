#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/io/format.hpp"
#include "tidemark/io/mapping.hpp"
#include "tidemark/io/stores.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/source.hpp"
#include "tidemark/sources/detail/block_source.hpp"

namespace tidemark {

/// Reads `fields` from files, a row a record.
///
/// Each of `paths` is a file, a pipe, `-` for standard input, or a glob with `*`, `?`, `[…]` and `**` whose
/// matches are read in sorted order. Or all are `s3://BUCKET/GLOB`, or all `gs://BUCKET/GLOB`, which `stores`
/// says how to reach. Compressed files are decompressed. Each file, and each member of a `.zip`, is one
/// split.
///
/// Wrong options throw `InvalidPipeline` here. The run throws it if a path matches nothing, if a CSV file
/// lacks a field, or, at the end, if no JSON record had one.
///
/// With state, a file goes on from its checkpoint, and the run throws `Error` if it has been replaced or
/// shortened. Standard input and pipes go on with what they now give.
[[nodiscard]] std::unique_ptr<Source<Row>> row_files(std::vector<std::string> paths,
                                                     const std::vector<Field>& fields,
                                                     const FormatOptions& options = {},
                                                     const Stores& stores = {});

struct FollowOptions {
  /// Whether to go on, with a notice, when lines that a file is known to have held are gone before they were
  /// read. Otherwise the run throws `Error`.
  bool skip_lost = false;
};

/// As `row_files`, but endless: it waits for files to grow, and takes up new ones that match a glob. A line
/// counts once its end is written. The watermark delay is 5 s unless the `ReadOptions` give one.
///
/// Each line is read once however a file is rotated: renamed, or copied and truncated, and then compressed or
/// not. With state, that holds for rotations between runs too. A pipe and standard input end when their
/// writer closes them, and the source ends if it has nothing else.
[[nodiscard]] std::unique_ptr<Source<Row>> row_follow(const std::vector<std::string>& paths,
                                                      const std::vector<Field>& fields,
                                                      const FormatOptions& options = {},
                                                      const FollowOptions& following = {});

namespace sources::detail {

[[nodiscard]] std::unique_ptr<BlockSource> file_blocks(std::vector<std::string> paths,
                                                       const std::vector<Field>& fields,
                                                       const FormatOptions& options,
                                                       const Stores& stores = {});

[[nodiscard]] std::unique_ptr<BlockSource> followed_blocks(const std::vector<std::string>& paths,
                                                           const std::vector<Field>& fields,
                                                           const FormatOptions& options,
                                                           const FollowOptions& following);

}  // namespace sources::detail

/// As `row_files`, but each record becomes a described struct, whose members name the fields:
///
///     files<Click>("clicks/*.jsonl")
///     files<Reading>("air.csv", {}, {.fields = {{"pm25", "PM2.5"}}, .time = {.format = "%d-%m-%Y %H:%M"}})
template <detail::Described T>
[[nodiscard]] std::unique_ptr<Source<T>> files(std::vector<std::string> paths,
                                               const FormatOptions& options = {}, const Mapping& mapping = {},
                                               const Stores& stores = {}) {
  StructReader<T> reader(mapping);
  auto blocks = sources::detail::file_blocks(std::move(paths), reader.fields(), options, stores);
  return sources::detail::typed_source<T>(std::move(blocks),
                                          sources::detail::FillStruct<T>{std::move(reader)});
}

template <detail::Described T, std::convertible_to<std::string> Path>
[[nodiscard]] std::unique_ptr<Source<T>> files(const Path& path, const FormatOptions& options = {},
                                               const Mapping& mapping = {}, const Stores& stores = {}) {
  return files<T>(std::vector<std::string>{path}, options, mapping, stores);
}

/// As `row_follow`, but each record becomes a described struct: `follow<Click>("logs/*.jsonl")`.
template <detail::Described T>
[[nodiscard]] std::unique_ptr<Source<T>> follow(const std::vector<std::string>& paths,
                                                const FormatOptions& options = {},
                                                const Mapping& mapping = {},
                                                const FollowOptions& following = {}) {
  StructReader<T> reader(mapping);
  auto blocks = sources::detail::followed_blocks(paths, reader.fields(), options, following);
  return sources::detail::typed_source<T>(std::move(blocks),
                                          sources::detail::FillStruct<T>{std::move(reader)});
}

template <detail::Described T, std::convertible_to<std::string> Path>
[[nodiscard]] std::unique_ptr<Source<T>> follow(const Path& path, const FormatOptions& options = {},
                                                const Mapping& mapping = {},
                                                const FollowOptions& following = {}) {
  return follow<T>(std::vector<std::string>{path}, options, mapping, following);
}

}  // namespace tidemark
