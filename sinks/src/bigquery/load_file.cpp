#include "bigquery/load_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <random>

namespace tidemark::sinks {

namespace fs = std::filesystem;
using io::detail::directory_of;
using io::detail::files_starting;
using io::detail::sync_directory;

namespace {

std::string random_id() {
  std::random_device random;
  return fmt::format("tidemark_{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

}  // namespace

LoadFile::LoadFile(const std::string& prefix, bool durable)
    : id_(random_id()), path_(prefix + id_), file_(path_, O_CREAT | O_EXCL, path_, 0600) {
  if (!durable) remove();
}

Descriptor LoadFile::reopen(const std::string& prefix, const std::string& id) {
  return Descriptor(open((prefix + id).c_str(), O_RDONLY | O_CLOEXEC));
}

void LoadFile::remove_all(const std::string& prefix) {
  for (const fs::path& file : files_starting(directory_of(prefix), fs::path(prefix).filename().native()))
    unlink(file.c_str());
}

void LoadFile::write(std::string_view bytes) {
  constexpr std::size_t buffer_size = std::size_t{256} << 10U;
  unwritten_ += bytes;
  size_ += bytes.size();
  if (unwritten_.size() >= buffer_size) flush();
}

void LoadFile::sync() {
  flush();
  file_.sync();
  sync_directory(directory_of(path_), path_);
}

void LoadFile::remove() const { unlink(path_.c_str()); }

const Descriptor& LoadFile::file() {
  flush();
  return file_.descriptor();
}

void LoadFile::flush() {
  file_.write(unwritten_);
  unwritten_.clear();
}

}  // namespace tidemark::sinks
