#include "files/file_series.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/byte_stream.hpp"
#include "tidemark/io/detail/disk.hpp"

namespace tidemark::sinks {

using io::detail::compressor_for;
using io::detail::directory_of;
using io::detail::DiskFile;
using io::detail::fail_to_write;
using io::detail::files_starting;
using io::detail::follow_links;
using io::detail::is_absent;
using io::detail::OutputGone;

namespace {

/// Before `.csv`, or `.csv.gz`.
std::size_t start_of_extensions(const std::string& path) {
  fs::path bare = path;
  if (compressor_for(path)) bare.replace_extension();
  return bare.replace_extension().native().size();
}

[[noreturn]] void refuse_changed(const std::string& name, std::string_view how) {
  throw OutputGone(
      fmt::format("{} {} since the job last wrote to it; put it back as it was, or give the output "
                  "another path for what is still to come",
                  name, how));
}

}  // namespace

FileSeries::FileSeries(std::string path, bool rolls, const std::string& owner)
    : path_(std::move(path)),
      rolls_(rolls),
      directory_(directory_of(rolls ? fs::path(path_) : follow_links(path_))),
      staging_prefix_(fmt::format(".tidemark-{}-", owner)),
      draft_(directory_ / fmt::format(".tidemark-{}.draft{}", owner, fs::path(path_).extension().native())),
      number_at_(start_of_extensions(path_)) {}

void FileSeries::adopt_draft() const {
  if (!is_absent(draft_) && rename(draft_.c_str(), follow_links(path_).c_str()) != 0) fail_to_write(path_);
  sync_names();
}

std::string FileSeries::file(std::uint64_t number) const { return has_draft_ ? draft_ : final_name(number); }

std::string FileSeries::final_name(std::uint64_t number) const {
  return rolls_ ? std::string(path_).insert(number_at_, fmt::format("-{:06}", number)) : path_;
}

fs::path FileSeries::staging_file(std::uint64_t number) const {
  return directory_ / fmt::format("{}{}.tmp", staging_prefix_, number);
}

std::uint64_t FileSeries::last_rolled() const {
  if (!rolls_) return 0;
  const std::string prefix = fs::path(path_.substr(0, number_at_) + '-').filename();
  std::uint64_t last = 0;
  for (const fs::path& path : files_starting(directory_, prefix)) {
    const std::string name = path.filename();
    std::uint64_t number = 0;
    std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
    if (fs::path(file(number)).filename() == name) last = std::max(last, number);
  }
  return last;
}

void FileSeries::require_writable() const {
  if (access(directory_.c_str(), W_OK) != 0) fail_to_write(path_);
  if (!rolls_ && access(path_.c_str(), R_OK | W_OK) != 0 && errno != ENOENT) fail_to_write(path_);
}

bool FileSeries::would_replace() const {
  std::error_code absent;
  return !rolls_ && fs::file_size(path_, absent) > 0 && !absent;
}

void FileSeries::require_vacant(std::string_view why) const {
  if (const std::uint64_t last = last_rolled(); last > 0) {
    throw InvalidPipeline(fmt::format(
        "{} and any files before it may hold output of an earlier run, which would be doubled, as "
        "{}; move them away, or give another path",
        file(last), why));
  }
  if (!would_replace()) return;
  throw InvalidPipeline(
      fmt::format("{} may hold output of an earlier run, which would be lost, as {}; move the file away, or "
                  "give another path",
                  path_, why));
}

void FileSeries::require_intact(std::uint64_t number, const Fingerprint& known, std::uint64_t most) const {
  const std::string name = file(number);
  if (is_absent(name)) refuse_changed(name, "has been removed");
  const DiskFile found(name, 0, name);
  if (found.size() < known.end)
    refuse_changed(name, fmt::format("has been shortened from {} bytes to {}", known.end, found.size()));
  if (!known.is_in(found.descriptor())) refuse_changed(name, "has been replaced");
  if (found.size() > most)
    refuse_changed(name, fmt::format("has grown from {} bytes to {}", most, found.size()));
}

void FileSeries::make_durable(const FilePiece& piece) const {
  const std::string name = file(piece.file);
  // The reader of rolled files may already have taken one away.
  if (rolls_ && !piece.staging_file && is_absent(name)) return;
  DiskFile(piece.staging_file ? staging_file(*piece.staging_file) : fs::path(name), 0, name).sync();
}

void FileSeries::publish(const FilePiece& piece) const {
  // A staging file goes only once its file has all of it.
  if (!piece.staging_file || is_absent(staging_file(*piece.staging_file))) return;
  const fs::path staged = staging_file(*piece.staging_file);
  const std::string name = file(piece.file);
  const DiskFile source(staged, 0, name);
  if (source.size() != piece.to.end - piece.from.end) {
    throw Error(fmt::format("{}, which holds output for {}, is damaged; restore it from a copy",
                            staged.native(), name));
  }
  if (piece.from.end == 0) {
    if (rename(staged.c_str(), follow_links(name).c_str()) != 0) fail_to_write(name);
    return;
  }
  require_intact(piece.file, piece.from, piece.to.end);
  DiskFile target(name, 0, name);
  target.copy_in(source, piece.from.end);
  target.sync();
  unlink(staged.c_str());
}

void FileSeries::remove_staging_files() const {
  for (const fs::path& path : files_starting(directory_, staging_prefix_)) unlink(path.c_str());
}

}  // namespace tidemark::sinks
