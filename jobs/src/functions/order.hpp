#pragma once

#include <compare>
#include <span>
#include <string>

#include "functions/conversions.hpp"
#include "tidemark/io/time_reader.hpp"

// The one order of values, for `<`, `least`, `min` and their like.
//
// Numbers go by their exact value, and text that spells a number goes with them. Other text comes after all
// numbers, byte by byte. That is for fields, whose type nobody has stated. What a job has made text, such as
// a literal or `lower(x)`, compares as text, and what it has made a number needs a number on its other side.

namespace tidemark::jobs {

/// Compares two values that are `is_number`.
[[nodiscard]] std::partial_ordering compare_numbers(const Value& a, const Value& b);

/// Orders any two values that are not null, a list or an object, so that an aggregate never fails. `type` is
/// that of both.
[[nodiscard]] std::weak_ordering order_by_value(const Value& a, const Value& b, Type type);

/// Orders as `order_by_value` does, but equal numbers go by their spelling, so that no order of the input
/// changes which is picked.
[[nodiscard]] std::weak_ordering total_order(const Value& a, const Value& b, Type type);

/// Values that `total_order` takes, or null. A cell that is plainly a number becomes one, and an id stays
/// text.
[[nodiscard]] Expression as_ordered(const Expression& values);

/// Compares the values of some expressions with each other.
class Comparison {
 public:
  enum class Asks : std::uint8_t { equality, order };

  /// Text that meets a time is read in `zone`.
  Comparison(std::span<const Expression> sides, Asks asks, const std::string& zone);

  /// The order of two values. As in SQL, it is `unordered` if either is null, and so it is if the comparison
  /// fails.
  [[nodiscard]] std::partial_ordering operator()(Side a, Side b, const Fail& fail) const;

  /// Whether two texts compare byte by byte.
  [[nodiscard]] bool is_textual() const { return has_text_; }

 private:
  [[nodiscard]] std::partial_ordering of_texts(Side a, Side b, const Fail& fail) const;
  [[nodiscard]] std::partial_ordering of_unlike(Side a, Side b, const Fail& fail) const;

  Asks asks_;
  bool has_text_ = false;
  bool has_number_ = false;
  TimeReader times_;
};

}  // namespace tidemark::jobs
