#pragma once

#include <memory>

#include "operators/row_versions.hpp"
#include "state/keyed_operator.hpp"
#include "tidemark/detail/lookup.hpp"

namespace tidemark::detail {

struct LookupRules {
  LookupCodec codec;
  TableRules table;
  bool records_retract = false;
  Duration lateness{};  ///< How far behind the watermark every record still finds its row.
};

/// Makes an operator that gives each record the row of its key that was valid at its time. It needs the
/// timeline of a `LookupTiming`, and `shard` must outlive it.
[[nodiscard]] std::unique_ptr<KeyedOperator> make_lookup_operator(LookupRules rules, ShardContext& shard);

}  // namespace tidemark::detail
