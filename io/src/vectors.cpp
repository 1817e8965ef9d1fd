#include "tidemark/io/detail/vectors.hpp"

#include <algorithm>

namespace tidemark::detail {

void ColumnOf<Row>::clear() {
  for (Vector& field : std::span{fields_}.first(width_)) field.clear();
  width_ = size_ = 0;
  widths_.clear();
}

void ColumnOf<Row>::change_width(std::size_t width) {
  if (widths_.empty()) widths_.assign(size_, static_cast<std::uint32_t>(width_));
  if (width > fields_.size()) fields_.resize(width);
  for (; width_ < width; ++width_) {
    while (fields_[width_].size() < size_) fields_[width_].push_null();
  }
  if (size_ == 0) width_ = width;
}

void ColumnOf<Row>::pad_rows(std::size_t width) {
  widths_.resize(size_, static_cast<std::uint32_t>(width));
  for (Vector& field : std::span{fields_}.subspan(width, width_ - width)) {
    while (field.size() < size_) field.push_null();
  }
}

void ColumnOf<Row>::truncate(std::size_t size) {
  ColumnOf kept;
  for (std::size_t row = 0; row < size; ++row) kept.copy_from(*this, row);
  *this = std::move(kept);
}

void ColumnOf<Row>::change_each(const Change& change) {
  ColumnOf changed;
  for (std::size_t row = 0; row < size_; ++row) {
    changed.build([&](Row& values) {
      for (Vector& field : std::span{fields_}.first(width_of(row))) values.push_back(field.take(row));
      change(values, row);
    });
  }
  *this = std::move(changed);
}

std::span<io::detail::Vector> ColumnOf<Row>::rearrange(std::span<const std::size_t> positions,
                                                       std::size_t width) {
  TIDEMARK_ASSERT(widths_.empty() && positions.size() == width_ && width_ <= width);
  if (width > fields_.size()) fields_.resize(width);
  for (std::size_t end = width_; end > 0 && positions[end - 1] != end - 1; --end)
    std::swap(fields_[end - 1], fields_[positions[end - 1]]);
  width_ = width;
  return {fields_.data(), width};
}

void ColumnOf<Row>::Borrower::lend_all() const {
  loans_ = std::make_shared<std::vector<Loan>>(selection_.size);
  for (std::size_t i = 0; i < selection_.size; ++i) column_->lend(selection_[i], (*loans_)[i]);
}

void ColumnOf<Row>::copy_from(const Column& other, std::size_t row) {
  const auto& from = downcast<const ColumnOf>(other);
  const std::span<Vector> fields = begin_rows(from.width_of(row));
  for (std::size_t i = 0; i < fields.size(); ++i) fields[i].copy_from(from.fields_[i], row);
  end_rows(fields.size(), 1);
}

void ColumnOf<Row>::move_picked(std::span<const Pick> picks) {
  const auto width_at = [](const Pick& pick) { return downcast<ColumnOf>(*pick.column).width_of(pick.row); };
  while (!picks.empty()) {
    const std::size_t width = width_at(picks.front());
    const std::span alike{picks.begin(), std::ranges::find_if(picks, [&](const Pick& pick) {
                            return width_at(pick) != width;
                          })};
    const std::span<Vector> fields = begin_rows(width);
    for (std::size_t i = 0; i < width; ++i) {
      for (const auto& [column, row] : alike)
        fields[i].move_from(downcast<ColumnOf>(*column).fields_[i], row);
    }
    end_rows(width, alike.size());
    picks = picks.subspan(alike.size());
  }
}

}  // namespace tidemark::detail
