// Amazon S3, and the servers that speak its protocol.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "http/environment.hpp"
#include "objects/aws_xml.hpp"
#include "objects/s3_api.hpp"
#include "tidemark/io/detail/saved.hpp"

namespace tidemark::io::detail {
namespace {

constexpr std::uint64_t least_part = std::uint64_t{16} << 20U;
constexpr std::uint64_t most_parts = 10'000;

class S3 final : public ObjectStore {
 public:
  explicit S3(const S3Connection& connection) : api_(connection) {}

  std::optional<StoredObject> find(const ObjectAddress& address) override {
    const HttpReply reply = api_.send(address, {}, {.method = "HEAD"});
    if (reply.status == 404) return std::nullopt;
    if (!reply.is_success()) fail(reply, "read " + address.uri());
    return object_at(address, reply.header("etag"), reply.header("content-length"));
  }

  bool list(const ObjectAddress& start, bool in_one_folder,
            const std::function<void(StoredObject)>& visit) override {
    // XML cannot hold every character of a name.
    S3Api::Query query{{"list-type", "2"}, {"encoding-type", "url"}, {"prefix", start.name}};
    if (in_one_folder) query["delimiter"] = "/";
    for (bool has_more = true; has_more;) {
      const HttpReply reply = api_.send({start.scheme, start.bucket}, query);
      if (reply.status == 404) return false;
      const Xml xml = xml_of(reply);
      const auto page = xml.get_child_optional("ListBucketResult");
      if (!page) fail(reply, "list " + start.uri());
      const bool is_escaped = page->get("EncodingType", "") == "url";
      for (const auto& [tag, item] : *page) {
        if (tag != "Contents") continue;
        const std::string name = is_escaped ? unescaped(item.get("Key", "")) : item.get("Key", "");
        visit(object_at({start.scheme, start.bucket, name}, item.get("ETag", ""), item.get("Size", "")));
      }
      has_more = page->get("IsTruncated", "") == "true";
      const std::string token = page->get("NextContinuationToken", "");
      if (has_more && (token.empty() || std::exchange(query["continuation-token"], token) == token))
        throw Error(fmt::format("cannot list {}: the server does not say how to go on; check the endpoint",
                                start.uri()));
    }
    return true;
  }

  HttpReply get(const StoredObject& object, HttpRequest request) override {
    request.headers.push_back(fmt::format("If-Match: \"{}\"", object.version));
    HttpReply reply = api_.attempt(object, {}, request);
    // Not every server or proxy heeds the condition.
    const std::string version = unquoted(reply.header("etag"));
    if (reply.is_success() && !version.empty() && version != object.version) return {.status = 412};
    return reply;
  }

  void upload(const DiskFile& file, const ObjectAddress& address) override {
    const HttpReply reply = file.size() <= least_part
                                ? api_.send(address, {}, {.method = "PUT", .body = file.read(0, file.size())})
                                : api_.outage().outlast([&] { return upload_in_parts(file, address); });
    if (!reply.is_success()) fail(reply, "write " + address.uri());
  }

  void remove(const ObjectAddress& address) override {
    const HttpReply reply = api_.send(address, {}, {.method = "DELETE"});
    if (!reply.is_success() && reply.status != 404) fail(reply, "remove " + address.uri());
  }

  std::string bookmark_of(const StoredObject& object) const override {
    return to_saved({"S3 object"}, object.version);
  }

  Outage outage(const std::stop_token& cancel) const override { return api_.outage(cancel); }
  [[noreturn]] void fail(const HttpReply& reply, std::string_view action) const override {
    api_.fail(reply, action);
  }

 private:
  static std::string unescaped(std::string text) {
    std::ranges::replace(text, '+', ' ');
    return url_unescaped(text);
  }

  static std::string unquoted(std::string_view tag) {
    std::string text(tag);
    std::erase(text, '"');
    return text;
  }

  static StoredObject object_at(const ObjectAddress& address, std::string_view tag, std::string_view size) {
    StoredObject object{address, unquoted(tag), -1};
    std::from_chars(size.begin(), size.end(), object.size);
    if (!is_token(object.version) || object.size < 0)
      throw Error(fmt::format("{} is listed without its size or ETag; check the endpoint", address.uri()));
    return object;
  }

  /// The reply has trouble if the upload must begin again, as when the answer to its end was lost.
  HttpReply upload_in_parts(const DiskFile& file, const ObjectAddress& address) {
    abandon_uploads(address);
    HttpReply reply = api_.send(address, {{"uploads", ""}}, {.method = "POST"});
    const std::string id = xml_of(reply).get("InitiateMultipartUploadResult.UploadId", "");
    if (id.empty()) fail(reply, "write " + address.uri());

    const std::uint64_t size = file.size();
    const std::uint64_t part_size = std::max(least_part, size / most_parts + 1);
    std::string parts;
    for (std::uint64_t offset = 0; offset < size && reply.is_success(); offset += part_size) {
      const std::string number = std::to_string(offset / part_size + 1);
      reply = api_.send(address, {{"partNumber", number}, {"uploadId", id}},
                        {.method = "PUT", .body = file.read(offset, std::min(part_size, size - offset))});
      parts += fmt::format(
          "<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", number,
          boost::property_tree::xml_parser::encode_char_entities(std::string(reply.header("etag"))));
    }
    if (reply.is_success()) {
      reply = api_.send(
          address, {{"uploadId", id}},
          {.method = "POST", .body = "<CompleteMultipartUpload>" + parts + "</CompleteMultipartUpload>"});
    }
    if (aws_error_code(reply) == "NoSuchUpload") reply.trouble = describe_aws_error(reply);
    abandon_uploads(address);
    return reply;
  }

  /// Ends the unfinished uploads to an address, whose parts would be paid for unseen. A job that may not list
  /// or end uploads goes on without.
  void abandon_uploads(const ObjectAddress& address) {
    const Xml xml = xml_of(
        api_.attempt({address.scheme, address.bucket}, {{"uploads", ""}, {"prefix", address.name}}, {}));
    for (const auto& [tag, item] : xml.get_child("ListMultipartUploadsResult", xml)) {
      if (tag == "Upload" && item.get("Key", "") == address.name)
        static_cast<void>(
            api_.attempt(address, {{"uploadId", item.get("UploadId", "")}}, {.method = "DELETE"}));
    }
  }

  S3Api api_;
};

}  // namespace

std::shared_ptr<FileSystem> s3_files(const Stores& stores, Access /*access*/) {
  return files_in(std::make_unique<S3>(stores.s3));
}

}  // namespace tidemark::io::detail
