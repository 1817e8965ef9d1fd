#pragma once

#include <boost/container/vector.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "tidemark/detail/assert.hpp"
#include "tidemark/detail/column.hpp"
#include "tidemark/io/detail/row.hpp"

namespace tidemark::io::detail {

/// One field of many rows: an array of one kind with a validity mask, and text as views, as in Apache Arrow.
/// It takes its kind from its first value that is not null. A second kind, or a list or the like, makes it
/// *mixed*, which is an array of `Value`s.
class Vector {
 public:
  using Kind = Value::Kind;

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Whether each value is of this kind or null.
  [[nodiscard]] bool holds(Kind kind) const { return kind_ == kind || kind_ == Kind::null; }

  /// Whether each is of this kind, which is not null.
  [[nodiscard]] bool holds_only(Kind kind) const { return kind_ == kind && validity_.empty(); }

  [[nodiscard]] bool is_null(std::size_t row) const {
    return kind_ == mixed ? values_[row].is_null() : kind_ == Kind::null || !is_valid(row);
  }

  /// The array of a vector of booleans, integers, reals or times. A null's word is zero.
  [[nodiscard]] std::span<const std::int64_t> words() const { return {words_.data(), words_.size()}; }

  /// One value of a vector of text or cells.
  [[nodiscard]] std::string_view text(std::size_t row) const {
    const View& view = views_[row];
    return {view.size() <= View::inline_size ? reinterpret_cast<const char*>(&view) + sizeof(std::uint32_t)
                                             : &heap_[view.offset()],
            view.size()};
  }

  /// Returns `use(value)`. The value lasts for that call.
  template <class Use>
  auto with(std::size_t row, Use&& use) const {
    struct Loan {
      Value value;
      ~Loan() { take_back(value); }
    } loan;
    lend(row, loan.value);
    return std::forward<Use>(use)(std::as_const(loan.value));
  }

  /// Reads the starts of texts. A loop can keep a `Heads` in registers, but would have to load the
  /// vector's own members again after every store.
  class Heads;
  [[nodiscard]] Heads heads() const;

  void push_integer(std::int64_t number) { push_word(Kind::integer, number); }

  void push_integers(std::span<const std::int64_t> numbers);

  /// Appends text or cells, each followed by at least 64 bytes that can be read.
  void push_padded_texts(Kind kind, std::span<const std::string_view> texts);

  /// The same, but a text without data is null.
  void push_padded_texts_or_nulls(Kind kind, std::span<const std::string_view> texts);

  void push_text(Kind kind, std::string_view text);
  void push_null();

  void push_back(const Value& value) {
    if (!push_if_typed(value)) push_mixed(value);
  }

  void push_back(Value&& value) {
    if (!push_if_typed(value)) push_mixed(std::move(value));
  }

  void copy_from(const Vector& other, std::size_t row) {
    if (!copy_if_plain(other, row)) other.with(row, [this](const Value& value) { push_back(value); });
  }

  /// Makes an empty vector `size` words of this kind. The caller must set them all.
  [[nodiscard]] std::span<std::int64_t> fill_words(Kind kind, std::size_t size);

  /// Makes an empty vector a copy of some rows of another.
  void gather(const Vector& other, tidemark::detail::Selection rows);

  /// Moves each value to its place among `size` rows. The places rise, and the other rows mean nothing.
  void spread(tidemark::detail::Selection places, std::size_t size);

  /// As `copy_from`, but it may leave null behind.
  void move_from(Vector& other, std::size_t row) {
    other.kind_ == mixed ? push_back(std::move(other.values_[row])) : copy_from(other, row);
  }

  /// A value of the caller's own. It may leave null behind.
  [[nodiscard]] Value take(std::size_t row) {
    return kind_ == mixed ? std::move(values_[row]) : with(row, [](const Value& value) { return value; });
  }

  /// Makes `loan`, which is null or another loan, a value that shares this vector's memory and so costs no
  /// copy. It must not be changed, and `take_back` must come before its end.
  [[gnu::always_inline]] void lend(std::size_t row, Value& loan) const {
    TIDEMARK_ASSERT(row < size_);
    if (kind_ == mixed) return set(loan, values_[row].first_, values_[row].second_, values_[row].third_);
    const auto tag = [this](std::uint64_t size) {
      return size << 48U | std::uint64_t{static_cast<std::uint8_t>(kind_)} << 56U;
    };
    if (kind_ == Kind::null || !is_valid(row)) return take_back(loan);
    if (!is_text(kind_)) return set(loan, static_cast<std::uint64_t>(words_[row]), 0, tag(0));
    const View& view = views_[row];
    if (view.size() <= View::inline_size)
      return set(loan, view.low >> 32U | view.high << 32U, view.high >> 32U, tag(view.size()));
    if (view.size() <= Value::inline_capacity)
      return void(std::construct_at(&loan, Value::of_text(kind_, text(row))));
    set(loan, std::bit_cast<std::uint64_t>(&heap_[view.offset()]), view.size(), tag(Value::heap));
  }

  static void take_back(Value& loan) { set(loan, 0, 0, 0); }

  void clear();

