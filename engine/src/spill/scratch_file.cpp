#include "spill/scratch_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "tidemark/detail/assert.hpp"
#include "tidemark/error.hpp"

namespace tidemark::detail {
namespace {

/// Opens a file without a name. Returns -1, and sets `errno`, if it cannot.
int open_unnamed(const std::string& directory) {
#ifdef O_TMPFILE
  const int unnamed = open(directory.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
  if (unnamed >= 0) return unnamed;
#endif
  // Some file systems have no unnamed files, so the file is made with a name that is then removed.
  std::string path = directory + "/tidemark-scratch-XXXXXX";
  const int named = mkostemp(path.data(), O_CLOEXEC);
  if (named >= 0) unlink(path.c_str());
  return named;
}

/// Gives a range back to the file system. Where that cannot be done, the space stays with the file, and is
/// used again.
void punch_hole([[maybe_unused]] int descriptor, [[maybe_unused]] std::size_t offset,
                [[maybe_unused]] std::size_t size) {
#ifdef FALLOC_FL_PUNCH_HOLE
  [[maybe_unused]] const int ignored = fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                                 static_cast<off_t>(offset), static_cast<off_t>(size));
#endif
}

}  // namespace

ScratchFile::~ScratchFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void ScratchFile::create() {
  std::error_code error;
  const std::string directory =
      space_.directory.empty() ? std::filesystem::temp_directory_path(error).string() : space_.directory;
  if (error) fail(error.value());
  descriptor_ = open_unnamed(directory);
  if (descriptor_ < 0) fail(errno);
}

void ScratchFile::fail(int code) const {
  const bool is_temporary = space_.directory.empty();
  const bool is_full = code == ENOSPC || code == EDQUOT;
  throw Error(fmt::format("cannot spill state to {}: {}; {}{}, or raise the memory limit",
                          is_temporary ? "the temporary directory" : space_.directory,
                          is_full ? "the disk is full" : std::generic_category().message(code),
                          is_full ? "free some space, " : "",
                          is_temporary ? "set TMPDIR to another" : "move the state directory"));
}

ScratchFile::Block ScratchFile::allocate() {
  std::vector<Block>& unused = spare_.empty() ? holes_ : spare_;
  if (unused.empty()) return blocks_++;
  const Block block = unused.back();
  unused.pop_back();
  return block;
}

void ScratchFile::shrink() {
  constexpr std::size_t step = 32;
  const std::size_t used = blocks_ - holes_.size() - spare_.size();
  if (spare_.size() < step + used / 4) return;

  const std::size_t kept = used == 0 ? 0 : spare_.size() - step;
  std::sort(spare_.begin() + static_cast<std::ptrdiff_t>(kept), spare_.end());
  for (std::size_t first = kept, i = kept; i < spare_.size(); ++i) {
    holes_.push_back(spare_[i]);
    if (i + 1 < spare_.size() && spare_[i + 1] == spare_[i] + 1) continue;
    punch_hole(descriptor_, spare_[first] * block_size(), (i + 1 - first) * block_size());
    first = i + 1;
  }
  spare_.resize(kept);
}

void ScratchFile::write(Block block, std::size_t offset, std::string_view bytes) {
  if (descriptor_ < 0) create();
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(descriptor_, bytes.data() + done, bytes.size() - done,
                                 static_cast<off_t>(block * block_size() + offset + done));
    if (count > 0) done += static_cast<std::size_t>(count);
    if (count == 0) fail(ENOSPC);
    if (count < 0 && errno != EINTR) fail(errno);
  }
}

void ScratchFile::read(Block block, std::size_t offset, char* out, std::size_t size) const {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count =
        pread(descriptor_, out + done, size - done, static_cast<off_t>(block * block_size() + offset + done));
    if (count > 0) done += static_cast<std::size_t>(count);
    if (count == 0) fail(EIO);
    if (count < 0 && errno != EINTR) fail(errno);
  }
}

Tape& Tape::operator=(Tape&& other) noexcept {
  clear();
  file_ = other.file_;
  blocks_ = std::exchange(other.blocks_, {});
  size_ = std::exchange(other.size_, 0);
  return *this;
}

void Tape::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t within = size_ % file_->block_size();
    if (within == 0) blocks_.push_back(file_->allocate());
    const std::string_view part = bytes.substr(0, file_->block_size() - within);
    file_->write(blocks_.back(), within, part);
    size_ += part.size();
    bytes.remove_prefix(part.size());
  }
}

void Tape::read(std::size_t offset, char* out, std::size_t size) const {
  TIDEMARK_ASSERT(offset + size <= size_);
  for (std::size_t done = 0; done < size;) {
    const std::size_t within = (offset + done) % file_->block_size();
    const std::size_t part = std::min(size - done, file_->block_size() - within);
    file_->read(blocks_[(offset + done) / file_->block_size()], within, out + done, part);
    done += part;
  }
}

void Tape::clear() {
  for (const ScratchFile::Block block : blocks_) file_->release(block);
  blocks_.clear();
  size_ = 0;
}

std::string_view TapeReader::read(const Tape& tape, std::size_t offset, std::size_t size) {
  constexpr std::size_t least_ahead = 256;
  if (offset < offset_ || offset + size > offset_ + size_) {
    const bool goes_forward = offset >= offset_ && offset < offset_ + 2 * size_;
    const std::size_t ahead = std::min(std::max(goes_forward ? 2 * size_ : 0, least_ahead), most_ahead_);
    offset_ = offset;
    size_ = std::max(size, std::min(ahead, tape.size() - offset));
    if (buffer_.size() < size_) buffer_.resize(size_);
    tape.read(offset_, buffer_.data(), size_);
  }
  return {buffer_.data() + (offset - offset_), size};
}

}  // namespace tidemark::detail
