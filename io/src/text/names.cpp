#include "tidemark/io/detail/names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "text/text.hpp"

namespace tidemark {
namespace {

/// Edits that turn one name into the other, where swapping two neighbours is one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> current(b.size() + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    current[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, replaced});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) current[j] = std::min(current[j], older[j - 2] + 1);
    }
    older.swap(previous);
    previous.swap(current);
  }
  return previous.back();
}

std::size_t edits_allowed(std::string_view name) { return (name.size() + 1) / 3; }

/// What tells two names apart that would look the same in a message, or nothing.
std::string hidden_difference(std::string_view a, std::string_view b) {
  constexpr auto invisibles =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"\u00A0", "00A0"},
                                                                    {"\u00AD", "00AD"},
                                                                    {"\u200B", "200B"},
                                                                    {"\u200C", "200C"},
                                                                    {"\u200D", "200D"},
                                                                    {"\u200E", "200E"},
                                                                    {"\u200F", "200F"},
                                                                    {"\u2060", "2060"},
                                                                    {"\uFEFF", "FEFF"}});
  for (const auto& [character, number] : invisibles) {
    if ((a.find(character) == std::string_view::npos) != (b.find(character) == std::string_view::npos))
      return fmt::format(" The two differ by the invisible character U+{}", number);
  }
  if (io::detail::in_quotes(a) != io::detail::in_quotes(b)) return {};
  return fmt::format(" The two differ from byte {} on", std::ranges::mismatch(a, b).in1 - a.begin() + 1);
}

}  // namespace

std::optional<std::string> nearest_name(std::string_view name, std::span<const std::string> candidates) {
  const std::string wanted = io::detail::lower_case(name);
  const std::size_t allowed = edits_allowed(wanted);
  std::optional<std::string> nearest;
  std::size_t least = allowed + 2;
  for (const std::string& candidate : candidates) {
    if (candidate == name) continue;
    const std::string other = io::detail::lower_case(candidate);
    // A name that is only part of another, as `user` is of `userId`, ranks just behind any misspelling.
    const bool part = wanted.size() >= 3 && other.find(wanted) != std::string::npos;
    std::size_t distance =
        other.size() <= wanted.size() + allowed ? edit_distance(wanted, other) : allowed + 1;
    if (distance > allowed) distance = allowed + (part ? 1 : 2);
    if (distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

detail::Likeness io::detail::likeness_of(std::string_view name, std::span<const std::string> candidates) {
  using tidemark::detail::Likeness;
  const std::optional<std::string> nearest = nearest_name(name, candidates);
  if (!nearest) return Likeness::none;
  const bool is_near = edit_distance(lower_case(name), lower_case(*nearest)) <= edits_allowed(name);
  return is_near ? Likeness::misspelling : Likeness::part;
}

std::string suggest_name(std::string_view name, std::span<const std::string> candidates) {
  if (const auto nearest = nearest_name(name, candidates)) {
    return fmt::format("did you mean {}?{}", io::detail::in_quotes(*nearest),
                       hidden_difference(name, *nearest));
  }
  if (candidates.empty()) return "there are none to choose from";
  constexpr std::size_t most = 20;
  std::string list = "choose from ";
  for (std::size_t i = 0; i < std::min(most, candidates.size()); ++i) {
    list += (i > 0 ? ", " : "") + io::detail::in_quotes(candidates[i]);
  }
  return candidates.size() > most ? fmt::format("{} and {} more", list, candidates.size() - most) : list;
}

}  // namespace tidemark
