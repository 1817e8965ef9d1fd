#include "tidemark/io/detail/folder_names.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/predicate.hpp>

#include <charconv>
#include <locale>

#include "tidemark/io/detail/conversions.hpp"

namespace tidemark::io::detail {
namespace {

constexpr std::string_view null_folder = "__HIVE_DEFAULT_PARTITION__";
constexpr std::size_t longest_folder = 255;

/// Letters beyond ASCII stay as they are, since Spark would take each escaped byte for a character.
std::string folder_escaped(std::string_view text) {
  const bool keeps_high_bytes = is_utf8(text);
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain =
        byte < 0x80 ? std::isalnum(byte) != 0 || c == '-' || c == '_' || c == '.' : keeps_high_bytes;
    is_plain ? escaped.push_back(c) : void(escaped += fmt::format("%{:02X}", byte));
  }
  return escaped;
}

std::string folder_unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    const bool is_escape = text[at] == '%' && digits.size() == 2 &&
                           std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    plain += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return plain;
}

}  // namespace

std::string folder_name(std::string_view name, const Value& value) {
  std::string text = folder_escaped(to_string(value));
  if (text == null_folder) text.replace(0, 1, "%5F");
  // DuckDB takes this word for null too, unless it is escaped.
  if (boost::algorithm::iequals(text, "null", std::locale::classic()))
    text.replace(0, 1, text.front() == 'N' ? "%4E" : "%6E");
  std::string folder = fmt::format("{}={}", folder_escaped(name), text.empty() ? null_folder : text);
  if (folder.size() > longest_folder)
    refuse_value(value, name, "short enough for a folder's name",
                 "partition by a part of it, or by its hash");
  return folder;
}

std::optional<Member> field_of_folder(std::string_view folder) {
  const std::size_t equals = folder.find('=');
  if (equals == 0 || equals == std::string_view::npos) return std::nullopt;
  const std::string_view text = folder.substr(equals + 1);
  return Member{folder_unescaped(folder.substr(0, equals)),
                text == null_folder ? Value{} : Value::cell(folder_unescaped(text))};
}

}  // namespace tidemark::io::detail
