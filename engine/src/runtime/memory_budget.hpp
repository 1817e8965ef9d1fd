#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "runtime/graph.hpp"

namespace tidemark::detail {

/// Shares a run's memory among its keyed stages, and owns the scratch store that they spill to.
class MemoryBudget {
 public:
  /// The graph must have been planned. The scratch store is made beside `checkpoints`, unless that is null.
  MemoryBudget(const Graph& graph, std::size_t memory, const Store* checkpoints) {
    const std::size_t for_store = memory / 4;
    const auto store = [this, for_store, checkpoints]() -> Store& {
      const std::scoped_lock lock{mutex_};
      if (!scratch_)
        scratch_ = checkpoints ? checkpoints->make_scratch(for_store) : make_temporary_store(for_store);
      return *scratch_;
    };
    std::vector<Stage*> stages;
    for (const auto& node : graph.nodes()) {
      if (auto* stage = dynamic_cast<Stage*>(node.get()); stage && stage->has_keys()) stages.push_back(stage);
    }
    for (Stage* stage : stages) {
      Encoder prefix;
      prefix.put_count(stage->index);
      stage->spill_beyond((memory - for_store) / stages.size(), {store, std::string{prefix.bytes()}});
    }
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<Store> scratch_;
};

}  // namespace tidemark::detail
