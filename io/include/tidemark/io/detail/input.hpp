#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "tidemark/io/detail/transform.hpp"

namespace tidemark::io::detail {

/// A stream of bytes that never waits for its writer.
class Input {
 public:
  virtual ~Input() = default;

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
[[nodiscard]] std::unique_ptr<Input> transformed(std::unique_ptr<Input> input,
                                                 std::unique_ptr<Transform> transform);

/// The same for the compression that its first bytes show, or else the one that its name does.
[[nodiscard]] std::unique_ptr<Input> decompressed(std::unique_ptr<Input> input, std::string_view name);

}  // namespace tidemark::io::detail
