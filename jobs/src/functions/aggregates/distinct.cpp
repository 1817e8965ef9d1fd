#include <map>
#include <string>

#include "functions/aggregates/distinct_set.hpp"
#include "functions/aggregates/distinct_sketch.hpp"
#include "functions/aggregates/fold.hpp"
#include "tidemark/jobs/key.hpp"

// Values are distinct if they would be different keys.

namespace tidemark::jobs {
namespace {

/// The result lasts until the thread's next call.
std::string_view identity_of(const Value& value) {
  static thread_local Encoder identity;
  identity.clear();
  encode_identity(value, identity);
  return identity.bytes();
}

struct CountDistinct {
  using State = DistinctSet;
  static constexpr Tag tag = Tag::distinct;
  static constexpr Tag former_tag = Tag::counts_by_value;

  static void add(DistinctSet& set, Timestamp /*time*/, const Value& value) {
    set.insert(DistinctSet::Item{identity_of(value)});
  }

  /// Adds the values in three short loops, so that the cache misses of many rows overlap.
  [[gnu::flatten]] static void add_all(const tidemark::detail::Additions& additions, std::size_t offset,
                                       const Operand& values) {
    static thread_local struct {
      Encoder identities;
      std::vector<std::pair<DistinctSet*, std::size_t>> ends;
      std::vector<DistinctSet::Item> items;
    } scratch;
    auto& [identities, ends, items] = scratch;
    identities.clear();
    ends.clear();
    items.clear();
    Cursor cursor{values};
    for (const auto& each : additions.list) {
      const Value& value = cursor[each.row];
      if (is_absent(value)) continue;
      encode_identity(value, identities);
      ends.emplace_back(&state_at<DistinctSet>(each.accumulator, offset), identities.size());
    }
    static_cast<void>(identities.room(sizeof(tidemark::detail::ShortBytes)));
    for (std::size_t start = 0; const auto& [set, end] : ends) {
      set->prefetch(
          items.emplace_back(DistinctSet::Item::padded(identities.bytes().substr(start, end - start))));
      start = end;
    }
    for (std::size_t i = 0; i < items.size(); ++i) ends[i].first->insert(items[i]);
  }

  static void merge(DistinctSet& into, const DistinctSet& from) { into.merge(from); }
  static Value result(const DistinctSet& set) {
    return Value::integer(static_cast<std::int64_t>(set.size()));
  }

  static DistinctSet migrate(Decoder& in) {
    DistinctSet set;
    for (const auto& [identity, count] : decode<std::map<std::string, std::int64_t>>(in))
      set.insert(DistinctSet::Item{identity});
    return set;
  }
};

struct EstimateDistinct {
  using State = DistinctSketch;
  static constexpr Tag tag = Tag::distinct_sketch;

  static void add(DistinctSketch& sketch, Timestamp /*time*/, const Value& value) {
    sketch.add(hash_of(identity_of(value)));
  }
  static void merge(DistinctSketch& into, const DistinctSketch& from) { into.merge(from); }
  static Value result(const DistinctSketch& sketch) { return Value::integer(sketch.estimate()); }
};

constexpr auto distinct_table = std::to_array<AggregateFunction>({
    {"count_distinct",
     1,
     1,
     {Use::as_read},
     Gives::count,
     bind_fold<CountDistinct>,
     "count_distinct(user)",
     "the number of different values"},
    {"approx_count_distinct",
     1,
     1,
     {Use::as_read},
     Gives::count,
     bind_fold<EstimateDistinct>,
     "approx_count_distinct(user)",
     "the number of different values, within 2%"},
});

}  // namespace

std::span<const AggregateFunction> distinct_aggregates() { return distinct_table; }

}  // namespace tidemark::jobs
