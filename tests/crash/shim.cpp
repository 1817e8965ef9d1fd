// Loaded into the real program with LD_PRELOAD. It counts steps, causes the `Fault` that the environment
// names, and tells the `Disk` of the working directory what is synced.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <sstream>
#include <thread>
#include <utility>

#include "crash/disk.hpp"
#include "crash/fault.hpp"

namespace tidemark::testing {
namespace {

using Kind = Fault::Kind;

enum class Space : std::uint8_t { needed, not_needed };

/// Lets one step happen at a time.
class Saboteur {
 public:
  Saboteur() {
    const char* plan = std::getenv(Fault::variable);  // NOLINT(concurrency-mt-unsafe): nothing sets it
    int kind = 0;
    std::istringstream(plan ? plan : "") >> kind >> fault_.step >> fault_.delay_us;
    fault_.kind = static_cast<Kind>(kind);
  }

  /// `perform` makes the call, and `tear` a part of it.
  template <class Perform, class Tear>
  auto step(const char* name, Space space, const Perform& perform, const Tear& tear) -> decltype(perform()) {
    const std::scoped_lock lock(mutex_);
    if (++steps_ == fault_.step) strike(name, tear);
    if (!is_full_ || space == Space::not_needed) return perform();
    is_full_ = fault_.kind == Kind::full;
    errno = ENOSPC;
    return -1;
  }

  [[nodiscard]] const Disk& disk() const { return disk_; }

 private:
  template <class Tear>
  void strike(const char* name, const Tear& tear) {
    std::fputs((std::string(Fault::announcement) + name + '\n').c_str(), stderr);
    switch (fault_.kind) {
      case Kind::none: return;
      case Kind::kill_torn: tear(); [[fallthrough]];
      case Kind::kill: kill(getpid(), SIGKILL); return;
      case Kind::kill_later: return kill_after(std::chrono::microseconds{fault_.delay_us});
      case Kind::full: tear(); [[fallthrough]];
      case Kind::full_once: is_full_ = true;
    }
  }

  static void kill_after(std::chrono::microseconds delay) {
    std::thread([delay] {
      std::this_thread::sleep_for(delay);
      kill(getpid(), SIGKILL);
    }).detach();
  }

  Fault fault_;
  Disk disk_{"."};
  std::mutex mutex_;
  std::int64_t steps_ = 0;
  bool is_full_ = false;
};

/// Never destroyed, as threads may take steps while the program exits.
Saboteur& saboteur() {
  static auto* const only = new Saboteur;
  return *only;
}

/// The shim's own calls are no steps.
thread_local bool is_inside = false;

template <class Perform, class Tear = void (*)()>
auto step(const char* name, Space space, const Perform& perform, const Tear& tear = +[] {}) {
  if (std::exchange(is_inside, true)) return perform();
  const auto result = saboteur().step(name, space, perform, tear);
  is_inside = false;
  return result;
}

template <class Function>
Function* real(Function& /*type*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

template <class Function, class... Arguments>
auto pass(Function& function, const char* name, Space space, Arguments... arguments) {
  return step(name, space, [&] { return real(function, name)(arguments...); });
}

bool is_file(int descriptor) {
  struct stat status{};
  return descriptor > STDERR_FILENO && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

template <class Function, class... Rest>
ssize_t pass_write(Function& function, const char* name, int descriptor, const void* bytes, size_t size,
                   Rest... rest) {
  const auto write_first = [&](size_t count) {
    return real(function, name)(descriptor, bytes, count, rest...);
  };
  if (!is_file(descriptor)) return write_first(size);
  return step(name, Space::needed, [&] { return write_first(size); }, [&] { write_first(size / 2); });
}

template <class Function>
int pass_open(Function& function, const char* name, const char* path, int flags, va_list rest) {
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  return creates ? pass(function, name, Space::needed, path, flags, va_arg(rest, mode_t))
                 : real(function, name)(path, flags);
}

/// The notes stand in for the real call, which would only be slow.
int note_sync(const char* name, int descriptor) {
  return step(name, Space::needed, [descriptor] {
    saboteur().disk().sync("/proc/self/fd/" + std::to_string(descriptor));
    return 0;
  });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved
extern "C" {

const char* __asan_default_options() { return "verify_asan_link_order=0"; }

ssize_t write(int to, const void* bytes, size_t size) {
  return pass_write(::write, "write", to, bytes, size);
}
ssize_t pwrite(int to, const void* bytes, size_t size, off_t at) {
  return pass_write(::pwrite, "pwrite", to, bytes, size, at);
}
ssize_t sendfile(int to, int from, off_t* at, size_t most) noexcept {
  const auto copy = [&](size_t count) { return real(::sendfile, "sendfile")(to, from, at, count); };
  return step("sendfile", Space::needed, [&] { return copy(most); }, [&] { copy(100); });
}
int fsync(int descriptor) { return note_sync("fsync", descriptor); }
int fdatasync(int descriptor) { return note_sync("fdatasync", descriptor); }
int ftruncate(int file, off_t size) noexcept {
  return pass(::ftruncate, "ftruncate", Space::not_needed, file, size);
}
int mkdir(const char* path, mode_t mode) noexcept {
  return pass(::mkdir, "mkdir", Space::needed, path, mode);
}
int rename(const char* from, const char* to) noexcept {
  return pass(::rename, "rename", Space::needed, from, to);
}
int unlink(const char* path) noexcept { return pass(::unlink, "unlink", Space::not_needed, path); }
int unlinkat(int in, const char* path, int flags) noexcept {
  return pass(::unlinkat, "unlinkat", Space::not_needed, in, path, flags);
}
int remove(const char* path) noexcept { return pass(::remove, "remove", Space::not_needed, path); }
ssize_t send(int to, const void* bytes, size_t size, int flags) {
  return pass(::send, "send", Space::not_needed, to, bytes, size, flags);
}
ssize_t sendmsg(int to, const msghdr* message, int flags) {
  return pass(::sendmsg, "sendmsg", Space::not_needed, to, message, flags);
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int descriptor = pass_open(::open, "open", path, flags, rest);
  va_end(rest);
  return descriptor;
}

// Libraries that are built for large files call these, which are the same where `off_t` has 64 bits.
[[gnu::alias("open")]] int open64(const char*, int, ...);
[[gnu::alias("pwrite")]] ssize_t pwrite64(int, const void*, size_t, off64_t);
[[gnu::alias("ftruncate")]] int ftruncate64(int, off64_t) noexcept;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace tidemark::testing
