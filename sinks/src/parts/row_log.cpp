#include "parts/row_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <boost/endian/arithmetic.hpp>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <random>
#include <ranges>
#include <utility>
#include <vector>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/fingerprint.hpp"

namespace tidemark::sinks {

using io::detail::checksum;
using io::detail::fail_to_write;
using io::detail::files_starting;
using io::detail::is_absent;
using io::detail::sync_directory;
using io::detail::write_all;

namespace {

/// Comes before each chunk. Later releases must still read it.
struct ChunkHeader {
  boost::endian::little_uint64_t previous;
  boost::endian::little_uint32_t size;
  boost::endian::little_uint32_t crc;
};
static_assert(sizeof(ChunkHeader) == 16);

/// A place is the number of a segment, from 1, times this, and an offset in it.
constexpr std::uint64_t segment_span = std::uint64_t{1} << 42U;

constexpr std::uint64_t full_segment = std::uint64_t{64} << 20U;
constexpr std::size_t most_unflushed = std::size_t{1} << 20U;
constexpr mode_t log_mode = 0600;

}  // namespace

fs::path temporary_directory() {
  std::error_code error;
  fs::path directory = fs::temp_directory_path(error);
  if (error) fail_to_write("a temporary file in TMPDIR", error.value());
  return directory;
}

std::string random_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

RowLog::RowLog() : name_("a temporary file in TMPDIR"), end_(segment_span) {
  const fs::path path = temporary_directory() / ("tidemark-" + random_name());
  file_.emplace(path, O_CREAT | O_EXCL, name_, log_mode);
  unlink(path.c_str());
}

RowLog::RowLog(fs::path directory, const std::string& owner)
    : directory_(std::move(directory)),
      prefix_(fmt::format("rows-{}-", owner)),
      name_("the rows that wait in " + directory_.native()),
      end_(segment_span) {
  for (const fs::path& segment : files_starting(directory_, prefix_))
    end_ = std::max(end_, start_of(segment) + segment_span);
}

void RowLog::append(ChunkChain& chain, std::string_view chunk) {
  if (end_ % segment_span >= full_segment) end_segment();
  if (!file_) file_.emplace(segment_at(end_), O_CREAT | O_EXCL, name_, log_mode);
  const ChunkHeader header{chain.last, static_cast<std::uint32_t>(chunk.size()), checksum(chunk)};
  chain = {chain.first == 0 ? end_ : chain.first, end_};
  end_ += sizeof header + chunk.size();
  unflushed_.append(reinterpret_cast<const char*>(&header), sizeof header).append(chunk);
  if (unflushed_.size() >= most_unflushed) flush();
}

void RowLog::flush() {
  if (!file_) return;
  // A temporary file is never synced, so the disk need not be started on it.
  directory_.empty() ? write_all(file_->descriptor(), unflushed_, name_) : file_->write(unflushed_);
  unflushed_.clear();
}

void RowLog::end_segment() {
  if (directory_.empty() || !file_) return;
  flush();
  file_.reset();
  end_ += segment_span - end_ % segment_span;
}

void RowLog::read(const ChunkChain& chain, const std::function<void(std::string_view)>& use) const {
  std::optional<DiskFile> opened;
  std::uint64_t opened_segment = 0;
  const auto bytes_at = [&](std::uint64_t place, std::size_t count) {
    if (!directory_.empty() && std::exchange(opened_segment, place / segment_span) != place / segment_span)
      opened = open_at(place);
    const std::optional<DiskFile>& file = directory_.empty() ? file_ : opened;
    if (!file || place % segment_span + count > file->size()) refuse(place, "is cut short");
    return file->read(place % segment_span, count);
  };

  std::vector<std::pair<std::uint64_t, ChunkHeader>> chunks;
  for (std::uint64_t place = chain.last; place != 0; place = chunks.back().second.previous) {
    ChunkHeader header{};
    std::memcpy(&header, bytes_at(place, sizeof header).data(), sizeof header);
    const bool is_linked = place == chain.first ? header.previous == 0
                                                : header.previous >= chain.first && header.previous < place;
    if (!is_linked) refuse(place, "is damaged");
    chunks.emplace_back(place, header);
  }
  for (const auto& [place, header] : std::views::reverse(chunks)) {
    const std::string chunk = bytes_at(place + sizeof header, header.size);
    if (chunk.empty() || checksum(chunk) != header.crc) refuse(place, "is damaged");
    use(chunk);
  }
}

void RowLog::require(const ChunkChain& chain) const {
  for (const std::uint64_t place : {chain.first, chain.last}) {
    if (place != 0 && is_absent(segment_at(place))) refuse(place, "is gone");
  }
}

void RowLog::sync(std::uint64_t from, std::uint64_t to) const {
  if (directory_.empty() || from >= to) return;
  for (std::uint64_t start = from - from % segment_span; start < to; start += segment_span)
    open_at(start).sync();
  sync_directory(directory_, name_);
}

void RowLog::drop_before(std::uint64_t place) const {
  if (directory_.empty()) return;
  for (const fs::path& segment : files_starting(directory_, prefix_)) {
    if (start_of(segment) + segment_span <= place) unlink(segment.c_str());
  }
}

fs::path RowLog::segment_at(std::uint64_t place) const {
  return directory_ / (prefix_ + std::to_string(place / segment_span));
}

std::uint64_t RowLog::start_of(const fs::path& segment) const {
  const std::string name = segment.filename();
  std::uint64_t number = 0;
  std::from_chars(name.data() + prefix_.size(), name.data() + name.size(), number);
  return number * segment_span;
}

DiskFile RowLog::open_at(std::uint64_t place) const {
  require({place, 0});
  return {segment_at(place), 0, name_};
}

void RowLog::refuse(std::uint64_t place, std::string_view how) const {
  throw Error(
      fmt::format("{}, which holds rows that are still to be written, {}; restore it from a copy, or reset "
                  "the step to give those rows up",
                  directory_.empty() ? name_ : segment_at(place).native(), how));
}

}  // namespace tidemark::sinks
