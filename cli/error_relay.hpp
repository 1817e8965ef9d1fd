#pragma once

#include <stop_token>
#include <thread>

#include "tidemark/io/detail/descriptor.hpp"

namespace tidemark::cli {

/// Passes the lines that a child process writes on to the log, so that they have its format.
class ErrorRelay {
 public:
  ErrorRelay();

  /// What the child should have as its standard error.
  [[nodiscard]] int inlet() const { return inlet_.get(); }

 private:
  void relay(const std::stop_token& stop) const;

  io::detail::Descriptor inlet_;
  io::detail::Descriptor outlet_;
  std::jthread thread_;  ///< Last. It ends once it has passed on all that was written.
};

}  // namespace tidemark::cli
