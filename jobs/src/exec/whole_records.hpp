#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <variant>
#include <vector>

#include "plan/plan.hpp"
#include "tidemark/detail/drop_hooks.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/stream.hpp"

namespace tidemark::jobs {

/// Decodes a record again, whole, once a step has found it late. So the rows of those that are on time need
/// hold no more than their steps use.
class WholeRecords {
 public:
  /// Throws `InvalidPipeline` if an option is wrong.
  void add_source(const Stream<Row>& records, const Origin& origin);

  /// What the stage drops. Each row that came from a source gains a last value, which `record_of` reads.
  template <class T, class In>
  [[nodiscard]] Stream<Late<In>> late_of(const StageOutput<T, In>& stage) const {
    for (const auto& [source, decode] : sources_) {
      const auto complete = [whole = decode](const ChunkBase& chunk, std::size_t item,
                                             tidemark::detail::Column& column) {
        auto& late = tidemark::detail::values_of<Late<In>>(column).values;
        // All the rows that a record was exploded into stand for that one. They come in one task, but
        // the items of an unnested list share a place too.
        thread_local std::size_t latest = 0;
        const bool is_repeat = std::exchange(latest, item) == item && late.size() > 1 &&
                               late[late.size() - 2].place == late.back().place;
        row_in(late.back().value).push_back(is_repeat ? Value{} : whole(chunk, item));
      };
      tidemark::detail::complete_late(stage.port(), source, complete);
    }
    return stage.late();
  }

  /// An object of the record's fields and its place, or null if it was given before. For a row that came from
  /// no source, such as a result, it has the row's `fields` and its `_time`.
  [[nodiscard]] static Value record_of(const Row& row, const Place& place, Timestamp time,
                                       const plan::FieldPositions& fields);

 private:
  using Decode = std::function<Value(const ChunkBase&, std::size_t item)>;

  static Row& row_in(Row& row) { return row; }
  static Row& row_in(std::variant<Row, Row>& side) {
    return side.index() == 0 ? std::get<0>(side) : std::get<1>(side);
  }

  std::vector<std::pair<tidemark::detail::Port, Decode>> sources_;
};

}  // namespace tidemark::jobs
