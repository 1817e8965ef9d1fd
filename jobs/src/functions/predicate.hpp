#pragma once

#include <array>
#include <optional>
#include <string>

#include "functions/order.hpp"
#include "functions/prefix.hpp"

namespace tidemark::jobs {

/// Which orders a comparison is true of.
struct ComparisonOperator {
  bool less;
  bool equal;
  bool greater;
};

inline constexpr ComparisonOperator equal_to{false, true, false};

/// Compares two expressions' values a frame at a time. It is given them, so that a subject which is held
/// against several others is computed once.
class Predicate {
 public:
  Predicate(const Expression& left, ComparisonOperator test, const Expression& right,
            const std::string& zone);

  [[nodiscard]] Truths operator()(const Frame& frame, const Operand& left, const Operand& right) const;

 private:
  [[nodiscard]] Truth truth_of(std::partial_ordering order) const;
  [[nodiscard]] Truths of_integers(std::size_t size, const Operand& left, const Operand& right) const;

  ComparisonOperator test_;
  std::array<Truth, 3> by_order_;  ///< For less, equal and greater, so that a loop need not branch.
  Comparison compare_;
  std::optional<Prefix> constant_;  ///< The right side, if it is a short text that the left may equal.
  std::array<std::string, 2> fields_;
};

}  // namespace tidemark::jobs
