#pragma once

#include "tidemark/sink.hpp"

namespace tidemark::detail {

struct Rehearsal {
  Recovery recovery;
  StreamTraits traits;
  bool is_in_use = false;  ///< A run has the state, so its output may be ahead of the checkpoint.
};

/// A sink that `Pipeline::check` can ask whether it would go on from a checkpoint.
class Rehearsable {
 public:
  virtual ~Rehearsable() = default;

  /// Called in place of `recover` and `open`, and throws what they would. It must change nothing, and disturb
  /// no run that is using the same state. Nothing else is called afterwards.
  virtual void rehearse(const Rehearsal& rehearsal) = 0;
};

}  // namespace tidemark::detail
