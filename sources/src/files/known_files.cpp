#include "files/known_files.hpp"

#include <fmt/core.h>

namespace tidemark::sources {

KnownFiles known_files(const Files& files) {
  KnownFiles known;
  for (const auto& file : files) known.emplace(file->name(), file->identity());
  return known;
}

void refuse_renamed(const KnownFiles& earlier, const KnownFiles& now) {
  std::map<std::string_view, std::string_view> new_names;  // By identity.
  for (const auto& [name, identity] : now) {
    if (!identity.empty() && !earlier.contains(name)) new_names.emplace(identity, name);
  }
  const auto refuse = [](std::string_view name, std::string_view old_name) {
    throw Error(fmt::format(
        "{} was {} in the last run, and would be read a second time; name it as before, or keep files that "
        "have been read out of the input",
        name, old_name));
  };
  for (const auto& [name, identity] : earlier) {
    if (now.contains(name)) continue;
    if (const auto renamed = new_names.find(identity); renamed != new_names.end())
      refuse(renamed->second, name);
    for (const char* const extension : {".gz", ".zst", ".bz2", ".xz", ".lz4"}) {
      if (now.contains(name + extension) && !earlier.contains(name + extension))
        refuse(name + extension, name);
    }
  }
}

}  // namespace tidemark::sources
