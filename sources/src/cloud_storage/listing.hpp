#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/detail/google_api.hpp"
#include "tidemark/source.hpp"

namespace tidemark::io::detail {

struct ObjectAddress {
  /// Throws `InvalidPipeline` unless the text is `gs://BUCKET/NAME`.
  [[nodiscard]] static ObjectAddress parse(std::string_view uri);

  [[nodiscard]] std::string uri() const { return "gs://" + bucket + '/' + name; }

  // In the JSON API.
  [[nodiscard]] std::string listing_path() const { return "/storage/v1/b/" + url_escaped(bucket) + "/o"; }
  [[nodiscard]] std::string path() const { return listing_path() + '/' + url_escaped(name); }

  std::string bucket;
  std::string name;
};

struct StoredObject : ObjectAddress {
  std::int64_t generation = 0;  ///< Each write of a name gives it another.
  std::int64_t size = 0;
  bool gzip_encoded = false;  ///< Its `Content-Encoding` says so, whatever its name says.
};

/// The objects that a name or a glob stands for, by the rules of `expand_glob`.
[[nodiscard]] std::vector<StoredObject> list_objects(GoogleApi& api, const ObjectAddress& pattern,
                                                     const Notify& notify);

}  // namespace tidemark::io::detail
