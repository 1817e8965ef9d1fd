#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <iterator>
#include <map>
#include <vector>

#include "tidemark/time.hpp"

namespace tidemark::detail {

/// A sparse index into many linked lists that are in order of time. An entry is a node from which to start a
/// walk. The entries are kept in short sorted runs, so that a search among a million misses the cache a few
/// times, and not once for each level of a tree.
template <class List, class Node>
class SkipIndex {
 public:
  struct Entry {
    const List* list;
    Timestamp time;
    Node* node;

    friend auto operator<=>(const Entry&, const Entry&) = default;
  };

  void add(const Entry& wanted) {
    const auto filed = run_of(runs_, wanted);
    Run& run = filed->second;
    run.insert(std::ranges::lower_bound(run, wanted), wanted);
    if (run.size() < longest_run) return;
    const auto middle = run.begin() + longest_run / 2;
    runs_.emplace_hint(std::next(filed), *middle, Run(middle, run.end()));
    run.erase(middle, run.end());
  }

  /// Removes the node's entry, which must have been added with this time or an earlier one.
  void remove(const Entry& wanted) {
    for (auto filed = run_of(runs_, wanted);; --filed) {
      Run& run = filed->second;
      const auto found = std::ranges::find(std::make_reverse_iterator(std::ranges::upper_bound(run, wanted)),
                                           run.rend(), wanted.node, &Entry::node);
      if (found == run.rend()) continue;
      run.erase(std::prev(found.base()));
      if (run.empty() && filed != runs_.begin()) runs_.erase(filed);
      return;
    }
  }

  /// The list's first indexed node from `time` on, or else its last. Returns null if the list has no entry.
  [[nodiscard]] Node* near(const List& list, Timestamp time) const {
    const Entry probe{&list, time, nullptr};
    const auto filed = run_of(runs_, probe);
    const Run& run = filed->second;
    const auto at = std::ranges::lower_bound(run, probe);

    const Entry* after = at != run.end() ? &*at : nullptr;
    if (after == nullptr && std::next(filed) != runs_.end()) after = &std::next(filed)->second.front();
    if (after != nullptr && after->list == &list) return after->node;

    const Entry* before = at != run.begin() ? &*std::prev(at) : nullptr;
    if (before == nullptr && filed != runs_.begin() && !std::prev(filed)->second.empty())
      before = &std::prev(filed)->second.back();
    return before != nullptr && before->list == &list ? before->node : nullptr;
  }

 private:
  using Run = std::vector<Entry>;

  static constexpr std::size_t longest_run = 64;

  static auto run_of(auto& runs, const Entry& wanted) { return std::prev(runs.upper_bound(wanted)); }

  /// Each run is filed under a bound that none of its entries is below. Only the first run can be empty.
  std::map<Entry, Run> runs_{{{nullptr, Timestamp::min(), nullptr}, {}}};
};

}  // namespace tidemark::detail
