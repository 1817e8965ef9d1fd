#pragma once

#include <cstddef>
#include <deque>

#include "plan/projection.hpp"

namespace tidemark::jobs {

/// Runs a projection over one batch, an operator at a time.
class Projector {
 public:
  /// `input` has the columns that the projection reads, and sends its failures to `failures`.
  Projector(const plan::Projection& projection, Frame input, const Failures& failures);
  Projector(const Projector&) = delete;
  Projector& operator=(const Projector&) = delete;

  /// The rows that are kept and not bad, in order. `origin` says which of the input's each came from.
  [[nodiscard]] const Frame& result() const { return frames_.back(); }

 private:
  void compute(const std::vector<plan::Compute>& columns);
  void explode(const plan::Explode& explode);

  std::deque<Frame> frames_;  ///< Each is inside the one before.
};

}  // namespace tidemark::jobs
