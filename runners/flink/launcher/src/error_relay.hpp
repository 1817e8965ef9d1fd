#pragma once

#include <stop_token>
#include <thread>

#include "tidemark/io/detail/descriptor.hpp"

namespace tidemark::flink {

/// Passes the lines that a child process writes on to the log, so that they have its format.
class ErrorRelay {
 public:
  ErrorRelay();

  /// What the child should have as its standard error.
  [[nodiscard]] int write_end() const { return write_end_.get(); }

 private:
  void relay(const std::stop_token& stop) const;

  io::detail::Descriptor write_end_;
  io::detail::Descriptor read_end_;
  std::jthread thread_;  ///< Last. It ends once it has passed on all that was written.
};

}  // namespace tidemark::flink
