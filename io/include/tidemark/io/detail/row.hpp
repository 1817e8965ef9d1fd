#pragma once

#include <boost/container/small_vector.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tidemark/time.hpp"

// Include `tidemark/io/value.hpp`, which also has the column that streams keep rows in.

namespace tidemark {

struct Member;

namespace io::detail {
class Vector;
}

/// A field of a record whose shape is known only at run time. It is 24 bytes, owns its contents, and
/// allocates only for lists, objects and text of over 22 bytes. Moving from it leaves null.
class Value {
 public:
  enum class Kind : std::uint8_t {
    null,
    boolean,
    integer,
    real,
    time,
    text,         ///< Known to be text, such as a JSON string.
    cell,         ///< From a format without types, such as CSV: text until it is used as something else.
    big_integer,  ///< A whole number beyond 64 signed bits, kept as its digits.
    list,
    object,
    decimal,  ///< A number with a point or an exponent that a real would round, kept as its digits.
  };

  /// Null.
  Value() = default;

  [[nodiscard]] static Value boolean(bool truth) { return {Kind::boolean, 0, truth ? 1U : 0U}; }
  [[nodiscard]] static Value integer(std::int64_t number) {
    return {Kind::integer, 0, static_cast<Word>(number)};
  }
  [[nodiscard]] static Value real(double number) { return {Kind::real, 0, std::bit_cast<Word>(number)}; }
  [[nodiscard]] static Value time(Timestamp time) { return {Kind::time, 0, std::bit_cast<Word>(time)}; }
  [[nodiscard]] static Value text(std::string_view text) { return of_text(Kind::text, text); }
  [[nodiscard]] static Value cell(std::string_view text) { return of_text(Kind::cell, text); }
  /// `digits` is spelled as in JSON: a minus sign at most, and no leading zero.
  [[nodiscard]] static Value big_integer(std::string_view digits) {
    return of_text(Kind::big_integer, digits);
  }
  /// `digits` is a number as in JSON. The result is a real if that is written with the same digits.
  [[nodiscard]] static Value decimal(std::string_view digits);
  [[nodiscard]] static Value list(std::vector<Value> items);
  [[nodiscard]] static Value object(std::vector<Member> members);

  Value(const Value& other) : first_(other.first_), second_(other.second_), third_(other.third_) {
    if (on_heap()) first_ = other.clone();
  }
  Value(Value&& other) noexcept
      : first_(other.first_), second_(other.second_), third_(std::exchange(other.third_, 0)) {}
  Value& operator=(const Value& other) { return *this = Value(other); }
  Value& operator=(Value&& other) noexcept {
    // `other` may be one of this value's own items, so it is emptied before anything is freed.
    Value taken(std::move(other));
    std::swap(first_, taken.first_);
    second_ = taken.second_;
    std::swap(third_, taken.third_);
    return *this;
  }
  ~Value() {
    if (on_heap()) release(kind(), first_);
  }

  [[nodiscard]] Kind kind() const { return static_cast<Kind>(third_ >> 56U); }
  [[nodiscard]] bool is_null() const { return kind() == Kind::null; }
  [[nodiscard]] bool is_text() const { return kind() == Kind::text || kind() == Kind::cell; }
  [[nodiscard]] bool is_fractional() const { return kind() == Kind::real || kind() == Kind::decimal; }
  [[nodiscard]] bool is_number() const {
    return kind() == Kind::integer || is_fractional() || kind() == Kind::big_integer;
  }

  // The `as_` accessors require the kind that they name, and convert nothing. Views last until the value
  // changes or moves.

  [[nodiscard]] bool as_boolean() const { return first_ != 0; }
  [[nodiscard]] std::int64_t as_integer() const { return static_cast<std::int64_t>(first_); }
  [[nodiscard]] Timestamp as_time() const { return Timestamp{Duration{as_integer()}}; }
  /// Any value that `is_number` as a double, rounded if it must be.
  [[nodiscard]] double as_real() const {
    if (kind() == Kind::real) return std::bit_cast<double>(first_);
    return kind() == Kind::integer ? static_cast<double>(as_integer()) : real_of_digits();
  }
  /// The characters of text, a cell, a big integer or a decimal.
  [[nodiscard]] std::string_view as_text() const {
    if (on_heap()) return {std::bit_cast<const char*>(first_), second_};
    return {reinterpret_cast<const char*>(this), inline_size()};
  }
  [[nodiscard]] std::span<const Value> as_list() const;
  [[nodiscard]] std::span<const Member> as_object() const;

  /// The same kind and the same contents: 1, 1.0 and "1" all differ.
  friend bool operator==(const Value& a, const Value& b);

 private:
  friend class io::detail::Vector;

  using Word = std::uint64_t;

  static constexpr std::size_t inline_capacity = 22;
  static constexpr Word heap = 0xFF;  // In place of the size of inline text.

  Value(Kind kind, Word size, Word first, Word second = 0, Word third = 0)
      : first_(first), second_(second), third_(third | size << 48U | static_cast<Word>(kind) << 56U) {}

  static Value of_text(Kind kind, std::string_view text) {
    const char* bytes = text.data();
    const std::size_t size = text.size();
    if (size <= 8) return {kind, size, pack(bytes, size)};
    if (size <= 16) return {kind, size, load<Word>(bytes), load<Word>(bytes + size - 8) >> 8 * (16 - size)};
    if (size > inline_capacity) return {kind, heap, allocate(text), size};
    return {kind, size, load<Word>(bytes), load<Word>(bytes + 8),
            load<Word>(bytes + size - 8) >> 8 * (24 - size)};
  }

  template <class Unsigned>
  static Word load(const char* bytes) {
    Unsigned number = 0;
    std::memcpy(&number, bytes, sizeof number);
    return number;
  }

  /// Up to eight bytes, by loads that may overlap but never pass the end.
  static Word pack(const char* bytes, std::size_t size) {
    if (size >= 4)
      return load<std::uint32_t>(bytes) | load<std::uint32_t>(bytes + size - 4) << 8 * (size - 4);
    if (size >= 2)
      return load<std::uint16_t>(bytes) | load<std::uint16_t>(bytes + size - 2) << 8 * (size - 2);
    return size == 0 ? 0 : load<std::uint8_t>(bytes);
  }

  [[nodiscard]] std::size_t inline_size() const { return third_ >> 48U & 0xFFU; }
  [[nodiscard]] bool on_heap() const { return inline_size() == heap; }
  [[nodiscard]] double real_of_digits() const;
  [[nodiscard]] Word clone() const;
  static Word allocate(std::string_view text);
  static void release(Kind kind, Word pointer) noexcept;

  // 22 bytes of contents, their size and the kind. They are only ever written as whole words, because reading
  // a word that was just written byte by byte stalls the processor.
  Word first_ = 0;
  Word second_ = 0;
  Word third_ = 0;
};

/// A named value in an object. Members keep the order in which they were read.
struct Member {
  std::string name;
  Value value;

  friend bool operator==(const Member&, const Member&) = default;
};

/// A record's fields by position. Up to four need no allocation.
using Row = boost::container::small_vector<Value, 4>;

}  // namespace tidemark
