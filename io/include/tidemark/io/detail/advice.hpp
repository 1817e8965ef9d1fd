#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

// A message that names an option writes it as the program's flag. Users of the library get its name in C++.

namespace tidemark::io::detail {

/// For the program, whose users know no other names. It holds for the rest of the process.
void speak_of_flags();

/// The text, with each `--flag` as this process's users know it.
[[nodiscard]] std::string in_users_terms(std::string_view text);

/// As `fmt::format`. Only the pattern is reworded, so what users wrote stays as it is.
template <class... Arguments>
[[nodiscard]] std::string advice(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  const fmt::string_view text = pattern;
  return fmt::format(fmt::runtime(in_users_terms({text.data(), text.size()})),
                     std::forward<Arguments>(arguments)...);
}

}  // namespace tidemark::io::detail
