#include "cloud_storage/listing.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <span>
#include <utility>

#include "tidemark/io/detail/json.hpp"
#include "tidemark/sources/detail/glob.hpp"

namespace tidemark::io::detail {
namespace {

std::vector<std::string> parts_of(std::string_view name) {
  std::vector<std::string> parts(1);
  for (const char c : name) {
    if (c == '/') {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

bool matches(std::span<const std::string> glob, std::span<const std::string> name, bool with_hidden) {
  if (glob.empty() || name.empty()) return glob.empty() && name.empty();
  const bool any_depth = glob[0] == "**";
  if (any_depth && matches(glob.subspan(1), name, with_hidden)) return true;
  if (fnmatch(glob[0].c_str(), name[0].c_str(), FNM_PERIOD | FNM_NOESCAPE) != 0) return false;
  if (!with_hidden && is_hidden_by_hadoop(glob[0], name[0])) return false;
  return matches(glob.subspan(1), name.subspan(1), with_hidden) ||
         (any_depth && matches(glob, name.subspan(1), with_hidden));
}

StoredObject object_from(const Value& item, const std::string& bucket) {
  StoredObject object{{bucket, std::string(text_of(member_of(item, "name")))}};
  // Google's JSON has 64-bit numbers as strings.
  object.generation = integer_of(to_number_or_null(member_of(item, "generation")), -1);
  object.size = integer_of(to_number_or_null(member_of(item, "size")), -1);
  object.gzip_encoded = text_of(member_of(item, "contentEncoding")) == "gzip";
  if (object.generation < 0 || object.size < 0)
    throw Error(fmt::format("{} is listed without its size or generation; check the endpoint", object.uri()));
  return object;
}

/// This needs no permission to list the bucket.
StoredObject named_object(GoogleApi& api, const ObjectAddress& address) {
  const Value item = api.find(address.path(), "read " + address.uri());
  if (item.is_null()) {
    throw InvalidPipeline(
        fmt::format("there is no object {0}; check the name, or to read a folder's objects, give '{0}/*'",
                    address.uri()));
  }
  return object_from(item, address.bucket);
}

std::vector<StoredObject> matching_objects(GoogleApi& api, const ObjectAddress& pattern, std::size_t wildcard,
                                           Notify notify) {
  const bool in_one_folder =
      pattern.name.find('/', wildcard) == std::string::npos && !pattern.name.ends_with("**");
  const std::string query =
      fmt::format("{}?prefix={}{}&fields={}", pattern.listing_path(),
                  url_escaped(pattern.name.substr(0, wildcard)), in_one_folder ? "&delimiter=%2F" : "",
                  url_escaped("nextPageToken,items(name,generation,size,contentEncoding)"));
  const std::vector<std::string> glob = parts_of(pattern.name);
  std::vector<StoredObject> found;
  std::string token;
  do {
    const HttpReply reply =
        api.send({.url = token.empty() ? query : query + "&pageToken=" + url_escaped(token)});
    if (reply.status == 404)
      throw InvalidPipeline(fmt::format("there is no bucket gs://{}; check its name", pattern.bucket));
    const Value page = api.json_of(reply, "list " + pattern.uri());
    for (const Value& item : items_of(member_of(page, "items"))) {
      const std::string_view name = text_of(member_of(item, "name"));
      if (name == pattern.name) return {object_from(item, pattern.bucket)};
      // Consoles make an empty object to stand for a folder.
      if (name.ends_with('/')) continue;
      if (const std::vector<std::string> parts = parts_of(name); matches(glob, parts, false)) {
        found.push_back(object_from(item, pattern.bucket));
      } else if (notify && matches(glob, parts, true)) {
        std::exchange(notify,
                      nullptr)(note_on_hidden(ObjectAddress{pattern.bucket, std::string(name)}.uri()));
      }
    }
    token = text_of(member_of(page, "nextPageToken"));
  } while (!token.empty());
  return found;
}

}  // namespace

ObjectAddress ObjectAddress::parse(std::string_view uri) {
  constexpr std::string_view scheme = "gs://";
  const std::string_view rest = uri.starts_with(scheme) ? uri.substr(scheme.size()) : "";
  const std::string_view bucket = rest.substr(0, rest.find('/'));
  if (bucket.empty() || bucket.starts_with('.') || bucket.find_first_of("*?[") != std::string_view::npos)
    throw InvalidPipeline(fmt::format("{} does not name one bucket; write gs://BUCKET/NAME", uri));
  if (rest == bucket || rest.ends_with('/')) {
    throw InvalidPipeline(
        fmt::format("{0} is a folder; to read its objects, give '{0}{1}*'", uri, rest == bucket ? "/" : ""));
  }
  return {std::string(bucket), std::string(rest.substr(bucket.size() + 1))};
}

std::vector<StoredObject> list_objects(GoogleApi& api, const ObjectAddress& pattern, const Notify& notify) {
  const std::size_t wildcard = pattern.name.find_first_of("*?[");
  if (wildcard == std::string::npos) return {named_object(api, pattern)};
  std::vector<StoredObject> found = matching_objects(api, pattern, wildcard, notify);
  if (found.empty())
    throw InvalidPipeline(fmt::format("no object matches {}; check the pattern", pattern.uri()));
  std::ranges::sort(found, {}, &StoredObject::name);
  return found;
}

}  // namespace tidemark::io::detail
