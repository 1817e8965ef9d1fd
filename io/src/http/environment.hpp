#pragma once

#include <string>
#include <string_view>

// Where credentials come from.

namespace tidemark::io::detail {

/// Empty if it is not set.
[[nodiscard]] std::string from_environment(const char* name);

/// What a shell command of the user's prints. `what` names it in the `Error` if it fails.
[[nodiscard]] std::string printed_by(const std::string& command, std::string_view what);

/// Anything else could end the header that carries it.
[[nodiscard]] bool is_token(std::string_view text);

}  // namespace tidemark::io::detail
