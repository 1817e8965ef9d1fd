#include "errors/refuse.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tidemark::jobs {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

}  // namespace

std::string listed(const std::vector<std::string>& items) {
  return fmt::format("{}", fmt::join(items, ", "));
}

void refuse_at(std::string_view text, std::size_t offset, std::string_view problem) {
  constexpr std::size_t longest_shown = 200;
  const auto column = 1 + std::ranges::count_if(text.substr(0, offset), starts_character);
  if (text.size() > longest_shown) refuse("column {}: {}", column, problem);
  refuse("`{}`, column {}: {}", text, column, problem);
}

}  // namespace tidemark::jobs
