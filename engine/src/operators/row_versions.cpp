#include "operators/row_versions.hpp"

#include <algorithm>
#include <iterator>

#include "base/serialization.hpp"

namespace tidemark::detail {

void RowVersions::add(Timestamp time, std::string_view row, const TableRules& rules, Timestamp horizon) {
  if (empty()) known_from_ = rules.retracts ? horizon : min_time;
  const auto added = versions_.emplace(time, Version{std::string(row)});
  if (!rules.replaces) return;
  if (added != versions_.begin()) end(std::prev(added)->second, time);
  if (const auto next = std::next(added); next != versions_.end()) end(added->second, next->first);
}

void RowVersions::retract(Timestamp time, std::string_view row, const TableRules& rules) {
  Version* other = nullptr;
  std::size_t others = 0;
  for (auto each = std::reverse_iterator{versions_.upper_bound(time)}; each != versions_.rend(); ++each) {
    Version& version = each->second;
    if (version.until <= time) continue;
    if (version.row == row) return end(version, time);
    other = &version;
    ++others;
  }
  // A step may have put the time of the change into the row, so that its retraction looks different.
  if (others == 1 && !rules.replaces) end(*other, time);
}

void RowVersions::end(Version& version, Timestamp time) {
  version.until = std::min(version.until, time);
  next_end_ = std::min(next_end_, time);
}

void RowVersions::forget_before(Timestamp horizon) {
  if (next_end_ > horizon) return;
  next_end_ = Timestamp::max();
  auto each = versions_.begin();
  while (each != versions_.end() && each->first <= horizon) {
    if (const Timestamp until = each->second.until; until <= horizon) {
      known_from_ = std::max(known_from_, until);
      each = versions_.erase(each);
    } else {
      next_end_ = std::min(next_end_, until);
      ++each;
    }
  }
  // No row ends before it begins, so the rest of a long history need not be looked at.
  if (each != versions_.end()) next_end_ = std::min(next_end_, each->first);
}

bool RowVersions::knows(Timestamp time, const TableRules& rules, Timestamp horizon) const {
  return time >= horizon || (empty() ? !rules.retracts : time >= known_from_);
}

std::optional<std::string_view> RowVersions::at(Timestamp time) const {
  const auto found = std::find_if(std::reverse_iterator{versions_.upper_bound(time)}, versions_.rend(),
                                  [time](const auto& each) { return time < each.second.until; });
  if (found == versions_.rend()) return std::nullopt;
  return found->second.row;
}

void RowVersions::save(Encoder& out) const {
  out.put_count(versions_.size());
  if (!empty()) encode(known_from_, out);
  for (const auto& [from, version] : versions_) {
    encode(from, out);
    encode(version.until == Timestamp::max() ? std::nullopt : std::optional{version.until}, out);
    out.put_blob(version.row);
  }
}

void RowVersions::load(Decoder& in) {
  std::uint64_t left = in.get_count();
  if (left > 0) known_from_ = get_time(in);
  for (; left > 0; --left) {
    Version& version = versions_.emplace_hint(versions_.end(), get_time(in), Version{})->second;
    if (in.get_byte() != 0) end(version, get_time(in));
    version.row = in.get_blob();
  }
}

}  // namespace tidemark::detail
