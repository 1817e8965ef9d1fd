// The objects of any store, as a file system.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "objects/download.hpp"
#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/io/detail/glob.hpp"

namespace tidemark::io::detail {
namespace {

class ObjectFile final : public File {
 public:
  ObjectFile(std::shared_ptr<Downloads> downloads, StoredObject object)
      : downloads_(std::move(downloads)), object_(std::move(object)) {}

  std::string name() const override { return object_.uri(); }
  std::optional<std::int64_t> size() const override { return object_.size; }

  std::unique_ptr<ByteStream> open(std::function<void()> wake) override {
    return download(*downloads_, object_, std::move(wake));
  }
  std::shared_ptr<RandomAccess> open_at_random() override { return download_at_random(downloads_, object_); }
  void give_bookmark(Block& block) const override {
    block.bookmark_with(downloads_->store->bookmark_of(object_));
  }

  bool verify(std::string_view bookmark) const override {
    if (bookmark != downloads_->store->bookmark_of(object_)) refuse_replaced(name());
    return false;
  }

 private:
  std::shared_ptr<Downloads> downloads_;
  StoredObject object_;
};

class ObjectFiles final : public FileSystem {
 public:
  explicit ObjectFiles(std::unique_ptr<ObjectStore> store)
      : downloads_(std::make_shared<Downloads>(std::move(store))) {}

  void check(const std::string& pattern) const override { static_cast<void>(ObjectAddress::parse(pattern)); }

  Files list(const std::string& pattern, const Notify& notify) override {
    const ObjectAddress address = ObjectAddress::parse(pattern);
    const std::size_t wildcard = address.name.find_first_of("*?[");
    Files files;
    for (StoredObject& object :
         wildcard == std::string::npos ? std::vector{named(address)} : matching(address, wildcard, notify))
      files.push_back(std::make_unique<ObjectFile>(downloads_, std::move(object)));
    return files;
  }

  void publish(const fs::path& staged, const std::string& address) override {
    downloads_->store->upload(DiskFile(staged, 0, address), ObjectAddress::parse(address));
    unlink(staged.c_str());
  }

  void remove(const std::string& address) override {
    downloads_->store->remove(ObjectAddress::parse(address));
  }

 private:
  [[nodiscard]] StoredObject named(const ObjectAddress& address) const {
    if (std::optional<StoredObject> object = downloads_->store->find(address)) return *std::move(object);
    throw NothingMatches(
        fmt::format("there is no object {0}; check the name, or to read a folder's objects, give '{0}/**'",
                    address.uri()));
  }

  [[nodiscard]] std::vector<StoredObject> matching(const ObjectAddress& pattern, std::size_t wildcard,
                                                   Notify notify) const {
    const bool in_one_folder =
        pattern.name.find('/', wildcard) == std::string::npos && !pattern.name.ends_with("**");
    const std::vector<std::string> glob = parts_of(pattern.name);
    std::optional<StoredObject> exact;
    std::vector<StoredObject> found;
    const auto visit = [&](StoredObject object) {
      if (object.name == pattern.name) exact = object;
      // Consoles make an empty object to stand for a folder.
      const GlobMatch match =
          object.name.ends_with('/') ? GlobMatch::none : match_glob(glob, parts_of(object.name));
      if (match == GlobMatch::hidden && notify) std::exchange(notify, nullptr)(note_on_hidden(object.uri()));
      if (match == GlobMatch::shown) found.push_back(std::move(object));
    };
    if (!downloads_->store->list({pattern.scheme, pattern.bucket, pattern.name.substr(0, wildcard)},
                                 in_one_folder, visit))
      throw InvalidPipeline(
          fmt::format("there is no bucket {}{}; check its name", pattern.scheme, pattern.bucket));
    if (exact) return {*exact};
    if (found.empty())
      throw NothingMatches(fmt::format("no object matches {}; check the pattern", pattern.uri()));
    std::ranges::sort(found, {}, &StoredObject::name);
    return found;
  }

  std::shared_ptr<Downloads> downloads_;
};

}  // namespace

ObjectAddress ObjectAddress::parse(std::string_view uri) {
  const std::string_view scheme = scheme_of(uri).prefix;
  const std::string_view rest = uri.substr(scheme.size());
  const std::string_view bucket = rest.substr(0, rest.find('/'));
  // A bucket's name may become part of a host's, and what comes before an `@` may be a password.
  // That may have a slash in it, so a colon counts too.
  if (bucket.find_first_of("@:") != std::string_view::npos)
    throw InvalidPipeline(fmt::format("an address takes no user or key; write {}BUCKET/NAME", scheme));
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (bucket.empty() || bucket.starts_with('.') || !std::ranges::all_of(bucket, is_allowed))
    throw InvalidPipeline(fmt::format("{} does not name one bucket; write {}BUCKET/NAME", uri, scheme));
  if (rest == bucket || rest.ends_with('/')) {
    throw InvalidPipeline(
        fmt::format("{0} is a folder; to read its objects, give '{0}{1}**'", uri, rest == bucket ? "/" : ""));
  }
  return {scheme, std::string(bucket), std::string(rest.substr(bucket.size() + 1))};
}

std::shared_ptr<FileSystem> files_in(std::unique_ptr<ObjectStore> store) {
  return std::make_shared<ObjectFiles>(std::move(store));
}

}  // namespace tidemark::io::detail
