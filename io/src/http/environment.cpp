#include "http/environment.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/descriptor.hpp"

namespace tidemark::io::detail {

std::string from_environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the library sets none.
  return value ? value : "";
}

std::string printed_by(const std::string& command, std::string_view what) {
  // Standard input may be the job's records.
  // NOLINTNEXTLINE(bugprone-command-processor): the option is a shell command, which the user wrote.
  std::FILE* pipe = popen(("exec </dev/null\n" + command).c_str(), "re");
  if (!pipe) throw Error(fmt::format("cannot run {}: {}", what, system_message(errno)));
  std::string text(std::size_t{64} << 10U, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), pipe));
  if (const int status = pclose(pipe); status != 0) {
    throw Error(fmt::format("{} failed with {} {}; run it by itself to see why", what,
                            WIFEXITED(status) ? "status" : "signal",
                            WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status)));
  }
  return text;
}

bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace tidemark::io::detail
