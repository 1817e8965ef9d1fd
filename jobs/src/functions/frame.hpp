#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "functions/operand.hpp"
#include "tidemark/detail/stamps.hpp"

namespace tidemark::jobs {

/// The rows of a batch that could not be used, each with its first reason.
class Failures {
 public:
  [[nodiscard]] bool any() const { return !reasons_.empty(); }
  [[nodiscard]] bool has(std::size_t row) const { return row < reasons_.size() && !reasons_[row].empty(); }
  [[nodiscard]] const std::string& reason(std::size_t row) const { return reasons_[row]; }

  void add(std::size_t row, std::string reason);

 private:
  std::vector<std::string> reasons_;
};

/// The rows that expressions are evaluated for, and their columns by position. A filter, a branch of a `case`
/// and an `explode` each make an inner frame, whose rows are picked from those of the outer one. So a value
/// that is not needed is not computed, and cannot make its record bad.
class Frame {
 public:
  /// A frame with only the columns that are `set`. Here and below, all that is given must outlive the frame.
  Frame(std::size_t size, Failures& failures) : size_(size), failures_(&failures) {}

  Frame(const Vectors& values, tidemark::detail::Selection rows, Failures& failures,
        const tidemark::detail::Stamps* stamps = nullptr);

  /// An inner frame, in which a row of this may come any number of times.
  [[nodiscard]] Frame pick(Rows rows) const;

  /// An inner frame whose `rows` rise, so that none comes twice.
  [[nodiscard]] Frame select(Rows rows) const;

  /// An inner frame of all the rows, whose failures go elsewhere.
  [[nodiscard]] Frame catching(Failures& failures) const;

  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] Operand column(std::size_t position) const;
  void set(std::size_t position, Operand values);

  /// Values of the outer frame, as this one has them.
  [[nodiscard]] Operand narrow(const Operand& outer) const { return rows_ ? outer.select(rows_) : outer; }

  /// Which of the outer frame's rows this is.
  [[nodiscard]] std::size_t outer_row(std::size_t row) const { return rows_ ? (*rows_)[row] : row; }

  /// Which of the outermost frame's rows this is.
  [[nodiscard]] std::size_t origin(std::size_t row) const {
    return outer_ == nullptr ? row : outer_->origin(outer_row(row));
  }

  /// The `origin` of each row.
  [[nodiscard]] Rows origins() const;

  /// The row's stamp. The outermost frame must have stamps.
  [[nodiscard]] Stamp stamp(std::size_t row) const {
    return outer_ == nullptr ? stamps_->stamp(row) : outer_->stamp(outer_row(row));
  }

  /// Makes the row bad. A kernel then gives null for it, and goes on.
  void fail(std::size_t row, std::string reason) const;

 private:
  Frame(const Frame& outer, std::shared_ptr<const Rows> rows);

  std::size_t size_;
  Failures* failures_ = nullptr;  ///< If null, they are the outer frame's.
  std::vector<Operand> columns_;

  // Only the outermost frame has these.
  const Vectors* values_ = nullptr;
  const std::uint32_t* value_rows_ = nullptr;
  const tidemark::detail::Stamps* stamps_ = nullptr;

  const Frame* outer_ = nullptr;
  std::shared_ptr<const Rows> rows_;  ///< Null if they are the same.
};

}  // namespace tidemark::jobs
