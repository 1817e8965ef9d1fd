#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace tidemark::io::detail {

/// Turns one stream of bytes into another, a piece at a time.
class Transform {
 public:
  Transform() = default;
  Transform(const Transform&) = delete;
  Transform& operator=(const Transform&) = delete;
  virtual ~Transform() = default;

  /// Takes from the front of `in` and fills the front of `out`, shortening both. `last` says that nothing
  /// follows `in`. Returns true once the output is complete. Throws `BadInput` if the input is damaged.
  virtual bool step(std::string_view& in, std::span<char>& out, bool last) = 0;

  /// Appends all that `in` gives.
  void append(std::string& out, std::string_view in, bool last);
};

// Each of these gives null where the bytes need no change.

[[nodiscard]] std::unique_ptr<Transform> compressor_for(std::string_view path);

/// To UTF-8. Throws `InvalidPipeline` if there is no such encoding.
[[nodiscard]] std::unique_ptr<Transform> transcoder_from(const std::string& encoding);

}  // namespace tidemark::io::detail
