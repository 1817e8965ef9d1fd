#pragma once

#include <any>
#include <span>
#include <string_view>

#include "tidemark/sink.hpp"
#include "tidemark/time.hpp"

// What a source or a sink of the library may implement beside `Source` or `Sink`. The engine finds each
// interface with a `dynamic_cast`.

namespace tidemark::detail {

/// A source that finds its inputs by a pattern could find the pipeline's own output, and would then read what
/// it had caused, without end. So before a run each such source is told where the sinks write.
class SinkWithDestination {
 public:
  virtual ~SinkWithDestination() = default;

  /// Where the sink writes, as a type that the sources of the same system know.
  [[nodiscard]] virtual std::any destination() const = 0;
};

/// A source that is told those destinations.
class SourceWithPatterns {
 public:
  virtual ~SourceWithPatterns() = default;

  /// Tells the source to skip a destination. It is called before `open` for each sink that has one, whatever
  /// its system.
  virtual void leave_out(const std::any& destination) = 0;
};

/// A source that needs its saved state to find again all that it has read, when its step is reset.
class Resettable {
 public:
  virtual ~Resettable() = default;

  /// This is called in place of `restore` when the step is reset. `saved` may come from another kind of
  /// source.
  virtual void start_over(std::string_view saved) = 0;
};

/// A sink whose output waits for a time: an event time, or one of the system's clock.
class TimedSink {
 public:
  virtual ~TimedSink() = default;

  /// Whether the sink wants `see_watermarks` called. The stages before it must then work out their
  /// watermarks.
  [[nodiscard]] virtual bool follows_watermark() const = 0;

  /// Gives the stream's watermark before each step of a round, and after the last. The call comes before the
  /// round's `write`, and also if there is none.
  virtual void see_watermarks(std::span<const Timestamp> watermarks) = 0;

  /// When, by the system's clock, the sink needs a checkpoint even if nothing has been read. It is asked on
  /// any thread.
  [[nodiscard]] virtual Timestamp next_cut() const = 0;
};

/// What a run would tell a sink as it began.
struct DryRun {
  Recovery recovery;
  StreamTraits traits;
  bool is_in_use = false;  ///< A run is using the state, so the output may be ahead of the checkpoint.
};

/// A sink that `Pipeline::check` can ask whether it would go on from a checkpoint.
class DryRunSink {
 public:
  virtual ~DryRunSink() = default;

  /// This is called in place of `recover` and `open`, and throws what they would. It must change nothing, and
  /// disturb no run that is using the same state. Nothing else is called afterwards.
  virtual void dry_run(const DryRun& context) = 0;
};

}  // namespace tidemark::detail
