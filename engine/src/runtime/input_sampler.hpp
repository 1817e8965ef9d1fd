#pragma once

#include <cstddef>
#include <vector>

#include "monitoring/monitor.hpp"
#include "runtime/idleness_detector.hpp"

namespace tidemark::detail {

/// Samples the status of every split for the monitor, on the coordinator, a few times a second at most.
class InputSampler {
 public:
  InputSampler(const InputSet& inputs, const SplitMerge& merge, const IdlenessDetector& idleness,
               Monitor& monitor)
      : inputs_(inputs),
        merge_(merge),
        idleness_(idleness),
        monitor_(monitor),
        sources_(inputs.sources().size()) {}

  /// Takes a sample unless it is too soon, and in that case returns when to call again.
  SteadyTime sample_if_due(SteadyTime now);
  void sample(SteadyTime now);

 private:
  /// When a watermark was first seen where it is.
  struct WatermarkAge {
    Seconds age(Timestamp latest, SteadyTime now);

    std::optional<Timestamp> watermark;
    SteadyTime since;
  };

  struct SourceAges {
    WatermarkAge own;
    std::vector<WatermarkAge> splits;
  };

  [[nodiscard]] InputStatus look_at(std::size_t source, SteadyTime now);

  const InputSet& inputs_;
  const SplitMerge& merge_;
  const IdlenessDetector& idleness_;
  Monitor& monitor_;
  std::vector<SourceAges> sources_;
  SteadyTime due_;
};

}  // namespace tidemark::detail
