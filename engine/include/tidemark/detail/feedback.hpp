#pragma once

#include <any>

// A source that finds its inputs by a pattern could find the pipeline's own output, and would then read what
// it had caused, without end. So before a run each such source is told where the sinks write.

namespace tidemark::detail {

class SinkWithDestination {
 public:
  virtual ~SinkWithDestination() = default;

  /// Of a type that the sources of the same system know.
  [[nodiscard]] virtual std::any destination() const = 0;
};

class SourceWithPatterns {
 public:
  virtual ~SourceWithPatterns() = default;

  /// Called before `open`, for each such sink, whatever its system.
  virtual void leave_out(const std::any& destination) = 0;
};

}  // namespace tidemark::detail
