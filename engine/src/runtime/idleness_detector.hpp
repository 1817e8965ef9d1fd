#pragma once

#include <cstddef>
#include <vector>

#include "runtime/input_set.hpp"

namespace tidemark::detail {

/// Keeps the live fetchers that have nothing to read, and turns the passing of real time into events: a split
/// goes idle or becomes active, and a source whose splits are all idle gains watermark.
class IdlenessDetector {
 public:
  /// A fetcher that is set aside here, as it was last seen.
  struct Quiet {
    std::size_t fetcher = 0;
    Backlog backlog = Backlog::none;
    std::optional<SteadyTime> since;
  };

  IdlenessDetector(InputSet& inputs, SplitMerge& merge, RoundBuilder& builder, const Clock& clock)
      : inputs_(inputs),
        merge_(merge),
        builder_(builder),
        clock_(clock),
        gained_until_(inputs.sources().size()) {}

  void add(const Quiet& quiet);

  /// Brings back the fetchers that have something again. Returns when time alone will next change anything.
  SteadyTime review();

  /// Some fetcher that is set aside here, if there is one.
  [[nodiscard]] std::optional<std::size_t> any() const {
    return fetchers_.empty() ? std::nullopt : std::optional{fetchers_.front().fetcher};
  }
  [[nodiscard]] const std::vector<Quiet>& all() const { return fetchers_; }

 private:
  void set_idle(std::size_t fetcher, bool idle);
  void catch_up(const std::vector<std::size_t>& idle_fetchers);
  SteadyTime gain(std::size_t fetcher, SteadyTime now);
  [[nodiscard]] const ReadPolicy& policy_of(std::size_t fetcher) const {
    return inputs_.sources()[merge_.source_of(fetcher)]->reader->policy();
  }

  InputSet& inputs_;
  SplitMerge& merge_;
  RoundBuilder& builder_;
  const Clock& clock_;
  std::vector<Quiet> fetchers_;
  SteadyTime next_review_;
  /// For each source, the time up to which its watermark has gained. It is never before any of its splits
  /// fell quiet.
  std::vector<SteadyTime> gained_until_;
};

}  // namespace tidemark::detail
