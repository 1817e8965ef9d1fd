#include "parquet/whole_rows.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "arrow/column_view.hpp"
#include "tidemark/error.hpp"

namespace tidemark::io::detail::parquet {
namespace {

/// As `ColumnView::value`, but a field that cannot be read spoils no other.
Value salvaged(const arrow::ColumnView& column, std::int64_t row, const std::string& path,
               std::vector<Member>& faults) {
  try {
    return column.value(row);
  } catch (const BadInput& error) {
    if (column.type().storage != arrow::ColumnType::Storage::record) {
      faults.push_back({path, Value::text(error.what())});
      return {};
    }
  }
  const std::string prefix = path.empty() ? path : path + '.';
  std::vector<Member> members;
  for (const arrow::ColumnType& field : column.type().children)
    members.push_back({field.name, salvaged(column.child(members.size()), row, prefix + field.name, faults)});
  return Value::object(std::move(members));
}

}  // namespace

WholeRow WholeRow::from_saved(std::string_view bytes) try {
  Decoder decoder(bytes);
  Value record = Codec<Value>::decode(decoder);
  const Value faults = Codec<Value>::decode(decoder);
  if (record.kind() != Value::Kind::object || faults.kind() != Value::Kind::object)
    throw Error("it is no object");
  return {std::move(record), {faults.as_object().begin(), faults.as_object().end()}};
} catch (const Error&) {
  throw BadInput(
      "the record was not saved from a Parquet file; replay it in the format that it was recorded in");
}

std::string WholeRow::save() const {
  Encoder encoder;
  Codec<Value>::encode(record, encoder);
  Codec<Value>::encode(Value::object(faults), encoder);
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
        std::make_unique<StretchReader>(file_, file_.stretch_at(row), file_.all_leaves(), std::stop_token{});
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
