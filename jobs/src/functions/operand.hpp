#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "tidemark/io/value.hpp"

namespace tidemark::jobs {

using io::detail::Vector;
using io::detail::Vectors;

/// Some of a batch's rows, by number.
using Rows = std::vector<std::uint32_t>;

/// An expression's values for a batch: a vector, and which of its rows stands for each of the batch's. So a
/// field, a constant and a choice of rows all cost no copy. It is for one thread.
class Operand {
 public:
  Operand() = default;

  /// An operand of some `rows` of the vector, or of all if that is null. Both must outlive the result.
  [[nodiscard]] static Operand borrowed(const Vector& vector, const std::uint32_t* rows);

  /// An operand whose every row is the vector's first. The vector must outlive the result.
  [[nodiscard]] static Operand repeated(const Vector& vector);

  /// What `fill(Vector&)` puts in an empty vector, whose buffers have been used before.
  template <class Fill>
  [[nodiscard]] static Operand computed(const Fill& fill) {
    Operand result = of_spare_vector();
    fill(*result.own_);
    return result;
  }

  explicit operator bool() const { return vector_ != nullptr; }

  [[nodiscard]] const Vector& vector() const { return *vector_; }
  [[nodiscard]] bool is_repeated() const { return step_ == 0; }

  /// Where the vector has a row of the batch.
  [[nodiscard]] std::size_t place_of(std::size_t row) const {
    return places_ != nullptr ? places_[row] : row * step_;
  }

  /// Calls `use` with a function that does as `place_of`, but has no choice left to make inside a loop.
  template <class Use>
  void with_places(const Use& use) const {
    if (places_ != nullptr) {
      use([places = places_](std::size_t row) -> std::size_t { return places[row]; });
    } else {
      use([step = step_](std::size_t row) { return row * step; });
    }
  }

  /// The values of those rows.
  [[nodiscard]] Operand select(const std::shared_ptr<const Rows>& rows) const;

  /// Makes `out`, which is empty, its first `size` values. It moves them if it can.
  void store(Vector& out, std::size_t size) &&;

  /// Makes `out`, which is empty, `size` rows with its values at those places, as `Vector::spread` does.
  void store_at(tidemark::detail::Selection places, Vector& out, std::size_t size) &&;

 private:
  [[nodiscard]] static Operand of_spare_vector();

  const Vector* vector_ = nullptr;
  const std::uint32_t* places_ = nullptr;
  std::size_t step_ = 1;
  std::shared_ptr<Vector> own_;
  std::shared_ptr<const Rows> own_places_;
};

/// Calls `use(row, left's word, right's word)` for the rows of two operands that hold words.
template <class Use>
void for_each_word_pair(std::size_t size, const Operand& left, const Operand& right, const Use& use) {
  const std::int64_t* const x = left.vector().words().data();
  const std::int64_t* const y = right.vector().words().data();
  left.with_places([&](auto left_place) {
    right.with_places([&](auto right_place) {
      for (std::size_t row = 0; row < size; ++row) use(row, x[left_place(row)], y[right_place(row)]);
    });
  });
}

/// Reads an operand as `Value`s, which borrow its memory.
class Cursor {
 public:
  /// `operand` must outlive this.
  explicit Cursor(const Operand& operand) : operand_(&operand) {}
  Cursor(Cursor&& other) noexcept : operand_(other.operand_) {}
  Cursor& operator=(Cursor&&) = delete;
  ~Cursor() { Vector::take_back(loan_); }

  /// The result lasts until the next call.
  [[nodiscard, gnu::always_inline]] const Value& operator[](std::size_t row) {
    operand_->vector().lend(operand_->place_of(row), loan_);
    return loan_;
  }

 private:
  const Operand* operand_;
  Value loan_;
};

}  // namespace tidemark::jobs
