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

  /// With no `rows`, those of the vector itself. Both must outlive the result.
  [[nodiscard]] static Operand borrowed(const Vector& vector, const std::uint32_t* rows);

  /// Each row is the vector's first. That must outlive the result.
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

  /// The values of those rows.
  [[nodiscard]] Operand select(const std::shared_ptr<const Rows>& rows) const;

  /// Makes `out`, which is empty, its first `size` values. It moves them if it can.
  void store(Vector& out, std::size_t size) &&;

 private:
  [[nodiscard]] static Operand of_spare_vector();

  const Vector* vector_ = nullptr;
  const std::uint32_t* places_ = nullptr;
  std::size_t step_ = 1;
  std::shared_ptr<Vector> own_;
  std::shared_ptr<const Rows> own_places_;
};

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
