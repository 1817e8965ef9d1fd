#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "graph/node.hpp"
#include "state/shard.hpp"

namespace tidemark::detail {

/// A keyed stage's shards, as checkpoints, the memory budget and a cluster see them.
class ShardSet final : public KeyedState {
 public:
  explicit ShardSet(KeyEncoder keys) : keys_(std::move(keys)) {}

  /// `make_operator` must outlive this, as operators refer to what it holds.
  void make(std::size_t count, const MakeOperator& make_operator, bool holds_output) {
    make_shard_ = [&make_operator, holds_output] {
      return std::make_unique<Shard>(make_operator, holds_output);
    };
    shards.resize(count);
    remake();
  }

  void remake() override { std::ranges::generate(shards, make_shard_); }

  [[nodiscard]] const KeyEncoder& key_encoder() const override { return keys_; }

  void spill_beyond(std::size_t memory, const ScratchSpace& space) override {
    for (const auto& shard : shards) shard->spill_beyond(memory / shards.size(), space);
  }

  void log_changes() override {
    for (const auto& shard : shards) shard->log_changes();
  }

  void restore_key(const KeyRecord& record) override {
    shards[shard_of(record.key.hash, shards.size())]->restore(record);
  }

  void save_keys(const std::function<void(const KeyRecord&)>& visit) override {
    for (std::size_t i = 0; !is_flushed && i < shards.size(); ++i) shards[i]->save_keys(visit);
  }

  std::vector<std::unique_ptr<Shard>> shards;  ///< Each shard is freed some time after the flush.
  std::atomic<bool> is_flushed = false;

 private:
  KeyEncoder keys_;
  std::function<std::unique_ptr<Shard>()> make_shard_;
};

}  // namespace tidemark::detail
