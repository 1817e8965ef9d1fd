#include <fmt/core.h>
#include <zip.h>

#include <algorithm>
#include <deque>
#include <exception>
#include <map>
#include <mutex>
#include <utility>

#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/io/detail/file_system.hpp"
#include "tidemark/io/detail/glob.hpp"
#include "tidemark/io/detail/saved.hpp"

namespace tidemark::io::detail {
namespace {

/// Serves libzip's many short reads from a few long ones.
class ZipBytes {
 public:
  explicit ZipBytes(std::shared_ptr<RandomAccess> file) : file_(std::move(file)) {}

  /// A `zip_source_callback`.
  static zip_int64_t serve(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    auto& bytes = *static_cast<ZipBytes*>(self);
    try {
      return bytes.obey(command, data, length);
    } catch (...) {
      bytes.failure = std::current_exception();
      return -1;
    }
  }

  void forget() { pieces_.clear(); }

  std::exception_ptr failure;

 private:
  struct Piece {
    std::int64_t offset;
    std::string bytes;
  };

  zip_int64_t obey(zip_source_cmd_t command, void* data, zip_uint64_t length) {
    zip_error_t error{.zip_err = ZIP_ER_READ};
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_READ: return read({static_cast<char*>(data), length});
      case ZIP_SOURCE_TELL: return offset_;
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&error, data, length);
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = file_->size();
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t offset =
            zip_source_seek_compute_offset(offset_, file_->size(), data, length, &error);
        if (offset >= 0) offset_ = offset;
        return std::min<zip_int64_t>(offset, 0);
      }
      default: return 0;
    }
  }

  zip_int64_t read(std::span<char> buffer) {
    constexpr std::size_t most_pieces = 16;
    if (offset_ >= file_->size()) return 0;
    const std::int64_t piece_size = file_->is_remote() ? 2 << 20 : 64 << 10;
    const std::int64_t start = offset_ - offset_ % piece_size;
    auto piece = std::ranges::find(pieces_, start, &Piece::offset);
    if (piece == pieces_.end()) {
      std::string bytes(std::min(piece_size, file_->size() - start), '\0');
      file_->read_at(start, bytes, {});
      if (pieces_.size() == most_pieces) pieces_.pop_front();
      piece = pieces_.insert(pieces_.end(), {start, std::move(bytes)});
    }
    const auto count =
        static_cast<zip_int64_t>(piece->bytes.copy(buffer.data(), buffer.size(), offset_ - start));
    offset_ += count;
    return count;
  }

  std::shared_ptr<RandomAccess> file_;
  std::int64_t offset_ = 0;
  std::deque<Piece> pieces_;
};

/// An open archive. Its members are read through one handle, under the mutex.
struct ZipArchive {
  ZipArchive(const std::string& name, std::shared_ptr<RandomAccess> file) : bytes(std::move(file)) {
    zip_error_t error{};
    zip_source_t* const source = zip_source_function_create(ZipBytes::serve, &bytes, &error);
    handle.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
    bytes.forget();
    if (handle) return;
    zip_source_free(source);
    refuse(name, error);
  }

  [[noreturn]] void refuse(const std::string& name, const zip_error_t& error) const {
    if (bytes.failure) std::rethrow_exception(bytes.failure);
    std::string_view problem = "is damaged or cut off, or is no zip archive; get a whole copy";
    if (error.zip_err == ZIP_ER_NOPASSWD) problem = "is encrypted; unpack it first";
    if (error.zip_err == ZIP_ER_COMPNOTSUPP)
      problem = "is compressed in a way that is not read; unpack it first";
    throw Error(fmt::format("{} {}", name, problem));
  }

  std::mutex mutex;
  ZipBytes bytes;
  std::unique_ptr<zip_t, decltype(&zip_discard)> handle{nullptr, zip_discard};
  std::size_t open_members = 0;
};

