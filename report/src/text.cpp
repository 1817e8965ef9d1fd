#include "tidemark/report/text.hpp"

#include <fmt/core.h>

#include <boost/nowide/utf/utf.hpp>

#include <algorithm>

namespace tidemark::report {
namespace {

namespace utf = boost::nowide::utf;

bool is_printable(utf::code_point character) {
  const bool control = character < 0x20 || (character >= 0x7F && character < 0xA0);
  const bool reorders_text =
      (character >= 0x2028 && character <= 0x202E) || (character >= 0x2066 && character <= 0x2069);
  return !control && !reorders_text && character != utf::illegal && character != utf::incomplete;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const char* end = text.data();
    const bool plain = is_printable(utf::utf_traits<char>::decode(end, text.data() + text.size()));
    const std::size_t size = plain ? end - text.data() : 1;
    result += plain ? text.substr(0, size) : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(size);
  }
  return result;
}

std::string aligned(std::vector<std::vector<std::string>> rows, std::size_t numbers_from,
                    std::size_t numbers_to) {
  std::vector<std::size_t> widths;
  for (auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string table;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const bool is_number = i >= numbers_from && i < numbers_to;
      table += is_number ? fmt::format("{:>{}}  ", row[i], widths[i])
                         : fmt::format("{:{}}", row[i], widths[i] + 2);
    }
    table.erase(table.find_last_not_of(' ') + 1);
    table += '\n';
  }
  return table;
}

}  // namespace tidemark::report
