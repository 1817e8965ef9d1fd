#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/sinks/detail/output.hpp"

namespace tidemark::driver {

/// A page that the user may have asked for. It is opened at once, so that a wrong path wastes no run, and
/// appears only when it is whole.
class PageFile {
 public:
  explicit PageFile(const std::optional<std::string>& path)
      : output_(path ? sinks::detail::open_output(*path) : nullptr) {}

  explicit operator bool() const { return output_ != nullptr; }

  void write(std::string_view page) const {
    output_->write(page);
    output_->prepare();
    output_->commit();
  }

 private:
  std::unique_ptr<sinks::detail::Output> output_;
};

}  // namespace tidemark::driver
