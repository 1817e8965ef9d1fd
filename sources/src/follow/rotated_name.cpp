#include "follow/rotated_name.hpp"

#include <algorithm>
#include <utility>

#include "tidemark/io/detail/compression.hpp"

namespace tidemark::sources::follow {

using io::detail::compression_named;

namespace {

constexpr std::string_view separators = ".-_";
constexpr std::size_t most_counter_digits = 3;
constexpr std::size_t least_date_digits = 8;
constexpr std::size_t most_number_digits = 18;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// `stamp` is a separator and then numbers, as in `.1` or `-2025-01-31T12:00`.
std::optional<RotatedName> with_stamp(std::string_view before, std::string_view stamp,
                                      std::string_view after) {
  if (stamp.size() < 2 || separators.find(stamp[0]) == std::string_view::npos || !is_digit(stamp[1]) ||
      stamp.find_first_not_of("0123456789.-_:TZ") != std::string_view::npos)
    return std::nullopt;
  RotatedName name{.root = std::string(before).append(after),
                   .shape = std::string(before),
                   .is_before_extension = !after.empty()};
  std::size_t digits = 0;
  for (std::size_t run = 0; const char letter : stamp) {
    run = is_digit(letter) ? run + 1 : 0;
    if (run > most_number_digits) return std::nullopt;
    if (run <= 1) name.shape += run == 0 ? letter : '#';
    if (run == 0) continue;
    if (run == 1) name.numbers.push_back(0);
    name.numbers.back() = name.numbers.back() * 10 + (letter - '0');
    ++digits;
  }
  name.shape += after;
  const bool is_date = digits >= least_date_digits;
  name.stamp = is_date ? RotatedName::Stamp::date : RotatedName::Stamp::counter;
  name.is_certain =
      after.empty() &&
      (is_date || (stamp[0] == '.' && digits + 1 == stamp.size() && digits <= most_counter_digits));
  return name;
}

}  // namespace

std::vector<RotatedName> rotated_names(const std::string& path) {
  const std::string plain_path = without_compression(path);
  const std::string_view text = plain_path;
  const std::size_t start = directory_of(plain_path).size();
  const std::size_t extension = text.rfind('.');
  std::vector<RotatedName> names;
  for (std::size_t at = text.find_first_of(separators, start + 1); at != std::string_view::npos;
       at = text.find_first_of(separators, at + 1)) {
    std::optional<RotatedName> name = with_stamp(text.substr(0, at), text.substr(at), "");
    if (!name && extension != std::string_view::npos && extension > at)
      name = with_stamp(text.substr(0, at), text.substr(at, extension - at), text.substr(extension));
    if (name) names.push_back(std::move(*name));
  }
  if (plain_path != path) names.push_back({.root = plain_path, .shape = plain_path, .is_certain = true});
  return names;
}

std::vector<std::string> rotated_prefixes(const std::string& file_name) {
  const std::size_t extension = file_name.rfind('.');
  const std::string stem = file_name.substr(0, extension == 0 ? std::string::npos : extension);
  std::vector<std::string> prefixes;
  for (const char separator : separators) prefixes.push_back(stem + separator);
  return prefixes;
}

Recency recency_of(const RotatedName& name, std::int64_t modified_ns) {
  if (name.stamp == RotatedName::Stamp::none) return {2};
  if (name.stamp == RotatedName::Stamp::date) {
    Recency recency{1};
    for (const std::int64_t number : name.numbers) recency.push_back(number);
    return recency;
  }
  // At the end of a name the highest counter is the oldest. Before the extension, tools count either way.
  return {0, name.is_before_extension ? modified_ns : 0, -name.numbers.front()};
}

std::string without_compression(const std::string& path) {
  return compression_named(path) ? path.substr(0, path.rfind('.')) : path;
}

std::string directory_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }
std::string file_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace tidemark::sources::follow
