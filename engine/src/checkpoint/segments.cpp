#include "checkpoint/segments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "tidemark/error.hpp"

namespace tidemark::detail {
namespace {

/// The last record of each key that is not gone, in the order they were written. Returns how many were read.
std::size_t visit_latest(std::string_view bytes, const std::function<void(const KeyRecord&)>& visit) {
  std::vector<KeyRecord> records;
  for (Decoder in{bytes}; !in.at_end();) records.push_back(KeyRecord::read(in));

  std::vector<KeyRecord*> latest(std::bit_ceil(2 * records.size() + 1));
  for (KeyRecord& record : records) {
    std::size_t at = record.key.hash;
    for (; KeyRecord* earlier = latest[at &= latest.size() - 1]; ++at) {
      if (earlier->key.hash != record.key.hash || earlier->key.identity() != record.key.identity()) continue;
      earlier->body = {};
      break;
    }
    latest[at] = &record;
  }
  for (const KeyRecord& record : records) {
    if (!record.body.empty()) visit(record);
  }
  return records.size();
}

}  // namespace

void Segments::read(const Store& store, const std::function<void(const KeyRecord&)>& visit) {
  std::string bytes;
  std::size_t in_hand = 0;
  const auto finish_group = [&] {
    Group& group = groups_[in_hand];
    group.bytes = bytes.size();
    group.records = visit_latest(bytes, [&](const KeyRecord& record) {
      ++group.keys;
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
                      Changes& changes) {
  // All groups grow stale together. Spreading their rewriting keeps a checkpoint's cost near its changes'.
  constexpr std::size_t most_segments = 4096;
  std::int64_t allowance = 1 << 20;
  for (const GroupChanges& each : groups) allowance += 2 * static_cast<std::int64_t>(each.records.size());

  const std::size_t first = next_to_compact_;
  for (std::size_t turn = 0; turn < key_groups; ++turn) {
    const std::size_t number = (first + turn) % key_groups;
    const GroupChanges news = std::exchange(groups[number], {});
    Group& group = groups_[number];
    group.keys += news.keys_gained;
    group.records += news.count;
    const bool is_stale = group.records > 3 * group.keys || group.segments.size() > most_segments;
    if (group.keys == 0) {
      erase(number, changes);
    } else if (is_stale && allowance > 0) {
      allowance -= static_cast<std::int64_t>(group.bytes);
      next_to_compact_ = number + 1;
      Encoder kept;
      visit_latest(joined(store, number).append(news.records.bytes()),
                   [&](const KeyRecord& record) { record.write(kept); });
      erase(number, changes);
      put(number, checkpoint, kept.bytes(), changes);
    } else if (news.count > 0) {
      put(number, checkpoint, news.records.bytes(), changes);
    }
  }
}

void Segments::erase_all(Changes& changes) {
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

void Segments::put(std::size_t group, std::uint64_t checkpoint, std::string_view records, Changes& changes) {
  changes.put(key_of(group, checkpoint), std::string{records});
  groups_[group].segments.push_back(checkpoint);
  groups_[group].bytes += records.size();
}

/// What is then put has one record for each key.
void Segments::erase(std::size_t group, Changes& changes) {
  for (const std::uint64_t checkpoint : groups_[group].segments) changes.erase(key_of(group, checkpoint));
  groups_[group] = {.keys = groups_[group].keys, .records = groups_[group].keys};
}

}  // namespace tidemark::detail
