#include "checkpoint/segments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "state/patch.hpp"
#include "tidemark/error.hpp"

namespace tidemark::detail {
namespace {

bool is_same_key(const KeyView& a, const KeyView& b) {
  return a.hash == b.hash && a.identity() == b.identity();
}

std::string concatenated(const Pieces& pieces) {
  std::string bytes;
  for (const std::string_view piece : pieces) bytes += piece;
  return bytes;
}

/// Visits the last record of each key that is not gone, whole, in the order they were written. Returns how
/// many records were read.
std::size_t visit_latest(std::string_view bytes, const std::function<void(const KeyRecord&)>& visit) {
  std::vector<KeyRecord> records;
  for (Decoder in{bytes}; !in.at_end();) records.push_back(KeyRecord::read(in));

  std::vector<KeyRecord*> latest(std::bit_ceil(2 * records.size() + 1));
  std::map<const KeyRecord*, Pieces> patched_bodies;
  for (KeyRecord& record : records) {
    std::size_t at = record.key.hash & (latest.size() - 1);
    while (latest[at] != nullptr && !is_same_key(latest[at]->key, record.key))
      at = (at + 1) & (latest.size() - 1);
    KeyRecord* const earlier = std::exchange(latest[at], &record);
    const auto pieces = patched_bodies.extract(earlier);
    const std::string_view body = earlier == nullptr ? "" : std::exchange(earlier->body, {});
    if (record.is_patch)
      patched_bodies[&record] = patched(pieces ? pieces.mapped() : Pieces{body}, record.body);
  }
  for (const KeyRecord& record : records) {
    if (record.body.empty()) continue;
    record.is_patch ? visit({record.key, concatenated(patched_bodies.at(&record))}) : visit(record);
  }
  return records.size();
}

}  // namespace

bool Segments::Group::is_stale() const {
  constexpr std::size_t most_segments = 4096;
  constexpr std::uint64_t few_bytes = 1U << 16U;
  // A patch leaves most of the record before it in use, so with patches only the size can tell.
  return segments.size() > most_segments ||
         (has_patches ? bytes > 2 * live_bytes + few_bytes : records > 3 * keys);
}

void Segments::read(const Store& store, const std::function<void(const KeyRecord&)>& visit) {
  std::string bytes;
  std::size_t in_hand = 0;
  const auto finish_group = [&] {
    Group& group = groups_[in_hand];
    group.bytes = bytes.size();
    group.records = visit_latest(bytes, [&](const KeyRecord& record) {
      ++group.keys;
      group.live_bytes += record.body.size();
      visit(record);
    });
    bytes.clear();
  };
  store.scan(prefix_, end_of(prefix_), [&](std::string_view key, std::string_view records) {
    Decoder in{key.substr(prefix_.size())};
    if (const std::size_t group = in.get_byte(); group != in_hand) {
      finish_group();
      in_hand = group;
    }
    groups_[in_hand].segments.push_back(in.get_unsigned());
    bytes += records;
    return true;
  });
  finish_group();
}

void Segments::append(const Store& store, std::uint64_t checkpoint, std::span<GroupChanges> groups,
                      WriteBatch& changes) {
  // All groups grow stale together. Spreading their rewriting keeps a checkpoint's cost near its changes'.
  std::int64_t allowance = 1 << 20;
  for (const GroupChanges& each : groups) allowance += 2 * static_cast<std::int64_t>(each.records.size());

  const std::size_t first = next_to_compact_;
  for (std::size_t visited = 0; visited < key_groups; ++visited) {
    const std::size_t number = (first + visited) % key_groups;
    const GroupChanges news = std::exchange(groups[number], {});
    Group& group = groups_[number];
    group.keys += news.keys_gained;
    group.records += news.count;
    group.has_patches = group.has_patches || news.has_patches;
    if (group.keys == 0) {
      erase(number, changes);
    } else if (group.is_stale() && allowance > 0) {
      allowance -= static_cast<std::int64_t>(group.bytes);
      next_to_compact_ = number + 1;
      Encoder kept;
      visit_latest(joined(store, number).append(news.records.bytes()),
                   [&](const KeyRecord& record) { record.write(kept); });
      erase(number, changes);
      put(number, checkpoint, kept.bytes(), changes);
      group.live_bytes = kept.size();
    } else if (news.count > 0) {
      put(number, checkpoint, news.records.bytes(), changes);
    }
  }
}

void Segments::erase_all(WriteBatch& changes) {
  if (bytes() > 0) changes.erase_range(prefix_, end_of(prefix_));
  groups_ = {};
}

std::uint64_t Segments::keys() const {
  return std::transform_reduce(groups_.begin(), groups_.end(), std::uint64_t{}, std::plus{},
                               std::mem_fn(&Group::keys));
}

std::uint64_t Segments::bytes() const {
  return std::transform_reduce(groups_.begin(), groups_.end(), std::uint64_t{}, std::plus{},
                               std::mem_fn(&Group::bytes));
}

std::string Segments::key_of(std::size_t group, std::uint64_t checkpoint) const {
  Encoder out;
  out.put_byte(static_cast<std::uint8_t>(group));
  out.put_unsigned(checkpoint);
  return std::string{prefix_}.append(out.bytes());
}

std::string Segments::joined(const Store& store, std::size_t group) const {
  std::string bytes;
  for (const std::uint64_t checkpoint : groups_[group].segments) {
    const std::optional<std::string> records = store.get(key_of(group, checkpoint));
    if (!records)
      throw Error(fmt::format("{} is damaged (it has lost keys); restore it from a copy", store.name()));
    bytes += *records;
  }
  return bytes;
}

void Segments::put(std::size_t group, std::uint64_t checkpoint, std::string_view records,
                   WriteBatch& changes) {
  changes.put(key_of(group, checkpoint), std::string{records});
  groups_[group].segments.push_back(checkpoint);
  groups_[group].bytes += records.size();
}

/// Erases a group's segments. The counts assume that what is then put has one record for each key.
void Segments::erase(std::size_t group, WriteBatch& changes) {
  for (const std::uint64_t checkpoint : groups_[group].segments) changes.erase(key_of(group, checkpoint));
  const std::uint64_t keys = groups_[group].keys;
  groups_[group] = {.keys = keys, .records = keys, .has_patches = groups_[group].has_patches && keys > 0};
}

}  // namespace tidemark::detail
