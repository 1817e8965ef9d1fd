#pragma once

#include <span>

#include "tidemark/sink.hpp"
#include "tidemark/source.hpp"

namespace tidemark {

/// Records one source's part in a run, so that a source with the trait `replays` can play it again. A journal
/// lives and fails as a sink does, and also sees the steps at which a run fails.
class Journal : public SinkBase {
 public:
  /// Receives events in order, one call at a time, on a thread that may block.
  virtual void write(std::span<const SourceEvent> events) = 0;
};

}  // namespace tidemark
