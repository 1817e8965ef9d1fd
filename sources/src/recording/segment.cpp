#include "recording/segment.hpp"

#define XXH_INLINE_ALL
#include <fcntl.h>
#include <fmt/core.h>
#include <xxhash.h>
#include <zstd.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <filesystem>
#include <iterator>
#include <new>
#include <utility>

#include "tidemark/detail/sync_directory.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/advice.hpp"

namespace tidemark::sources::recording {

using io::detail::in_users_terms;
using io::detail::system_message;
using io::detail::uninterrupted;

namespace {

constexpr std::string_view magic = "\x89TMREC\r\n";
constexpr std::size_t preface_size = magic.size() + sizeof format_version;
constexpr std::size_t head_size = 2 * sizeof(std::uint32_t);
constexpr std::size_t checksum_size = sizeof(std::uint64_t);
constexpr int compression_level = 1;
constexpr std::chrono::seconds sync_interval{1};

template <std::unsigned_integral Number>
std::string little_endian(Number number) {
  std::string bytes;
  for (std::size_t i = 0; i < sizeof number; ++i) bytes += static_cast<char>(number >> (8 * i));
  return bytes;
}

std::uint32_t leading_number(std::string_view bytes) {
  std::uint32_t number = 0;
  for (std::size_t i = 0; i < sizeof number; ++i)
    number |= std::uint32_t{static_cast<std::uint8_t>(bytes[i])} << (8 * i);
  return number;
}

std::uint64_t checksum_of(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

/// The size has a check of its own, or a damaged one could pass for a file that was cut short.
std::string head_of(std::uint32_t size, std::uint64_t seed) {
  const std::string bytes = little_endian(size);
  return bytes + little_endian(static_cast<std::uint32_t>(checksum_of(bytes, seed)));
}

std::string segment_name(std::uint64_t number) { return fmt::format("{:08}.tmrec", number); }

}  // namespace

std::string segment_path(const std::string& directory, std::uint64_t number) {
  return std::filesystem::path(directory) / segment_name(number);
}

std::optional<std::uint64_t> segment_number(const std::string& path) {
  const std::string name = std::filesystem::path(path).filename();
  std::uint64_t number = 0;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return number > 0 && name == segment_name(number) ? std::optional{number} : std::nullopt;
}

void refuse_damaged(const std::string& segment, std::string_view fault) {
  throw Error(fmt::format("{} is damaged: {}; restore it, or replay the other segments one at a time",
                          segment, fault));
}

SegmentWriter::SegmentWriter(std::string path)
    : path_(std::move(path)), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!compressor_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, compression_level);
  file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  check(file_.is_open());
  const std::string preface = std::string(magic) + little_endian(format_version);
  checksum_ = checksum_of(preface, 0);
  append(preface);
  syncer_ = std::jthread([this](const std::stop_token& stop) { sync_now_and_then(stop); });
}

void SegmentWriter::write_block(std::string_view plain, bool last) {
  block_.resize(head_size);
  ZSTD_inBuffer from{plain.data(), plain.size(), 0};
  for (std::size_t unflushed = ZSTD_compressBound(plain.size()); unflushed > 0;) {
    const std::size_t used = block_.size();
    block_.resize(used + unflushed);
    ZSTD_outBuffer to{block_.data(), block_.size(), used};
    unflushed = ZSTD_compressStream2(compressor_.get(), &to, &from, last ? ZSTD_e_end : ZSTD_e_flush);
    if (ZSTD_isError(unflushed) != 0)
      throw Error(fmt::format("zstd failed: {}", ZSTD_getErrorName(unflushed)));
    block_.resize(to.pos);
  }
  const std::string_view stored = std::string_view(block_).substr(head_size);
  const std::string head = head_of(static_cast<std::uint32_t>(stored.size()), checksum_);
  checksum_ = checksum_of(stored, checksum_);
  std::ranges::copy(head, block_.begin());
  block_ += little_endian(checksum_);
  append(block_);
}

void SegmentWriter::sync() {
  check(fdatasync(file_.get()) == 0);
  errno = tidemark::detail::sync_directory(std::filesystem::path(path_).parent_path()).value();
  check(errno == 0);
}

