#include "tidemark/io/detail/vector.hpp"

#include <algorithm>
#include <limits>

#include "tidemark/detail/prefetch.hpp"

namespace tidemark::io::detail {
namespace {

using tidemark::detail::prefetch_to_write_after;

bool is_null_text(std::string_view text) { return text.data() == nullptr; }

void mark_null_texts(std::vector<std::uint64_t>& validity, std::size_t row,
                     std::span<const std::string_view> texts) {
  validity.resize((row + texts.size() + 63) / 64, ~std::uint64_t{});
  for (const std::string_view text : texts) {
    validity[row / 64] &= ~(std::uint64_t{is_null_text(text)} << row % 64);
    ++row;
  }
}

}  // namespace

void Vector::push_text(Kind kind, std::string_view text) {
  const bool fits = heap_size_ + text.size() <= std::numeric_limits<std::int32_t>::max();
  if (!fits || (kind_ != kind && !adopt(kind))) return push_mixed(Value::of_text(kind, text));
  if (const std::size_t room = heap_size_ + text.size() + 2 * padding; heap_.size() < room)
    heap_.resize(room + room / 2, boost::container::default_init);
  if (text.size() <= View::inline_size) {
    const Value packed = Value::of_text(kind, text);
    views_.push_back(View::of(text.size(), packed.first_, packed.second_));
  } else {
    views_.push_back({text.size() | word_at(&text.front()) << 32U, heap_size_ << 32U});
    heap_size_ += text.copy(&heap_[heap_size_], text.size());
  }
  ++size_;
}

void Vector::push_integers(std::span<const std::int64_t> numbers) {
  if (numbers.empty() || (kind_ != Kind::integer && !adopt(Kind::integer))) {
    for (const std::int64_t number : numbers) push_integer(number);
    return;
  }
  words_.insert(words_.end(), numbers.data(), numbers.data() + numbers.size());
  size_ += numbers.size();
}

/// Lengths on both sides of the inline limit come in any order, so no branch tells them apart. A first pass
/// writes every view as if its text were short, and a second moves the long texts to the heap.
template <class BytesOf>
bool Vector::append_views(std::span<const std::string_view> texts, BytesOf bytes_of) {
  static constexpr auto inline_masks = [] {
    std::array<View, View::inline_size + 1> masks{};
    for (std::size_t size = 1; size < masks.size(); ++size) {
      masks[size] = masks[size - 1];
      (size <= 4 ? masks[size].low : masks[size].high) |= std::uint64_t{0xFF} << (size + 3) % 8 * 8;
    }
    return masks;
  }();
  views_.resize(size_ + texts.size(), boost::container::default_init);
  std::size_t total = 0;
  std::size_t longest = 0;
  for (View* view = &views_[size_]; const std::string_view text : texts) {
    const View& mask = inline_masks[std::min(text.size(), View::inline_size)];
    prefetch_to_write_after(view);
    *view++ = {text.size() | (word_at(bytes_of(text)) << 32U & mask.low),
               word_at(bytes_of(text) + 4) & mask.high};
    total += text.size();
    longest = std::max(longest, text.size());
  }
  if (longest <= View::inline_size) return true;

  constexpr std::size_t stride = 64;
  const std::size_t room = heap_size_ + total + stride;
  if (room > std::numeric_limits<std::int32_t>::max()) {
    views_.resize(size_);
    return false;
  }
  if (heap_.size() < room) heap_.resize(room + room / 2, boost::container::default_init);
  char* const heap = heap_.data();
  std::size_t offset = heap_size_;
  for (View* view = &views_[size_]; const std::string_view text : texts) {
    const std::uint64_t outside = text.size() <= View::inline_size ? 0 : ~std::uint64_t{};
    view->high ^= (view->high ^ offset << 32U) & outside;
    ++view;
    prefetch_to_write_after(heap + offset);
    std::memcpy(heap + offset, bytes_of(text), padding);
    for (std::size_t at = padding; at < text.size(); at += stride)
      std::memcpy(heap + offset + at, &text[at], stride);
    offset += text.size() & outside;
  }
  heap_size_ = offset;
  return true;
}

void Vector::push_padded_texts(Kind kind, std::span<const std::string_view> texts) {
  TIDEMARK_ASSERT(std::ranges::none_of(texts, is_null_text));
  const auto bytes_of = [](std::string_view text) { return text.data(); };
  if (!texts.empty() && (kind_ == kind || adopt(kind)) && append_views(texts, bytes_of)) {
    size_ = views_.size();
    return;
  }
  for (const std::string_view text : texts) push_text(kind, text);
}

void Vector::push_padded_texts_or_nulls(Kind kind, std::span<const std::string_view> texts) {
  if (std::ranges::none_of(texts, is_null_text)) return push_padded_texts(kind, texts);
  // A null is written as an empty text. Nulls come in any order, so no branch tells them apart.
  static constexpr std::array<char, padding> zeros{};
  const auto bytes_of = [](std::string_view text) { return is_null_text(text) ? zeros.data() : text.data(); };
  if (!std::ranges::all_of(texts, is_null_text) && (kind_ == kind || adopt(kind)) &&
      append_views(texts, bytes_of)) {
    mark_null_texts(validity_, size_, texts);
    size_ = views_.size();
    return;
  }
  for (const std::string_view text : texts) is_null_text(text) ? push_null() : push_text(kind, text);
}

void Vector::push_null() {
  if (kind_ == mixed) return push_mixed({});
  if (is_word(kind_)) words_.emplace_back();
  if (is_text(kind_)) views_.emplace_back();
  if (validity_.size() <= size_ / 64) validity_.resize(size_ / 64 + 1, ~std::uint64_t{});
  validity_[size_ / 64] &= ~(std::uint64_t{1} << size_ % 64);
  ++size_;
}

void Vector::push_mixed(Value value) {
  if (kind_ != mixed) {
    std::vector<Value> all = std::move(values_);
    for (std::size_t row = 0; row < size_; ++row) all.push_back(take(row));
    clear();
    size_ = all.size();
    values_ = std::move(all);
    kind_ = mixed;
  }
  values_.push_back(std::move(value));
  prefetch_to_write_after(&values_.back());
  ++size_;
}

bool Vector::adopt(Kind kind) {
  if (kind_ != Kind::null) return false;
  kind_ = kind;
  is_text(kind) ? views_.resize(size_) : words_.resize(size_);
  return true;
}

std::span<std::int64_t> Vector::fill_words(Kind kind, std::size_t size) {
  TIDEMARK_ASSERT(size_ == 0 && is_word(kind));
  kind_ = kind;
  size_ = size;
  words_.resize(size, boost::container::default_init);
  return {words_.data(), size};
}

void Vector::gather(const Vector& other, tidemark::detail::Selection rows) {
  TIDEMARK_ASSERT(size_ == 0);
  if (!is_word(other.kind_) || !other.validity_.empty()) {
    for (std::size_t i = 0; i < rows.size; ++i) copy_from(other, rows[i]);
    return;
  }
  const std::span<std::int64_t> words = fill_words(other.kind_, rows.size);
  const std::int64_t* const from = other.words_.data();
  for (std::size_t i = 0; i < rows.size; ++i) {
    prefetch_to_write_after(&words[i]);
    words[i] = from[rows[i]];
  }
}

void Vector::spread(tidemark::detail::Selection places, std::size_t size) {
  TIDEMARK_ASSERT(places.size == size_ && size_ <= size);
  if (size == size_) return;
  const auto spread_array = [&](auto& array) {
    array.resize(size);
    for (std::size_t end = places.size; end > 0 && places[end - 1] != end - 1; --end)
      array[places[end - 1]] = std::move(array[end - 1]);
  };
  if (kind_ == mixed) spread_array(values_);
  if (is_word(kind_)) spread_array(words_);
  if (is_text(kind_)) spread_array(views_);
  if (kind_ == Kind::null) {
    while (size_ < size) push_null();
  } else if (!validity_.empty()) {
    std::vector<std::uint64_t> validity(size / 64 + 1, ~std::uint64_t{});
    for (std::size_t i = 0; i < places.size; ++i)
      validity[places[i] / 64] &= ~(std::uint64_t{is_valid(i) ? 0U : 1U} << places[i] % 64);
    validity_ = std::move(validity);
  }
  size_ = size;
}

void Vector::clear() {
  kind_ = Kind::null;
  size_ = 0;
  words_.clear();
  views_.clear();
  validity_.clear();
  heap_size_ = 0;
  values_.clear();
}

}  // namespace tidemark::io::detail