class ZipInput final : public ByteStream {
 public:
  ZipInput(ZipArchive& archive, std::string name, zip_uint64_t index)
      : archive_(archive), name_(std::move(name)) {
    const std::scoped_lock lock(archive_.mutex);
    file_ = zip_fopen_index(archive_.handle.get(), index, 0);
    if (file_ == nullptr) archive_.refuse(name_, *zip_get_error(archive_.handle.get()));
    ++archive_.open_members;
  }
  ZipInput(const ZipInput&) = delete;
  ZipInput& operator=(const ZipInput&) = delete;

  ~ZipInput() override {
    const std::scoped_lock lock(archive_.mutex);
    zip_fclose(file_);
    --archive_.open_members;
    if (archive_.open_members == 0) archive_.bytes.forget();
  }

  std::optional<std::size_t> read(std::span<char> buffer) override {
    const std::scoped_lock lock(archive_.mutex);
    const zip_int64_t count = zip_fread(file_, buffer.data(), buffer.size());
    if (count < 0) archive_.refuse(name_, *zip_file_get_error(file_));
    return count;
  }

 private:
  ZipArchive& archive_;
  std::string name_;
  zip_file_t* file_ = nullptr;
};

class ZipMember final : public File {
 public:
  ZipMember(std::shared_ptr<ZipArchive> archive, std::string name, const zip_stat_t& entry)
      : archive_(std::move(archive)),
        name_(std::move(name)),
        index_(entry.index),
        size_(static_cast<std::int64_t>(entry.size)),
        bookmark_(to_saved({"zip member"}, std::pair{size_, entry.crc})) {}

  std::string name() const override { return name_; }
  std::optional<std::int64_t> size() const override { return size_; }

  std::unique_ptr<ByteStream> open(std::function<void()> /*wake*/) override {
    return std::make_unique<ZipInput>(*archive_, name_, index_);
  }

  void give_bookmark(Block& block) const override { block.bookmark_with(bookmark_); }

  bool verify(std::string_view bookmark) const override {
    if (bookmark != bookmark_) refuse_replaced(name_);
    return false;
  }

 private:
  std::shared_ptr<ZipArchive> archive_;
  std::string name_;
  zip_uint64_t index_;
  std::int64_t size_;
  std::string bookmark_;
};

/// As the glob `**` would take it. A folder is no match.
GlobMatch match_member(std::string_view path) {
  if (path.empty() || path.ends_with('/')) return GlobMatch::none;
  const std::string wildcard = "*";
  GlobMatch least = GlobMatch::shown;
  for (const std::string& part : parts_of(path)) {
    if (part != "." && part != "..") least = std::min(least, match_glob({&wildcard, 1}, {&part, 1}));
  }
  return least;
}

}  // namespace

Files members_of_zip(File& archive, const Notify& notify) {
  const auto opened = std::make_shared<ZipArchive>(archive.name(), archive.open_at_random());
  std::multimap<std::string, zip_stat_t> shown;  // A name may come twice.
  std::string hidden;
  for (zip_int64_t index = 0; index < zip_get_num_entries(opened->handle.get(), 0); ++index) {
    zip_stat_t entry{};
    if (zip_stat_index(opened->handle.get(), index, 0, &entry) != 0)
      opened->refuse(archive.name(), *zip_get_error(opened->handle.get()));
    std::string name = fmt::format("{}/{}", archive.name(), entry.name);
    const GlobMatch match = match_member(entry.name);
    if (match == GlobMatch::hidden && hidden.empty()) hidden = name;
    if (match == GlobMatch::shown) shown.emplace(std::move(name), entry);
  }
  if (notify && !hidden.empty()) notify(note_on_hidden(hidden) + ", after unpacking the archive");
  Files members;
  for (const auto& [name, entry] : shown) members.push_back(std::make_unique<ZipMember>(opened, name, entry));
  return members;
}

}  // namespace tidemark::io::detail
