#include "tidemark/io/detail/vector.hpp"

#include <algorithm>
#include <limits>

namespace tidemark::io::detail {
namespace {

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
    heap_.resize(room + room / 2);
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
  words_.insert(words_.end(), numbers.begin(), numbers.end());
  size_ += numbers.size();
}

void Vector::push_padded_texts(Kind kind, std::span<const std::string_view> texts) {
  const auto push_each = [&] {
    for (const std::string_view text : texts) is_null_text(text) ? push_null() : push_text(kind, text);
  };
  if (std::ranges::all_of(texts, is_null_text) || (kind_ != kind && !adopt(kind))) return push_each();

  // Nulls, and lengths on both sides of the inline limit, come in any order, so no branch tells them apart.
  // First all are taken to be short.
  static constexpr std::array<std::uint64_t, 4> masks{~std::uint64_t{}, ~std::uint64_t{}, 0, 0};
  const char* const zeros = reinterpret_cast<const char*>(&masks[2]);
  const auto bytes_of = [&](std::string_view text) { return is_null_text(text) ? zeros : text.data(); };
  views_.resize(size_ + texts.size(), boost::container::default_init);
  std::size_t total = 0;
  std::size_t longest = 0;
  bool has_nulls = false;
  for (View* view = &views_[size_]; const std::string_view text : texts) {
    const char* const mask = zeros - std::min(text.size(), padding);
    *view++ = {text.size() | (word_at(bytes_of(text)) & word_at(mask)) << 32U,
               word_at(bytes_of(text) + 4) & word_at(mask + 4)};
    total += text.size();
    longest = std::max(longest, text.size());
    has_nulls |= is_null_text(text);
  }

  if (longest > View::inline_size) {
    constexpr std::size_t stride = 64;
    const std::size_t room = heap_size_ + total + stride;
    if (room > std::numeric_limits<std::int32_t>::max()) {
      views_.resize(size_);
      push_each();
      return;
    }
    if (heap_.size() < room) heap_.resize(room + room / 2);
    char* const heap = heap_.data();
    std::size_t offset = heap_size_;
    for (View* view = &views_[size_]; const std::string_view text : texts) {
      const std::uint64_t outside = text.size() <= View::inline_size ? 0 : ~std::uint64_t{};
      view->high ^= (view->high ^ offset << 32U) & outside;
      ++view;
      std::memcpy(heap + offset, bytes_of(text), padding);
      for (std::size_t at = padding; at < text.size(); at += stride)
        std::memcpy(heap + offset + at, &text[at], stride);
      offset += text.size() & outside;
    }
    heap_size_ = offset;
  }

  if (has_nulls) mark_null_texts(validity_, size_, texts);
  size_ = views_.size();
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
  words_.resize(size);
  return words_;
}

void Vector::gather(const Vector& other, tidemark::detail::Selection rows) {
  TIDEMARK_ASSERT(size_ == 0);
  if (!is_word(other.kind_) || !other.validity_.empty()) {
    for (std::size_t i = 0; i < rows.size; ++i) copy_from(other, rows[i]);
    return;
  }
  const std::span<std::int64_t> words = fill_words(other.kind_, rows.size);
  for (std::size_t i = 0; i < rows.size; ++i) words[i] = other.words_[rows[i]];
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
