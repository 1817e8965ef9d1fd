#include "functions/frame.hpp"

#include <numeric>
#include <utility>

namespace tidemark::jobs {

void Failures::add(std::size_t row, std::string reason) {
  if (row >= reasons_.size()) reasons_.resize(row + 1);
  if (reasons_[row].empty()) reasons_[row] = std::move(reason);
}

Frame::Frame(const Vectors& values, tidemark::detail::Selection rows, Failures& failures,
             const tidemark::detail::Stamps* stamps)
    : size_(rows.size), failures_(&failures), values_(&values), value_rows_(rows.rows), stamps_(stamps) {}

Frame::Frame(const Frame& outer, std::shared_ptr<const Rows> rows)
    : size_(rows ? rows->size() : outer.size_), outer_(&outer), rows_(std::move(rows)) {}

Frame Frame::pick(Rows rows) const { return {*this, std::make_shared<const Rows>(std::move(rows))}; }

Frame Frame::select(Rows rows) const {
  return rows.size() == size_ ? Frame{*this, nullptr} : pick(std::move(rows));
}

Frame Frame::catching(Failures& failures) const {
  Frame inner{*this, nullptr};
  inner.failures_ = &failures;
  return inner;
}

Operand Frame::column(std::size_t position) const {
  if (position < columns_.size() && columns_[position]) return columns_[position];
  if (outer_ != nullptr) return narrow(outer_->column(position));
  TIDEMARK_ASSERT(values_ != nullptr);
  return Operand::borrowed(values_->field(position), value_rows_);
}

Rows Frame::origins() const {
  Rows rows(size_);
  std::iota(rows.begin(), rows.end(), 0);
  for (const Frame* frame = this; frame != nullptr; frame = frame->outer_) {
    if (!frame->rows_) continue;
    for (std::uint32_t& row : rows) row = (*frame->rows_)[row];
  }
  return rows;
}

void Frame::set(std::size_t position, Operand values) {
  if (position >= columns_.size()) columns_.resize(position + 1);
  columns_[position] = std::move(values);
}

void Frame::fail(std::size_t row, std::string reason) const {
  if (failures_ != nullptr) return failures_->add(row, std::move(reason));
  outer_->fail(outer_row(row), std::move(reason));
}

}  // namespace tidemark::jobs
