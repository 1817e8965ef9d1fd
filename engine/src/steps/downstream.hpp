#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "windowing/strategy.hpp"

namespace tidemark::detail {

class Graph;

/// For how long the steps after a stage would still count an element that it passes on.
class Downstream {
 public:
  Downstream() = default;

  /// The graph must be whole.
  Downstream(const Graph& graph, std::size_t stage);

  /// The last watermark at which the later steps count an element of this time. A step that no window bounds,
  /// such as a sink, is taken to count it for `grace` and its lateness. The result never falls as the time
  /// rises.
  [[nodiscard]] Timestamp counts_until(Timestamp time, Duration grace) const;

  /// How far behind the watermark an element can be that the later steps count: their lateness, and their
  /// longest window.
  [[nodiscard]] Duration furthest_behind() const;

  /// Whether the later steps are sure to drop an element that comes after `counts_until`.
  [[nodiscard]] bool drops_all_expired() const { return !unbounded_lateness_ && !has_union_; }

 private:
  void add_unbounded(Duration lateness);

  std::vector<WindowingStrategy> bounded_;
  /// The greatest lateness among the steps that no window bounds.
  std::optional<Duration> unbounded_lateness_;
  bool has_union_ = false;  ///< The watermark after a union may be lower.
};

}  // namespace tidemark::detail
