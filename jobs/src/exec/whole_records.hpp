#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <variant>
#include <vector>

#include "plan/plan.hpp"
#include "tidemark/detail/drops.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/stream.hpp"

namespace tidemark::jobs {

/// Decodes a record again, whole, once a step has found it late. So the rows of those that are on time need
/// hold no more than their steps use.
class WholeRecords {
 public:
  /// Throws `InvalidPipeline` if an option is wrong.
  void add_source(const Stream<Row>& records, const ResolvedSource& resolved);

  /// What the stage drops. Each row that came from a source gains two values: the number of its
  /// record in the chunk, and the whole record, which `record_of` reads.
  template <class T, class In>
  [[nodiscard]] Stream<Late<In>> late_of(const StageOutput<T, In>& stage) const {
    for (const auto& [source, decode] : sources_) {
      const auto complete = [whole = decode](const ChunkBase& chunk, std::size_t item,
                                             tidemark::detail::Column& column) {
        auto& late = tidemark::detail::values_of<Late<In>>(column).values;
        const Value number = Value::integer(static_cast<std::int64_t>(item));
        // All the rows that a record was exploded into stand for that one record, and they come in a run. The
        // items of an unnested list share a place too, so only their numbers tell them apart.
        const bool is_repeat = late.size() > 1 && late[late.size() - 2].place == late.back().place &&
                               item_of(row_in(late[late.size() - 2].value)) == number;
        Row& row = row_in(late.back().value);
        row.push_back(number);
        row.push_back(is_repeat ? Value{} : whole(chunk, item));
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

  static const Value& item_of(const Row& late) { return late[late.size() - 2]; }
  static Row& row_in(Row& row) { return row; }
  static Row& row_in(std::variant<Row, Row>& side) {
    return side.index() == 0 ? std::get<0>(side) : std::get<1>(side);
  }

  std::vector<std::pair<tidemark::detail::Port, Decode>> sources_;
};

}  // namespace tidemark::jobs
