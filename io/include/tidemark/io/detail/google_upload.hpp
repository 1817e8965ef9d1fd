#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "tidemark/io/detail/google_api.hpp"

namespace tidemark::io::detail {

/// Google's way to send many bytes, which goes on from what has arrived.
class ResumableUpload {
 public:
  static constexpr std::uint64_t piece_size = std::uint64_t{8}
                                              << 20U;  // Google requires a multiple of 256 KiB.

  using Read = std::function<std::string(std::uint64_t offset, std::size_t count)>;

  /// `size` is above zero, and `action` is as for `GoogleApi::fail`.
  ResumableUpload(GoogleApi& api, std::string path, std::uint64_t size, std::string action, Read read)
      : api_(api), path_(std::move(path)), size_(size), action_(std::move(action)), read_(std::move(read)) {}

  /// Returns the answer to its last byte, or a refusal. That has trouble only if the upload must begin again.
  [[nodiscard]] HttpReply attempt(const std::string& metadata);

 private:
  [[nodiscard]] HttpReply send_pieces(const std::string& session);
  [[nodiscard]] HttpRequest put(const std::string& session, std::uint64_t offset,
                                std::string_view piece) const;

  GoogleApi& api_;
  std::string path_;
  std::uint64_t size_;
  std::string action_;
  Read read_;
};

}  // namespace tidemark::io::detail
