#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>
#include <string>
#include <utility>

#include "tidemark/io/value.hpp"

// The combiners whose meaning depends on the kinds of their values. None is given a null. Each keeps its
// argument as it was written, for messages.

namespace tidemark::jobs {

/// Exact while all values are integers, and null for none.
class SumOfValues {
 public:
  struct Total {
    std::int64_t whole = 0;
    double real = 0;
    bool has_whole = false;
    bool has_real = false;

    BOOST_DESCRIBE_CLASS(Total, (), (whole, real, has_whole, has_real), (), ())
  };

  explicit SumOfValues(std::string argument) : argument_(std::move(argument)) {}

  static bool commutative() { return true; }
  static Total create() { return {}; }

  void add(Total& total, const Value& number, Timestamp /*time*/) const {
    if (number.kind() == Value::Kind::integer) {
      add_whole(total, number.as_integer());
    } else {
      total.real += number.as_real();
      total.has_real = true;
    }
  }

  void merge(Total& into, const Total& from) const;
  static Value extract(const Total& total);

 private:
  void add_whole(Total& total, std::int64_t number) const {
    std::int64_t sum = 0;
    if (__builtin_add_overflow(total.whole, number, &sum)) refuse_overflow(total.whole, number);
    total.whole = sum;
    total.has_whole = true;
  }

  [[noreturn]] void refuse_overflow(std::int64_t total, std::int64_t number) const;

  std::string argument_;
};

/// The least or the greatest of numbers, of texts, of times or of truths. A mixture has no order, and fails.
class ExtremeOfValues {
 public:
  enum class End : std::uint8_t { least, greatest };

  ExtremeOfValues(std::string argument, End end) : argument_(std::move(argument)), end_(end) {}

  static bool commutative() { return true; }
  static Value create() { return {}; }
  void add(Value& best, const Value& value, Timestamp /*time*/) const { merge(best, value); }
  void merge(Value& best, const Value& value) const;
  static Value extract(const Value& best) { return best; }

 private:
  [[nodiscard]] std::partial_ordering order(const Value& a, const Value& b) const;

  std::string argument_;
  End end_;
};

}  // namespace tidemark::jobs
