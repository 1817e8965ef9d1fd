#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace tidemark::sinks::detail {

/// Where a file sink's bytes go. Failures throw `Error`, or `OutputClosed` if a pipe's reader has gone.
class Output {
 public:
  virtual ~Output() = default;

  virtual void write(std::string_view bytes) = 0;
  [[nodiscard]] virtual bool writes_promptly() const { return false; }
  virtual void prepare() {}
  virtual void commit() {}
};

/// Whether the path is `-`, or names an open descriptor or anything else that is no regular file.
[[nodiscard]] bool is_output_stream(const std::string& path);

/// Compressed, if the path's extension says so.
[[nodiscard]] std::unique_ptr<Output> open_output(const std::string& path);

}  // namespace tidemark::sinks::detail
