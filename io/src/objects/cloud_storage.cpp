// Google Cloud Storage, by its JSON API.

#include <fmt/core.h>

#include "objects/object_store.hpp"
#include "tidemark/io/detail/google_api.hpp"
#include "tidemark/io/detail/google_upload.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/detail/saved.hpp"

namespace tidemark::io::detail {
namespace {

class CloudStorage final : public ObjectStore {
 public:
  CloudStorage(const GoogleConnection& connection, Access access) : api_(connection, service_for(access)) {}

  std::optional<StoredObject> find(const ObjectAddress& address) override {
    const Value item = api_.find(path_of(address), "read " + address.uri());
    return item.is_null() ? std::nullopt : std::optional{object_from(item, address)};
  }

  bool list(const ObjectAddress& start, bool in_one_folder,
            const std::function<void(StoredObject)>& visit) override {
    const std::string query =
        fmt::format("{}?prefix={}{}&fields={}", listing_of(start), url_escaped(start.name),
                    in_one_folder ? "&delimiter=%2F" : "",
                    url_escaped("nextPageToken,items(name,generation,size,contentEncoding)"));
    std::string token;
    do {
      const HttpReply reply =
          api_.send({.url = token.empty() ? query : query + "&pageToken=" + url_escaped(token)});
      if (reply.status == 404) return false;
      const Value page = api_.json_of(reply, "list " + start.uri());
      for (const Value& item : items_of(member_of(page, "items"))) visit(object_from(item, start));
      token = text_of(member_of(page, "nextPageToken"));
    } while (!token.empty());
    return true;
  }

  HttpReply get(const StoredObject& object, HttpRequest request) override {
    request.url = fmt::format("{}?alt=media&generation={}", path_of(object), object.version);
    // Otherwise the service would decompress it, and ignore the range.
    if (object.gzip_encoded) request.headers.emplace_back("Accept-Encoding: gzip");
    return api_.attempt(request);
  }

  void upload(const DiskFile& file, const ObjectAddress& address) override {
    const std::string path = "/upload" + listing_of(address);
    const std::string name = url_escaped(address.name);
    const std::uint64_t size = file.size();
    const HttpReply reply = size <= ResumableUpload::piece_size
                                ? api_.send({.method = "POST",
                                             .url = fmt::format("{}?uploadType=media&name={}", path, name),
                                             .headers = {"Content-Type: application/octet-stream"},
                                             .body = file.read(0, size),
                                             .is_repeatable = true})
                                : upload_in_pieces(file, address, path);
    if (!reply.is_success()) fail(reply, "write " + address.uri());
  }

  void remove(const ObjectAddress& address) override {
    const HttpReply reply = api_.send({.method = "DELETE", .url = path_of(address), .is_repeatable = true});
    if (!reply.is_success() && reply.status != 404) fail(reply, "remove " + address.uri());
  }

  std::string bookmark_of(const StoredObject& object) const override {
    return to_saved({"object position"}, std::int64_t{std::stoll(object.version)});
  }

  Outage outage(const std::stop_token& cancel) const override { return api_.outage(cancel); }
  [[noreturn]] void fail(const HttpReply& reply, std::string_view action) const override {
    api_.fail(reply, action);
  }

 private:
  static GoogleService service_for(Access access) {
    GoogleService service = cloud_storage_service;
    if (access == Access::write) service.scope = "https://www.googleapis.com/auth/devstorage.read_write";
    return service;
  }

  static std::string listing_of(const ObjectAddress& address) {
    return "/storage/v1/b/" + url_escaped(address.bucket) + "/o";
  }
  static std::string path_of(const ObjectAddress& address) {
    return listing_of(address) + '/' + url_escaped(address.name);
  }

  static StoredObject object_from(const Value& item, const ObjectAddress& near) {
    StoredObject object{{near.scheme, near.bucket, std::string(text_of(member_of(item, "name")))}};
    // Google's JSON has 64-bit numbers as strings.
    const std::int64_t generation = integer_of(to_number_or_null(member_of(item, "generation")), -1);
    object.version = std::to_string(generation);
    object.size = integer_of(to_number_or_null(member_of(item, "size")), -1);
    object.gzip_encoded = text_of(member_of(item, "contentEncoding")) == "gzip";
    if (generation < 0 || object.size < 0)
      throw Error(
          fmt::format("{} is listed without its size or generation; check the endpoint", object.uri()));
    return object;
  }

  /// An upload that the service has forgotten begins again, since writing the object twice does no harm.
  HttpReply upload_in_pieces(const DiskFile& file, const ObjectAddress& address, const std::string& path) {
    ResumableUpload upload(api_, path, file.size(), "write " + address.uri(),
                           [&](std::uint64_t offset, std::size_t count) { return file.read(offset, count); });
    const std::string metadata = to_json(Value::object({{"name", Value::text(address.name)}}));
    return api_.outage().outlast([&] { return upload.attempt(metadata); });
  }

  GoogleApi api_;
};

}  // namespace

std::shared_ptr<FileSystem> cloud_storage_files(const Stores& stores, Access access) {
  return files_in(std::make_unique<CloudStorage>(stores.google, access));
}

}  // namespace tidemark::io::detail
