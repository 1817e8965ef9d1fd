#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/node.hpp"
#include "keys/router.hpp"
#include "state/shard_output.hpp"
#include "tidemark/trace.hpp"

namespace tidemark::detail {

/// Tells one key's story in one stage. It works from what went into the key's shard and what came out, so
/// that shards do nothing for it.
class Tracer {
 public:
  using Events = std::vector<std::pair<Moment, TraceEvent>>;

  Tracer(const Trace& trace, const Stage& stage, std::size_t slots);

  [[nodiscard]] std::uint64_t key_hash() const { return hash_; }

  /// Finds the key's events in a round. Rounds must come in order, and before the output's values have been
  /// moved.
  void follow(const Round& round, const Routes& routes, std::span<const Refused> refusals,
              std::span<const Emitted> output);

  /// The events that were found in a round, for the caller to empty.
  [[nodiscard]] Events& events(const Round& round) { return events_[round.slot]; }

 private:
  void tell_element(const Round& round, std::uint32_t element, std::span<const Refused> refusals);
  void tell_emission(const Round& round, const Emitted& emitted);
  void tell_watermarks_before(const Round& round, Moment limit);
  TraceEvent& tell(const Round& round, Moment moment, TraceEvent::Kind kind, Timestamp watermark);

  void join_session(Window& window, TraceEvent& event);
  void plan_next_mark(Timestamp watermark);
  [[nodiscard]] bool is_traced(std::string_view key) const;
  [[nodiscard]] std::string text_of(const Column& values, std::size_t row, TraceEvent::Kind kind) const;
  [[nodiscard]] Timeline timeline(const Round& round) const {
    return round.timeline(stage_.inputs.front().watermark);
  }

  const Trace& trace_;
  const Stage& stage_;
  const WindowingStrategy& strategy_;
  std::uint64_t hash_;
  std::vector<Events> events_;  ///< The events of each slot.
  Events in_storm_;  ///< These wait for the end of a timer storm, to be told in the order of one round.
  std::vector<Window> sessions_;
  std::optional<Window> latest_;  ///< The key's window that closes last.
  Timestamp next_mark_ = Timestamp::max();
  Moment marked_until_;
};

}  // namespace tidemark::detail
