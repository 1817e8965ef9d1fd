#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "tidemark/detail/column.hpp"
#include "tidemark/io/detail/vector.hpp"

/// A batch of rows is a vector for each field. A `Row` is made only for a function that wants one, and
/// borrows its values. The general template says what each member does.
template <>
class tidemark::detail::ColumnOf<tidemark::Row> final : public Column {
  using Vector = io::detail::Vector;

 public:
  [[nodiscard]] std::size_t size() const override { return size_; }
  void clear() override;

  /// The number of fields that every row has, or zero if the rows differ.
  [[nodiscard]] std::size_t common_width() const { return widths_.empty() ? width_ : 0; }

  /// The number of fields in the widest row.
  [[nodiscard]] std::size_t width() const { return width_; }

  [[nodiscard]] const Vector& field(std::size_t position) const {
    TIDEMARK_ASSERT(position < width_);
    return fields_[position];
  }

  /// For adding rows a field at a time: push as many values to each vector, and then call `end_rows`.
  [[nodiscard]] std::span<Vector> begin_rows(std::size_t width) {
    if (width != width_ || !widths_.empty()) [[unlikely]]
      change_width(width);
    return {fields_.data(), width};
  }

  void end_rows(std::size_t width, std::size_t count) {
    size_ += count;
    if (!widths_.empty()) [[unlikely]]
      pad_rows(width);
  }

  void push_back(const Row& row) {
    const std::span<Vector> fields = begin_rows(row.size());
    for (std::size_t i = 0; i < fields.size(); ++i) fields[i].push_back(row[i]);
    end_rows(fields.size(), 1);
  }

  void push_back(Row&& row) {
    const std::span<Vector> fields = begin_rows(row.size());
    for (std::size_t i = 0; i < fields.size(); ++i) fields[i].push_back(std::move(row[i]));
    end_rows(fields.size(), 1);
  }

  template <class Fill>
  void build(Fill&& fill) {
    scratch_.clear();
    std::forward<Fill>(fill)(scratch_);
    push_back(std::move(scratch_));
  }

  template <class Use>
  auto with(std::size_t row, Use&& use) const {
    Loan loan;
    return std::forward<Use>(use)(lend(row, loan));
  }

  template <class Use>
  void for_each(Selection selection, const Use& use) const {
    Loan loan;
    for (std::size_t i = 0; i < selection.size; ++i) use(lend(selection[i], loan));
  }

  /// Takes back the rows from `size` on, by copying the others.
  void truncate(std::size_t size);

  using Change = std::function<void(Row&, std::size_t row)>;
  void change_each(const Change& change);

  /// Moves its fields to these positions, which rise, among `width`. The others are empty, and the caller
  /// must give each a value for every row. All rows must be as wide.
  [[nodiscard]] std::span<Vector> rearrange(std::span<const std::size_t> positions, std::size_t width);

 private:
  /// A row whose values belong to the vectors.
  struct Loan {
    Loan() = default;
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { take_back(); }

    void take_back() {
      for (Value& value : row) Vector::take_back(value);
    }

    Row row;
  };

 public:
  /// Lends the selected rows by index. It makes them when the first is asked for, so it is for one thread.
  class Borrower {
   public:
    Borrower(const ColumnOf& column, Selection selection) : column_(&column), selection_(selection) {}

    [[nodiscard]] const Row& operator[](std::size_t index) const {
      if (!loans_) lend_all();
      return (*loans_)[index].row;
    }

   private:
    void lend_all() const;

    const ColumnOf* column_;
    Selection selection_;
    mutable std::shared_ptr<std::vector<Loan>> loans_;
  };
  using Reader = Borrower;

  void copy_from(const Column& other, std::size_t row) override;
  void move_picked(std::span<const Pick> picks) override;

 private:
  [[nodiscard]] std::size_t width_of(std::size_t row) const {
    return widths_.empty() ? width_ : widths_[row];
  }

  const Row& lend(std::size_t row, Loan& loan) const {
    if (const std::size_t width = width_of(row); loan.row.size() != width) {
      loan.take_back();
      loan.row.resize(width);
    }
    for (const Vector* field = fields_.data(); Value & value : loan.row) field++->lend(row, value);
    return loan.row;
  }

  void change_width(std::size_t width);
  void pad_rows(std::size_t width);

  std::vector<Vector> fields_;  ///< Those beyond `width_` are empty, and kept for their buffers.
  std::size_t width_ = 0;
  std::size_t size_ = 0;
  std::vector<std::uint32_t> widths_;  ///< Empty unless they differ. A narrow row is padded with nulls.
  Row scratch_;
};

namespace tidemark::io::detail {

using Vectors = tidemark::detail::ColumnOf<Row>;

}  // namespace tidemark::io::detail
