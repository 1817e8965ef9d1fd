#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "state/change_log.hpp"
#include "storage/store.hpp"

namespace tidemark::detail {

/// The stored keys of one stage. A checkpoint adds a segment to each key group that has changes, so it costs
/// a copy of those and not an insertion for each. A group is rewritten once most of its records are stale.
class Segments {
 public:
  explicit Segments(std::string prefix) : prefix_(std::move(prefix)) {}

  /// Visits each key's latest record, a group at a time. Call it first, or not at all if there are no stored
  /// keys.
  void read(const Store& store, const std::function<void(const KeyRecord&)>& visit);

  /// Empties `groups` into `changes`, which must be written before the next call.
  void append(const Store& store, std::uint64_t checkpoint, std::span<GroupChanges> groups,
              WriteBatch& changes);
  void erase_all(WriteBatch& changes);

  [[nodiscard]] std::uint64_t keys() const;
  [[nodiscard]] std::uint64_t bytes() const;

 private:
  struct Group {
    std::vector<std::uint64_t> segments;  ///< A segment is known by the checkpoint that wrote it.
    std::uint64_t keys = 0;
    std::uint64_t records = 0;
    std::uint64_t bytes = 0;
    std::uint64_t live_bytes = 0;  ///< The live bytes when the group was last read or rewritten.
    bool has_patches = false;

    [[nodiscard]] bool is_stale() const;
  };

  [[nodiscard]] std::string key_of(std::size_t group, std::uint64_t checkpoint) const;
  [[nodiscard]] std::string joined(const Store& store, std::size_t group) const;
  void put(std::size_t group, std::uint64_t checkpoint, std::string_view records, WriteBatch& changes);
  void erase(std::size_t group, WriteBatch& changes);

  std::string prefix_;
  std::array<Group, key_groups> groups_;
  std::size_t next_to_compact_ = 0;
};

}  // namespace tidemark::detail
