#include "tidemark/io/detail/held_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <utility>

#include "tidemark/io/detail/local_files.hpp"

namespace tidemark::io::detail {
namespace {

/// Null if the share of descriptors is used up.
std::shared_ptr<void> ask_leave_to_stay_open() {
  static std::atomic<rlim_t> given = 0;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (++given <= limit.rlim_cur / 2) return {&given, [](std::atomic<rlim_t>* count) { --*count; }};
  --given;
  return nullptr;
}

}  // namespace

HeldFile::HeldFile(Descriptor file, std::string path)
    : file_(std::make_shared<Descriptor>(std::move(file))), path_(std::move(path)) {
  const std::optional<FileState> opened = state_of(*file_);
  if (!opened) fail_to("open", path_);
  id_ = opened->id;
}

std::optional<HeldFile> HeldFile::open(const std::string& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file.is_open() && errno != ENOENT && errno != ENOTDIR) fail_to("open", path);
  if (!state_of(file).value_or(FileState{}).is_regular) return std::nullopt;
  return HeldFile(std::move(file), path);
}

std::optional<FileState> HeldFile::state() const {
  const std::optional<FileState> found = file_ ? state_of(*file_) : state_of(path_);
  return found && found->id == id_ ? found : std::nullopt;
}

std::optional<std::string_view> HeldFile::read(std::uint64_t offset, std::span<char> buffer) {
  if (!reopen()) return std::nullopt;
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count = uninterrupted([&] {
      return pread(file_->get(), &buffer[filled], buffer.size() - filled,
                   static_cast<off_t>(offset + filled));
    });
    if (count < 0) fail_to("read", path_);
    if (count == 0) break;
    filled += count;
  }
  return std::string_view(buffer.data(), filled);
}

std::optional<bool> HeldFile::has_writer() {
  // A read lease is refused while there is a writer. One that comes meanwhile would raise SIGIO, which kills,
  // so a signal is named that is ignored by default.
  if (!reopen() || fcntl(file_->get(), F_SETSIG, SIGURG) != 0) return std::nullopt;
  if (fcntl(file_->get(), F_SETLEASE, F_RDLCK) != 0)
    return errno == EAGAIN ? std::optional{true} : std::nullopt;
  fcntl(file_->get(), F_SETLEASE, F_UNLCK);
  return false;
}

void HeldFile::rest() {
  if (!file_ || leave_to_stay_open_ || path_ == "-") return;
  leave_to_stay_open_ = ask_leave_to_stay_open();
  if (!leave_to_stay_open_) close();
}

void HeldFile::close() {
  file_.reset();
  leave_to_stay_open_.reset();
}

bool HeldFile::reopen() {
  if (file_) return true;
  const std::optional<HeldFile> again = open(path_);
  if (again && again->id_ == id_) file_ = again->file_;
  return file_ != nullptr;
}

}  // namespace tidemark::io::detail
