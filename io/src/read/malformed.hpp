#pragma once

#include "tidemark/error.hpp"

namespace tidemark::io::detail {

/// Bytes are not what their schema says. It gives only the cause: the remedy depends on where they came from.
class Malformed : public BadInput {
 public:
  using BadInput::BadInput;
};

class CutShort : public Malformed {
 public:
  CutShort() : Malformed("it ends in the middle of a value") {}
};

}  // namespace tidemark::io::detail