void SegmentWriter::append(std::string_view bytes) {
  check(true);
  size_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t count = uninterrupted([&] { return write(file_.get(), bytes.data(), bytes.size()); });
    check(count >= 0);
    bytes.remove_prefix(count);
  }
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(unsynced_, true)) written_.notify_one();
}

void SegmentWriter::sync_now_and_then(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (written_.wait(lock, stop, [this] { return unsynced_; })) {
    unsynced_ = false;
    lock.unlock();
    const int code = fdatasync(file_.get()) == 0 ? 0 : errno;
    lock.lock();
    if (error_ == 0) error_ = code;
    written_.wait_for(lock, stop, sync_interval, [] { return false; });
  }
}

/// Throws if this system call failed, or any before it.
void SegmentWriter::check(bool succeeded) {
  const int code = succeeded ? 0 : errno;
  const std::scoped_lock lock(mutex_);
  if (error_ == 0) error_ = code;
  if (error_ == 0) return;
  throw Error(
      fmt::format("cannot write {}: {}{}", path_, system_message(error_),
                  error_ == ENOSPC ? in_users_terms("; make room, or keep less with --record-keep") : ""));
}

SegmentReader::SegmentReader(std::string path)
    : path_(std::move(path)), decompressor_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!decompressor_) throw std::bad_alloc();
  file_.open(path_, std::ios::binary);
  if (!file_) throw Error(fmt::format("cannot open {}: {}", path_, system_message(errno)));
}

bool SegmentReader::read_block(std::string& plain) {
  if ((offset_ == 0 && !read_preface()) || !read_exactly(head_size)) return false;
  const std::uint32_t size = leading_number(bytes_);
  if (!verify(bytes_ == head_of(size, checksum_), "a block's size fails its check")) return false;
  if (!read_exactly(size + checksum_size)) return false;
  const std::string_view stored = std::string_view(bytes_).substr(0, size);
  checksum_ = checksum_of(stored, checksum_);
  if (!verify(bytes_.ends_with(little_endian(checksum_)), "a block fails its checksum")) return false;
  decompress(stored, plain);
  offset_ += head_size + bytes_.size();
  return true;
}

bool SegmentReader::read_preface() {
  if (!read_exactly(preface_size)) return false;
  const std::uint32_t version = leading_number(std::string_view(bytes_).substr(magic.size()));
  if (!verify(bytes_.starts_with(magic) && version > 0, "it does not start as a segment does")) return false;
  if (version > format_version) {
    throw Error(
        fmt::format("{} has version {} of the recording format, and this release reads up to version {}; use "
                    "a newer Tidemark",
                    path_, version, format_version));
  }
  checksum_ = checksum_of(bytes_, 0);
  offset_ = preface_size;
  return true;
}

bool SegmentReader::read_exactly(std::size_t count) {
  bytes_.resize(count);
  file_.read(bytes_.data(), static_cast<std::streamsize>(count));
  if (file_.bad()) throw Error(fmt::format("cannot read {}: {}", path_, system_message(errno)));
  return !file_.fail();
}

/// After a power cut a file can end in zeros where its last writes should be. That is a cut, and no damage.
bool SegmentReader::verify(bool sound, std::string_view fault) {
  if (sound) return true;
  const auto is_zero = [](char byte) { return byte == '\0'; };
  if (!is_zero(bytes_.back()) || !std::all_of(std::istreambuf_iterator<char>(file_), {}, is_zero))
    refuse_damaged(path_, fmt::format("at byte {}, {}", offset_, fault));
  return false;
}

void SegmentReader::decompress(std::string_view stored, std::string& plain) {
  piece_.resize(ZSTD_DStreamOutSize());
  ZSTD_inBuffer from{stored.data(), stored.size(), 0};
  for (bool filled = false; filled || from.pos < from.size;) {
    ZSTD_outBuffer to{piece_.data(), piece_.size(), 0};
    const std::size_t result = ZSTD_decompressStream(decompressor_.get(), &to, &from);
    if (ZSTD_isError(result) != 0)
      refuse_damaged(path_, fmt::format("at byte {}, zstd says: {}", offset_, ZSTD_getErrorName(result)));
    plain.append(piece_, 0, to.pos);
    filled = to.pos == to.size;
  }
}

}  // namespace tidemark::sources::recording
