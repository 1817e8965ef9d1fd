#include "parts/destination.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "commit/recovery.hpp"
#include "parts/in_parallel.hpp"
#include "parts/row_log.hpp"
#include "tidemark/io/detail/folder_names.hpp"
#include "tidemark/io/detail/local_files.hpp"
#include "tidemark/io/detail/paths.hpp"
#include "tidemark/io/detail/schemes.hpp"
#include "tidemark/sinks/detail/part_sink.hpp"

namespace tidemark::sinks {

using detail::is_folder;
using io::detail::Access;
using io::detail::directory_of;
using io::detail::extension_of;
using io::detail::fail_to_write;
using io::detail::field_of_folder;
using io::detail::files_starting;
using io::detail::follow_links;
using io::detail::last_extension;
using io::detail::local_file;
using io::detail::make_directories;
using io::detail::NothingMatches;
using io::detail::RandomAccess;
using io::detail::scheme_of;
using io::detail::sync_directory;

namespace {

constexpr std::string_view hidden_prefix = ".tidemark-";

Destination::Kind kind_of_destination(std::string_view path, bool rolls) {
  if (is_folder(path)) return Destination::Kind::folder;
  return rolls ? Destination::Kind::rolled_files : Destination::Kind::one_file;
}

/// The length of a path's extensions, such as `.csv` or `.csv.gz`.
std::size_t size_of_extensions(std::string_view path) {
  const std::string last = last_extension(path);
  const std::string own = extension_of(path);
  return own == last ? last.size() : own.size() + last.size();
}

bool has_bytes_of(File& file, const DiskFile& staged) {
  constexpr std::uint64_t piece = std::uint64_t{8} << 20U;
  const std::uint64_t size = staged.size();
  if (std::cmp_not_equal(file.size().value_or(-1), size)) return false;
  const std::shared_ptr<RandomAccess> bytes = file.open_at_random();
  if (!bytes) return false;
  std::string found;
  for (std::uint64_t offset = 0; offset < size; offset += piece) {
    found.resize(std::min(piece, size - offset));
    bytes->read_at(static_cast<std::int64_t>(offset), found, {});
    if (found != staged.read(offset, found.size())) return false;
  }
  return true;
}

}  // namespace

Destination::Destination(std::string path, bool rolls, const Stores& stores)
    : path_(std::move(path)),
      kind_(kind_of_destination(path_, rolls)),
      is_local_(scheme_of(path_).is_local()),
      files_(scheme_of(path_).connect(stores, Access::write)),
      base_(path_.substr(0, path_.rfind('/') + 1)),
      extensions_(path_.substr(path_.size() - size_of_extensions(path_))) {
  stem_ = kind_ == Kind::folder
              ? "part"
              : path_.substr(base_.size(), path_.size() - base_.size() - extensions_.size());
  if (is_local_) return;
  if (path_.find_first_of("*?[") != std::string::npos)
    throw InvalidPipeline(
        fmt::format("{} has a wildcard; name one object, or a folder that ends with /", path_));
  if (base_ == scheme_of(path_).prefix)
    throw InvalidPipeline(
        fmt::format("{0} names no object; add a name, or write into a folder, as in {0}/NAME/", path_));
  files_->check(base_ + stem_ + extensions_);
}

Destination::~Destination() {
  if (owns_staging_files_) remove_staging_files();
  // `rmdir` fails unless the folder is still empty.
  if (made_folder_) rmdir(path_.c_str());
}

std::string Destination::absolute_path() const {
  if (!is_local_) return path_;
  std::error_code ignored;
  const fs::path absolute = fs::weakly_canonical(fs::absolute(path_, ignored), ignored);
  return kind_ == Kind::folder ? absolute / "" : absolute;
}

std::string Destination::part_name(std::string_view folder, std::uint64_t number,
                                   std::string_view extension) const {
  if (kind_ == Kind::one_file) return stem_ + extensions_;
  return fmt::format("{}{}-{:06}{}", folder, stem_, number, kind_ == Kind::folder ? extension : extensions_);
}

void Destination::claim(const std::optional<Recovery>& recovery) {
  std::string owner = recovery ? owner_of(*recovery) : random_name();
  if (!is_local_) {
    staging_directory_ =
        recovery && !recovery->directory.empty() ? fs::path(recovery->directory) : temporary_directory();
  } else if (kind_ == Kind::folder) {
    const bool is_new = is_absent(path_);
    make_directories(fs::path(path_).parent_path(), path_);
    staging_directory_ = path_;
    // The lock is on a name inside the folder, so that every path to the folder finds it.
    lock_ = OutputLock(path_ + stem_, true);
    made_folder_ = is_new;
  } else {
    staging_directory_ = directory_of(kind_ == Kind::one_file ? follow_links(path_) : fs::path(path_));
    lock_ = OutputLock(path_, kind_ == Kind::rolled_files);
  }
  if (access(staging_directory_.c_str(), W_OK) != 0) fail_to_write(path_);
  // Under the lock, such staging files can only be those of a run that was killed.
  if (is_local_ && !recovery) owner = fmt::format("{:08x}.part", checksum(part_name("", 0, "")));
  staging_prefix_ = fmt::format("{}{}-", hidden_prefix, owner);
  owns_staging_files_ = !recovery;
}

Destination::Contents Destination::list_contents_unclaimed() {
  if (!is_local_) return list_contents();
  staging_directory_ = kind_ == Kind::folder ? fs::path(path_) : directory_of(path_);
  return is_absent(staging_directory_) ? Contents{} : list_contents();
}

Destination::Contents Destination::list_contents() const {
  Contents found;
  const auto visit = [&](const std::string& address) {
    const std::uint64_t number = number_in(address);
    if (kind_ == Kind::rolled_files && address != base_ + part_name("", number, "")) return;
    if (!found.example || address < *found.example) found.example = address;
    if (kind_ == Kind::folder) note_in_folder(address, found);
    found.last_number = std::max(found.last_number, number);
  };
  is_local_ ? visit_files(visit) : visit_objects(visit);
  return found;
}

void Destination::note_in_folder(const std::string& address, Contents& found) const {
  const std::string inside = address.substr(base_.size());
  const std::size_t name_at = inside.rfind('/') + 1;
  const std::string name = inside.substr(name_at);
  if (name == success_marker) found.marked.insert(inside.substr(0, name_at));
  std::string partitions;
  for (const fs::path& step : fs::path(inside)) {
    // Readers pass over these.
    if (step.native().starts_with('_') || step.native().starts_with('.')) return;
  }
  for (const fs::path& folder : fs::path(inside).parent_path()) {
    const std::optional<Member> field = field_of_folder(folder.native());
    partitions.append(partitions.empty() ? "" : "/").append(field ? field->name : folder.native());
  }
  found.partitionings.try_emplace({partitions, name.substr(name.size() - size_of_extensions(name))}, address);
  if (found.last_part.empty() || number_in(address) > number_in(found.last_part)) found.last_part = address;
}

std::unique_ptr<File> Destination::file_at(const std::string& address) const {
  return is_local_ ? local_file(address) : std::move(files_->list(address, {}).front());
}

void Destination::visit_files(const std::function<void(const std::string&)>& visit) const {
  std::error_code error;
  if (kind_ == Kind::one_file) {
    if (fs::file_size(path_, error) > 0 && !error) visit(path_);
  } else if (kind_ == Kind::rolled_files) {
    for (const fs::path& file : files_starting(staging_directory_, stem_))
      visit(base_ + file.filename().native());
  } else {
    for (fs::recursive_directory_iterator entry(path_, error), end; !error && entry != end;
         entry.increment(error)) {
      std::error_code ignored;
      if (entry->symlink_status(ignored).type() != fs::file_type::directory &&
          !entry->path().filename().native().starts_with('.'))
        visit(entry->path());
    }
    if (error) fail_to_write(path_, error.value());
  }
}

void Destination::visit_objects(const std::function<void(const std::string&)>& visit) const {
  const auto list = [&](const std::string& pattern) {
    try {
      for (const auto& object : files_->list(pattern, {})) visit(object->name());
    } catch (const NothingMatches&) {
      return;
    }
  };
  if (kind_ != Kind::folder) return list(kind_ == Kind::one_file ? path_ : base_ + stem_ + "-*");
  list(base_ + "**");
  // A wildcard does not match their names.
  list(fmt::format("{}**/{}", base_, success_marker));
}

std::uint64_t Destination::number_in(std::string_view address) const {
  const std::string_view name = address.substr(address.rfind('/') + 1);
  std::uint64_t number = 0;
  if (name.starts_with(stem_ + '-'))
    std::from_chars(name.data() + stem_.size() + 1, name.data() + name.size(), number);
  // Other programs put long numbers in their names, which could not be counted on from.
  return number < std::uint64_t{1} << 48U ? number : 0;
}

fs::path Destination::staging_file(std::uint64_t number) const {
  return staging_directory_ / fmt::format("{}{}.tmp", staging_prefix_, number);
}

DiskFile Destination::create(const StagedFile& file) const {
  const std::string address = base_ + file.name;
  if (is_local_) return DiskFile::successor(staging_file(file.staging_file), address);
  return {staging_file(file.staging_file), O_CREAT | O_EXCL,
          fmt::format("{}, where {} waits", staging_file(file.staging_file).native(), address), 0600};
}

void Destination::make_durable(std::span<const StagedFile> files) const {
  if (files.empty() || (owns_staging_files_ && !is_local_)) return;
  in_parallel(files.size(), waiting_threads, [&](std::size_t i) {
    DiskFile(staging_file(files[i].staging_file), 0, base_ + files[i].name).sync();
  });
  sync_directory(staging_directory_, path_);
}

void Destination::publish(std::span<const StagedFile> files) const {
  in_parallel(files.size(), waiting_threads, [&](std::size_t i) {
    // A staging file goes only once its file is in place.
    if (waits(files[i])) files_->publish(staging_file(files[i].staging_file), base_ + files[i].name);
  });
}

bool Destination::is_taken(const StagedFile& part) const {
  const std::string address = base_ + part.name;
  if (is_local_) return !is_absent(address);
  try {
    // A crash may have come between its own upload and the removal of its staging file.
    return !has_bytes_of(*file_at(address), DiskFile(staging_file(part.staging_file), 0, address));
  } catch (const NothingMatches&) {
    return false;
  }
}

void Destination::avoid_others(StagedFile& part) const {
  if (kind_ == Kind::one_file) return;
  const std::string planned = part.name;
  const std::size_t number_end = planned.size() - size_of_extensions(planned);
  for (int attempt = 1; is_taken(part); ++attempt)
    part.name = fmt::format("{}-{}{}", planned.substr(0, number_end), attempt, planned.substr(number_end));
}

void Destination::remove_markers(std::span<const std::string> folders) const {
  in_parallel(folders.size(), waiting_threads, [&](std::size_t i) {
    files_->remove(fmt::format("{}{}{}", base_, folders[i], success_marker));
  });
}

void Destination::remove_staging_files() const {
  for (const fs::path& staged : files_starting(staging_directory_, staging_prefix_)) unlink(staged.c_str());
}

}  // namespace tidemark::sinks
