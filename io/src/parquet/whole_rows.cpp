#include "parquet/whole_rows.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include "read/unreadable.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/arrow/column_view.hpp"

namespace tidemark::io::detail::parquet {
namespace {

/// As `ColumnView::value`, but a field that cannot be read spoils no other.
Value salvaged(const arrow::ColumnView& column, std::int64_t row, const std::string& path,
               std::vector<Member>& faults) {
  try {
    return column.value(row);
  } catch (const BadInput& error) {
    if (column.type().storage != arrow::DataType::Storage::record) {
      faults.push_back({path, Value::text(error.what())});
      return column.value_in_envelope(row);
    }
  }
  const std::string prefix = path.empty() ? path : path + '.';
  std::vector<Member> members;
  for (const arrow::DataType& field : column.type().children)
    members.push_back({field.name, salvaged(column.child(members.size()), row, prefix + field.name, faults)});
  return Value::object(std::move(members));
}

/// A copy in which each NaN, in order, is what `replace` makes of it.
Value with_nans(const Value& value, const std::function<Value(const Value&)>& replace) {
  if (value.kind() == Value::Kind::list) {
    std::vector<Value> items(value.as_list().begin(), value.as_list().end());
    for (Value& item : items) item = with_nans(item, replace);
    return Value::list(std::move(items));
  }
  if (value.kind() == Value::Kind::object) {
    std::vector<Member> members(value.as_object().begin(), value.as_object().end());
    for (Member& member : members) member.value = with_nans(member.value, replace);
    return Value::object(std::move(members));
  }
  return value.kind() == Value::Kind::real && std::isnan(value.as_real()) ? replace(value) : value;
}

}  // namespace

WholeRow WholeRow::from_saved(std::string_view bytes) try {
  Decoder decoder(bytes);
  Value record = Codec<Value>::decode(decoder);
  const Value faults = Codec<Value>::decode(decoder);
  if (record.kind() != Value::Kind::object || faults.kind() != Value::Kind::object)
    throw Error("it is no object");
  if (!faults.as_object().empty())
    record =
        with_nans(record, [&](const Value& nan) { return decoder.get_byte() != 0 ? unreadable() : nan; });
  return {std::move(record), {faults.as_object().begin(), faults.as_object().end()}};
} catch (const Error&) {
  throw BadInput(
      "the record was not saved from a Parquet file; replay it in the format that it was recorded in");
}

std::string WholeRow::save() const {
  Encoder encoder;
  Codec<Value>::encode(record, encoder);
  Codec<Value>::encode(Value::object(faults), encoder);
  // The codec makes all NaNs one, so a byte for each says whether it was `unreadable`.
  const auto mark = [&](const Value& nan) {
    encoder.put_byte(holds_unreadable(nan) ? 1 : 0);
    return nan;
  };
  if (!faults.empty()) with_nans(record, mark);
  return std::string(encoder.bytes());
}

WholeRow WholeRows::at(std::int64_t row) {
  const std::shared_ptr<const RowBatch> batch = batch_with(row);
  WholeRow whole;
  whole.record = salvaged({type_, batch->array, zone_}, row - batch->first, "", whole.faults);
  return whole;
}

std::shared_ptr<const RowBatch> WholeRows::batch_with(std::int64_t row) {
  constexpr std::int64_t batch_rows = 4096;
  constexpr std::size_t most_recent_bytes = std::size_t{16} << 20U;
  const std::scoped_lock lock(mutex_);
  const auto latest_first = std::views::reverse(recent_);
  const auto known = std::ranges::find_if(
      latest_first, [row](const auto& batch) { return batch->first <= row && row < batch->end(); });
  if (known != latest_first.end()) return *known;

  if (!reader_ || row < reader_->next_row() || row >= reader_->end())
    reader_ =
        std::make_unique<GroupRangeReader>(file_, file_.range_at(row), file_.all_leaves(), std::stop_token{});
  try {
    while (reader_->next_row() <= row) {
      recent_bytes_ += recent_.emplace_back(reader_->next(batch_rows))->bytes;
      for (; recent_bytes_ > most_recent_bytes && recent_.size() > 1; recent_.pop_front())
        recent_bytes_ -= recent_.front()->bytes;
    }
  } catch (...) {
    reader_.reset();  // Its columns may no longer be in step.
    throw;
  }
  return recent_.back();
}

}  // namespace tidemark::io::detail::parquet
