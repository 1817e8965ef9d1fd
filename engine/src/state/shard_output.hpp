#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "keys/key.hpp"
#include "tidemark/detail/cell.hpp"
#include "tidemark/detail/stamps.hpp"
#include "time/output_watermark.hpp"

namespace tidemark::detail {

/// The cause of what a timer did, in place of an input bundle's index. Within a moment, timers come after all
/// input.
inline constexpr std::uint32_t caused_by_timer = std::numeric_limits<std::uint32_t>::max();

/// When in a round something happened.
struct Occurrence {
  Moment moment;
  std::uint32_t cause = 0;

  [[nodiscard]] std::uint64_t ordinal() const { return std::uint64_t{moment.code()} << 32U | cause; }
};

/// An element that a shard emitted. Its value has the same index in `ShardOutput::values`.
struct Emission {
  Occurrence when;
  Window fired;  ///< The window that fired. A retraction travels with the window that replaces its own.
  KeyPrefix key_prefix;
  Stamp stamp;
  std::size_t key_start = 0;
  std::uint32_t key_size = 0;
  std::uint32_t item = no_item;
  bool starts_bundle = true;
};

struct Refused {
  std::uint32_t element = 0;
  Refusal why = Refusal::late;
  Timestamp watermark;
};

/// All that one shard did in one round, key by key.
struct ShardOutput {
  std::unique_ptr<Column> values;
  std::vector<Emission> emissions;
  std::string keys;
  std::vector<Refused> refused;
  std::vector<HoldChange> hold_changes;

  void clear() {
    values->clear();
    emissions.clear();
    keys.clear();
    refused.clear();
    hold_changes.clear();
  }
};

/// A reference to one emission of one shard.
struct Emitted {
  ShardOutput* output;
  const Emission* emission;

  [[nodiscard]] std::size_t row() const {
    return static_cast<std::size_t>(emission - output->emissions.data());
  }
  [[nodiscard]] std::string_view key() const {
    return {&output->keys[emission->key_start], emission->key_size};
  }
};

}  // namespace tidemark::detail
