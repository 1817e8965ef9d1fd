#include "tidemark/io/detail/file_state.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <chrono>
#include <cstdlib>

namespace tidemark::io::detail {
namespace {

constexpr std::int64_t second_ns = 1'000'000'000;

std::int64_t nanoseconds(const statx_timestamp& time) { return time.tv_sec * second_ns + time.tv_nsec; }

std::optional<FileState> state_at(int directory, const char* path, int flags) {
  struct statx status{};
  if (statx(directory, path, flags, STATX_BASIC_STATS | STATX_BTIME, &status) != 0) return std::nullopt;
  const std::int64_t born = (status.stx_mask & STATX_BTIME) != 0 ? nanoseconds(status.stx_btime) : 0;
  return FileState{
      .id = {born == 0 ? makedev(status.stx_dev_major, status.stx_dev_minor) : 0, status.stx_ino, born},
      .size = status.stx_size,
      .modified_ns = nanoseconds(status.stx_mtime),
      .changed_ns = nanoseconds(status.stx_ctime),
      .is_regular = S_ISREG(status.stx_mode),
      .deleted = status.stx_nlink == 0};
}

}  // namespace

std::optional<FileState> state_of(const std::string& path) { return state_at(AT_FDCWD, path.c_str(), 0); }
std::optional<FileState> state_of(const Descriptor& file) { return state_at(file.get(), "", AT_EMPTY_PATH); }

std::int64_t file_clock_ns() {
  return std::chrono::nanoseconds{std::chrono::system_clock::now().time_since_epoch()}.count();
}

bool is_unsettled(const FileState& state, std::int64_t now_ns) {
  // Times move with the kernel's tick, or on some file systems by one or two seconds.
  const std::int64_t tick = state.changed_ns % second_ns == 0 ? 2 * second_ns : second_ns / 50;
  return std::abs(now_ns - state.changed_ns) <= tick;
}

}  // namespace tidemark::io::detail
