#include "error_relay.hpp"

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <string>
#include <utility>

#include "tidemark/driver/log.hpp"
#include "tidemark/error.hpp"

namespace tidemark::flink {
namespace {

void relay_line(std::string_view line) {
  constexpr std::string_view label = "tidemark: ";
  if (line.starts_with(label)) line.remove_prefix(label.size());
  if (line.starts_with("running as ")) return driver::say(line);
  // Only the text of a subtask's notice comes through Flink. These two are all that are no warnings.
  const bool is_info = line.starts_with("reading ") || line.ends_with(" answers again");
  driver::relay_notice(is_info ? Notice::info(line) : Notice(line));
}

}  // namespace

ErrorRelay::ErrorRelay() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw Error("cannot make a pipe: " + io::detail::system_message(errno));
  read_end_ = io::detail::Descriptor(ends[0]);
  write_end_ = io::detail::Descriptor(ends[1]);
  thread_ = std::jthread([this](const std::stop_token& stop) { relay(stop); });
}

// The relay cannot wait for the end of the pipe, which the child's own children may keep open.
void ErrorRelay::relay(const std::stop_token& stop) const {
  constexpr int patience_ms = 100;
  std::string line;
  std::array<char, 4096> buffer{};
  pollfd readable{.fd = read_end_.get(), .events = POLLIN};
  for (bool is_done = false; !is_done;) {
    const bool is_ending = stop.stop_requested();
    const bool has_bytes = poll(&readable, 1, is_ending ? 0 : patience_ms) > 0;
    const ssize_t count = has_bytes ? read(read_end_.get(), buffer.data(), buffer.size()) : 0;
    for (const char byte : std::string_view(buffer.data(), count > 0 ? count : 0))
      byte == '\n' ? relay_line(std::exchange(line, {})) : line.push_back(byte);
    is_done = is_ending && count <= 0;
  }
  if (!line.empty()) relay_line(line);
}

}  // namespace tidemark::flink
