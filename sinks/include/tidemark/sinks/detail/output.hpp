#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace tidemark::io::detail {

/// Where a file sink's bytes go. Failures throw `Error`, or `OutputClosed` if a pipe's reader has gone.
class Output {
 public:
  virtual ~Output() = default;

  virtual void write(std::string_view bytes) = 0;
  virtual void prepare() {}
  virtual void commit() {}
};

/// Compressed, if the path's extension says so.
[[nodiscard]] std::unique_ptr<Output> open_output(const std::string& path);

}  // namespace tidemark::io::detail
