#pragma once

#include "tidemark/error.hpp"

namespace tidemark::io::detail {

/// An output's file or directory is missing, or the file is no longer as the job left it.
class OutputGone : public Error {
 public:
  using Error::Error;
};

}  // namespace tidemark::io::detail