 private:
  /// A size, and then either up to 12 bytes, or the first four, a zero and an offset in the heap.
  struct View {
    static constexpr std::size_t inline_size = 12;

    // Without initializers, so that a column can grow unfilled.
    std::uint64_t low;
    std::uint64_t high;

    static View of(std::size_t size, std::uint64_t first, std::uint64_t second) {
      return {size | first << 32U, first >> 32U | second << 32U};
    }
    [[nodiscard]] std::size_t size() const { return low & 0xFFFF'FFFFU; }
    [[nodiscard]] std::size_t offset() const { return high >> 32U; }
  };

  static constexpr std::size_t padding = 16;

  /// In place of a kind. No vector is an array of lists, so this one is free.
  static constexpr Kind mixed = Kind::list;

  static bool is_text(Kind kind) { return kind == Kind::text || kind == Kind::cell; }
  static bool is_word(Kind kind) { return kind >= Kind::boolean && kind <= Kind::time; }

  static std::uint64_t word_at(const char* bytes) { return Value::load<std::uint64_t>(bytes); }

  static void set(Value& value, std::uint64_t first, std::uint64_t second, std::uint64_t third) {
    value.first_ = first;
    value.second_ = second;
    value.third_ = third;
  }

  [[nodiscard]] bool is_valid(std::size_t row) const {
    return row / 64 >= validity_.size() || (validity_[row / 64] >> row % 64 & 1U) != 0;
  }

  void push_word(Kind kind, std::int64_t word) {
    if (kind_ != kind && !adopt(kind)) [[unlikely]]
      return push_mixed({kind, 0, static_cast<std::uint64_t>(word)});
    words_.push_back(word);
    ++size_;
  }

  /// Returns false, having taken nothing, for a value that only a mixed vector can hold, or if it is mixed.
  bool push_if_typed(const Value& value) {
    const Kind kind = value.kind();
    if (kind_ == mixed || kind > Kind::cell) return false;
    if (is_word(kind)) {
      push_word(kind, value.as_integer());
    } else if (kind == Kind::null) {
      push_null();
    } else if (kind == kind_ && value.inline_size() <= View::inline_size) {
      views_.push_back(View::of(value.inline_size(), value.first_, value.second_));
      ++size_;
    } else {
      push_text(kind, value.as_text());
    }
    return true;
  }

  bool copy_if_plain(const Vector& other, std::size_t row) {
    if (kind_ != other.kind_ || !other.is_valid(row)) return false;
    if (is_word(kind_)) {
      words_.push_back(other.words_[row]);
    } else if (is_text(kind_) && other.views_[row].size() <= View::inline_size) {
      views_.push_back(other.views_[row]);
    } else {
      if (is_text(kind_)) push_text(kind_, other.text(row));
      return is_text(kind_);
    }
    ++size_;
    return true;
  }

  void push_mixed(Value value);

  /// Adds the views of padded texts, and does not count them. False, having added none, if the heap is full.
  template <class BytesOf>
  bool append_views(std::span<const std::string_view> texts, BytesOf bytes_of);

  /// Becomes an array of this kind, which is not its own, if it has had only nulls.
  bool adopt(Kind kind);

  Kind kind_ = Kind::null;
  std::size_t size_ = 0;
  boost::container::vector<std::int64_t> words_;
  boost::container::vector<View> views_;
  std::vector<std::uint64_t> validity_;  ///< A bit for each row. Those beyond it are valid.
  boost::container::vector<char> heap_;  ///< With `padding` to spare after `heap_size_`, if it has anything.
  std::size_t heap_size_ = 0;
  std::vector<Value> values_;
};

class Vector::Heads {
 public:
  struct Head {
    std::array<std::uint64_t, 2> words;  ///< The first 16 bytes, of which those beyond the text mean nothing.
    std::size_t size;
  };

  explicit Heads(const Vector& texts)
      : views_(texts.views_.data()), heap_(std::bit_cast<std::uintptr_t>(texts.heap_.data())) {}

  /// Whether all texts are in their views, so that `of_inline` serves.
  [[nodiscard]] static bool are_inline(const Vector& texts) { return texts.heap_size_ == 0; }

  [[nodiscard]] Head of_inline(std::size_t row) const {
    const View& view = views_[row];
    return {{word_at(reinterpret_cast<const char*>(&view) + sizeof(std::uint32_t)), view.high >> 32U},
            view.size()};
  }

  /// Short and long texts come in any order. A mask chooses between them, as `?:` would become a branch.
  [[nodiscard]] Head operator[](std::size_t row) const {
    const View& view = views_[row];
    const std::uintptr_t is_long = 0 - static_cast<std::uintptr_t>(view.size() > View::inline_size);
    const auto inside = std::bit_cast<std::uintptr_t>(&view) + sizeof(std::uint32_t);
    const auto* const first =
        std::bit_cast<const char*>(inside ^ ((inside ^ (heap_ + view.offset())) & is_long));
    return {{word_at(first), word_at(first + 4 + (is_long & 4U)) >> (~is_long & 32U)}, view.size()};
  }

 private:
  const View* views_;
  std::uintptr_t heap_;
};

inline Vector::Heads Vector::heads() const { return Heads{*this}; }

}  // namespace tidemark::io::detail
