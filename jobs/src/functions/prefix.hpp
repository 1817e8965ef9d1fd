#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "functions/operand.hpp"

namespace tidemark::jobs {

/// A short text that others are held against, two words at a time. Whether a record passes a filter cannot be
/// guessed, so that takes no branch.
class Prefix {
 public:
  /// The text as a prefix, or nothing if it is too long.
  [[nodiscard]] static std::optional<Prefix> of(std::string_view text) {
    if (text.size() > sizeof(Words)) return std::nullopt;
    Prefix prefix;
    text.copy(reinterpret_cast<char*>(prefix.words_.data()), text.size());
    prefix.mask_ = tidemark::detail::mask_of_first(text.size());
    prefix.size_ = text.size();
    return prefix;
  }

  // The vector has a text or a cell in that row.
  [[nodiscard]] bool begins(const Vector& texts, std::size_t row) const {
    const auto [words, size] = texts.heads()[row];
    return (differences(words) | (size < size_ ? 1U : 0U)) == 0;
  }
  [[nodiscard]] bool is_all_of(const Vector& texts, std::size_t row) const {
    const auto [words, size] = texts.heads()[row];
    return (differences(words) | (size ^ size_)) == 0;
  }

 private:
  using Words = tidemark::detail::ShortBytes;

  [[nodiscard]] std::uint64_t differences(const Words& head) const {
    return ((head[0] ^ words_[0]) & mask_[0]) | ((head[1] ^ words_[1]) & mask_[1]);
  }

  Words words_{};
  Words mask_{};
  std::size_t size_ = 0;
};

}  // namespace tidemark::jobs
