#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tidemark::io::detail {

/// Turns one stream of bytes into another, a piece at a time.
class ByteTransform {
 public:
  ByteTransform() = default;
  ByteTransform(const ByteTransform&) = delete;
  ByteTransform& operator=(const ByteTransform&) = delete;
  virtual ~ByteTransform() = default;

  /// Takes from the front of `in` and fills the front of `out`, shortening both. `last` says that nothing
  /// follows `in`. Returns true once the output is complete. Throws `BadInput` if the input is damaged.
  virtual bool step(std::string_view& in, std::span<char>& out, bool last) = 0;

  /// Appends all that `in` gives.
  void append(std::string& out, std::string_view in, bool last);
};

// Each of these gives null where the bytes need no change.

[[nodiscard]] std::unique_ptr<ByteTransform> compressor_for(std::string_view path);

/// To UTF-8. Throws `InvalidPipeline` if there is no such encoding.
[[nodiscard]] std::unique_ptr<ByteTransform> transcoder_from(const std::string& encoding);

/// A stream of bytes that never waits for its writer.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// Fills the front of `buffer` and says how much of it: zero at the end, nothing if more may yet come.
  virtual std::optional<std::size_t> read(std::span<char> buffer) = 0;

  /// Passes over bytes without reading them, if it can.
  virtual bool skip(std::int64_t /*count*/) { return false; }

  /// Whether its bytes have been decompressed and transcoded before, whatever its name and encoding say.
  [[nodiscard]] virtual bool is_transformed() const { return false; }

  /// Whether it gives its source's own bytes. That is known once it has given any.
  [[nodiscard]] virtual bool is_verbatim() const { return true; }
};

/// `input` through `transform`, or as it is if there is none or it `is_transformed`.
[[nodiscard]] std::unique_ptr<ByteStream> transformed(std::unique_ptr<ByteStream> input,
                                                      std::unique_ptr<ByteTransform> transform);

/// The same for the compression that its first bytes show, or else the one that its name does.
[[nodiscard]] std::unique_ptr<ByteStream> decompressed(std::unique_ptr<ByteStream> input,
                                                       std::string_view name);

}  // namespace tidemark::io::detail
