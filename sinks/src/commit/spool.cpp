#include "commit/spool.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <boost/endian/arithmetic.hpp>

#include <random>
#include <utility>

#include "tidemark/detail/spool_names.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/fingerprint.hpp"

namespace tidemark::sinks {

using io::detail::checksum;
using io::detail::fail_to_write;
using io::detail::sync_directory;
using io::detail::system_message;
using io::detail::uninterrupted;
using io::detail::write_all;

namespace {

/// Comes before each piece of a file. Later releases must still read it.
struct PieceHeader {
  boost::endian::little_uint64_t size;
  boost::endian::little_uint32_t crc;
};
static_assert(sizeof(PieceHeader) == 12);

constexpr mode_t owner_only = 0600;

std::string new_spool_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace

SpoolReader::SpoolReader(const Descriptor& file, std::string name, std::uint64_t in_file,
                         std::string_view in_memory)
    : file_(&file), name_(std::move(name)), in_file_(in_file), in_memory_(in_memory) {}

std::string_view SpoolReader::next() {
  if (in_file_ == 0) return std::exchange(in_memory_, {});
  if (!file_->is_open()) refuse("is gone");
  PieceHeader header{};
  read(reinterpret_cast<char*>(&header), sizeof header);
  if (header.size == 0 || header.size > in_file_) refuse("is damaged");
  piece_.resize(header.size);
  read(piece_.data(), piece_.size());
  if (checksum(piece_) != header.crc) refuse("is damaged");
  in_file_ -= piece_.size();
  return piece_;
}

void SpoolReader::read(char* bytes, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = uninterrupted(
        [&] { return pread(file_->get(), bytes + done, size - done, static_cast<off_t>(offset_ + done)); });
    if (count < 0)
      throw Error(fmt::format("cannot read {}: {}; check the disk", name_, system_message(errno)));
    if (count == 0) refuse("is cut short");
    done += static_cast<std::size_t>(count);
  }
  offset_ += size;
}

void SpoolReader::refuse(std::string_view how) const {
  throw Error(fmt::format(
      "{}, which holds output that is still to be committed, {}; restore it from a copy, or reset "
      "the step to give that output up",
      name_, how));
}

// The file is made at once, so that a TMPDIR that is of no use shows before any input is read.
Spool::Spool() : name_("a temporary file in TMPDIR") {
  std::error_code error;
  const fs::path path = fs::temp_directory_path(error) / ("tidemark-" + new_spool_id());
  if (error) fail_to_write(name_, error.value());
  file_.emplace(path, O_CREAT | O_EXCL, name_, owner_only);
  unlink(path.c_str());
}

Spool::Spool(const std::string& state_directory) : directory_(state_directory) {}

Spool::~Spool() {
  if (!unkept_.empty()) unlink(unkept_.c_str());
}

void Spool::append(std::string_view bytes) {
  const bool can_spill = file_ || !directory_.empty();
  if (can_spill && buffer_.size() + bytes.size() > most_in_memory) {
    spill(buffer_);
    buffer_.clear();
    if (bytes.size() > most_in_memory) return spill(bytes);
  }
  buffer_.append(bytes);
}

SpoolReader Spool::read() const {
  return file_ ? SpoolReader(file_->descriptor(), name_, in_file_, buffer_) : SpoolReader(buffer_);
}

std::optional<fs::path> Spool::keep(std::uint64_t checkpoint) {
  if (!file_ || unkept_.empty()) return std::nullopt;
  DiskFile& file = *file_;
  spill(std::exchange(buffer_, {}));
  file.sync();
  fs::path kept = directory_ / (tidemark::detail::spool_prefix_of(checkpoint) + id_);
  if (rename(unkept_.c_str(), kept.c_str()) != 0) fail_to_write(name_);
  unkept_ = kept;
  sync_directory(directory_, name_);
  unkept_.clear();
  name_ = kept;
  return kept;
}

void Spool::spill(std::string_view piece) {
  if (piece.empty()) return;
  if (!file_) {
    id_ = new_spool_id();
    name_ = "the output that waits for a checkpoint in " + directory_.native();
    const fs::path path = directory_ / fmt::format("{}new-{}", tidemark::detail::spool_prefix, id_);
    file_.emplace(path, O_CREAT | O_EXCL, name_, owner_only);
    unkept_ = path;
  }
  const PieceHeader header{piece.size(), checksum(piece)};
  write_all(file_->descriptor(), {reinterpret_cast<const char*>(&header), sizeof header}, name_);
  // A temporary file is never synced, so the disk need not be started on it.
  directory_.empty() ? write_all(file_->descriptor(), piece, name_) : file_->write(piece);
  in_file_ += piece.size();
}

}  // namespace tidemark::sinks
