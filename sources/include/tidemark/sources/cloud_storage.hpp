#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/format.hpp"
#include "tidemark/io/google.hpp"
#include "tidemark/io/mapping.hpp"
#include "tidemark/sources/files.hpp"

namespace tidemark {

[[nodiscard]] inline bool is_cloud_storage_uri(std::string_view text) { return text.starts_with("gs://"); }

/// `files` for `gs://BUCKET/GLOB`. An object is read in the generation that it had when the run began.
///
///     cloud_storage<Click>("gs://logs/2025/**/*.jsonl.gz", {.credentials = {.key_file = "key.json"}})
template <detail::Described T>
[[nodiscard]] std::unique_ptr<Source<T>> cloud_storage(const std::vector<std::string>& uris,
                                                       const GoogleConnection& connection = {},
                                                       const FormatOptions& options = {},
                                                       const Mapping& mapping = {}) {
  return files<T>(uris, options, mapping, {.google = connection});
}

template <detail::Described T, std::convertible_to<std::string> Uri>
[[nodiscard]] std::unique_ptr<Source<T>> cloud_storage(const Uri& uri,
                                                       const GoogleConnection& connection = {},
                                                       const FormatOptions& options = {},
                                                       const Mapping& mapping = {}) {
  return cloud_storage<T>(std::vector<std::string>{uri}, connection, options, mapping);
}

}  // namespace tidemark
