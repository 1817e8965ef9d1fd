#pragma once

#include <memory>
#include <vector>

#include "state/keyed_operator.hpp"
#include "tidemark/changes.hpp"

namespace tidemark::detail {

/// Makes the operator of `to_table`. `access` must outlive it. If its output `is_sorted_by_time` in a later
/// step, it forgets no key whose times could then fall.
[[nodiscard]] std::unique_ptr<KeyedOperator> make_table_operator(const ChangeAccess& access,
                                                                 bool is_sorted_by_time, ShardContext& shard);

/// Appends the truncations among a table's changes, since they concern every key.
void find_truncations(const ChangeAccess& access, const Batch& changes, std::vector<Broadcast>& found);

}  // namespace tidemark::detail
