#include "avro/registry.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <new>
#include <utility>

#include "avro/json.hpp"
#include "text.hpp"

namespace tidemark::io::detail::avro {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_references = 1000;

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

std::string owned(char* text) {
  if (!text) throw std::bad_alloc();
  return CurlText(text, curl_free).get();
}

std::string escaped(std::string_view text) {
  return owned(curl_easy_escape(nullptr, std::string(text).c_str(), 0));
}

std::string unescaped(std::string_view text) {
  return owned(curl_easy_unescape(nullptr, std::string(text).c_str(), 0, nullptr));
}

struct Address {
  std::string url;
  std::optional<std::string_view> credentials;
};

/// Passwords are often pasted with a `/` or an `@` in them, which a URL parser would take for a path or a
/// host, and so show. All before the last `@` is taken out first.
Address address_of(std::string_view url) {
  const std::string scheme = lower_case(url.substr(0, url.find("://"))) + "://";
  Address address;
  if (scheme == "http://" || scheme == "https://") {
    std::string_view rest = url.substr(std::min(scheme.size(), url.size()));
    if (const std::size_t at = rest.rfind('@'); at != std::string_view::npos) {
      address.credentials = rest.substr(0, at);
      rest.remove_prefix(at + 1);
    }
    address.url = scheme + std::string(rest.substr(0, rest.find_last_not_of('/') + 1));
  }
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (address.url.empty() || address.url.find_first_of("?#,") != std::string::npos ||
      curl_url_set(parsed.get(), CURLUPART_URL, address.url.c_str(), 0) != CURLUE_OK) {
    throw InvalidPipeline(
        "the schema registry's URL is malformed; write one, like http://HOST:8081 or "
        "https://USER:PASSWORD@HOST");
  }
  return address;
}

std::size_t append_to_body(char* bytes, std::size_t /*one*/, std::size_t size, void* body) {
  auto& text = *static_cast<std::string*>(body);
  if (text.size() + size > 2 * max_schema_size) return 0;
  text.append(bytes, size);
  return size;
}

int abort_if_stopped(void* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<const std::stop_token*>(stop)->stop_requested() ? 1 : 0;
}

void pause(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
}

}  // namespace

Registry::Registry(const AvroOptions& options)
    : curl_(curl_easy_init(), curl_easy_cleanup),
      patience_(options.patience),
      stop_(options.stop),
      notify_(options.notify ? options.notify : [](std::string_view) {}) {
  CURL* curl = curl_.get();
  if (!curl) throw std::bad_alloc();
  const auto [url, credentials] = address_of(options.registry);
  url_ = url;
  if (credentials) {
    const std::size_t colon = credentials->find(':');
    curl_easy_setopt(curl, CURLOPT_USERNAME, unescaped(credentials->substr(0, colon)).c_str());
    if (colon != std::string_view::npos)
      curl_easy_setopt(curl, CURLOPT_PASSWORD, unescaped(credentials->substr(colon + 1)).c_str());
  }
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 5L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, 30L);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_to_body);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, abort_if_stopped);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &stop_);
}

SharedSchema Registry::fetch(std::int32_t id) {
  const std::optional<Value> entry = id < 0 ? std::nullopt : look_up(fmt::format("/schemas/ids/{}", id));
  if (!entry) {
    throw BadInput(about(fmt::format("has no schema {}; check that the producer uses this registry", id)));
  }
  if (const std::string_view type = text_of(member_of(*entry, "schemaType"));
      !type.empty() && type != "AVRO") {
    throw BadInput(
        fmt::format("schema {} is {}, and only Avro can be read; skip bad records", id, abridged(type)));
  }
  try {
    std::set<std::string> asked;
    std::vector<std::string> references;
    fetch_references(*entry, asked, references);
    return std::make_shared<const Schema>(text_of(member_of(*entry, "schema")), references);
  } catch (const BadInput& error) {
    throw BadInput(
        fmt::format("schema {} is not an Avro schema: {}; correct the producer", id, error.what()));
  }
}

void Registry::fetch_references(const Value& entry, std::set<std::string>& asked,
                                std::vector<std::string>& texts) {
  for (const Value& reference : items_of(member_of(entry, "references"))) {
    const std::string_view subject = text_of(member_of(reference, "subject"));
    const std::int64_t version = integer_of(member_of(reference, "version"), -1);
    // Old messages may need a version that has since been deleted, which a registry keeps.
    const std::string path = fmt::format("/subjects/{}/versions/{}?deleted=true", escaped(subject), version);
    if (!asked.insert(path).second) continue;
    if (asked.size() > max_references)
      throw BadInput(fmt::format("it has over {} references", max_references));
    const std::optional<Value> referred = look_up(path);
    if (!referred) {
      throw BadInput(
          fmt::format("it refers to version {} of {}, which is gone", version, in_quotes(subject)));
    }
    fetch_references(*referred, asked, texts);
    texts.emplace_back(text_of(member_of(*referred, "schema")));
  }
}

/// Nothing only if the registry itself says that there is no such thing. Any server says 404 to a wrong URL,
/// and taking that for an answer would make every message bad.
std::optional<Value> Registry::look_up(const std::string& path) {
  const Reply reply = get_patiently(path);
  Value json = parse_json(reply.body).value_or(Value{});
  if (reply.status == 200 && member_of(json, "schema").is_text()) return json;
  if (reply.status == 404 && integer_of(member_of(json, "error_code"), 0) / 100 == 404) return std::nullopt;
  if (reply.status == 401 || reply.status == 403) {
    throw Error(
        about(fmt::format("refuses access (HTTP {}); check USER:PASSWORD@ in its URL", reply.status)));
  }
  throw Error(
      about(fmt::format("does not answer as one (HTTP {} for {}); check its URL", reply.status, path)));
}

Registry::Reply Registry::get_patiently(const std::string& path) {
  for (Duration delay = 20ms; !stop_.stop_requested(); delay = std::min<Duration>(2 * delay, 5s)) {
    Reply reply = get(path);
    if (reply.trouble.empty()) {
      if (std::exchange(down_since_, std::nullopt)) notify_(about("answers again"));
      return reply;
    }
    if (stop_.stop_requested()) break;
    if (!down_since_) {
      down_since_ = Clock::now();
      notify_(about(fmt::format("is down ({}); trying again for {}", reply.trouble, to_string(patience_))));
    }
    const Duration left = patience_ - std::chrono::floor<Duration>(Clock::now() - *down_since_);
    if (left <= Duration{}) {
      throw Error(about(fmt::format("has been down for {} ({}); check its URL, and run again when it is up",
                                    to_string(patience_), reply.trouble)));
    }
    pause(std::min(delay, left), stop_);
  }
  throw Error(about("had not answered when the run was stopped"));
}

Registry::Reply Registry::get(const std::string& path) {
  Reply reply;
  curl_easy_setopt(curl_.get(), CURLOPT_URL, (url_ + path).c_str());
  curl_easy_setopt(curl_.get(), CURLOPT_WRITEDATA, &reply.body);
  switch (const CURLcode code = curl_easy_perform(curl_.get())) {
    case CURLE_OK: curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &reply.status); break;
    case CURLE_PEER_FAILED_VERIFICATION:
      throw Error(about(
          "has a certificate that is not trusted; check the host, or add its authority to the system's"));
    case CURLE_WRITE_ERROR: throw Error(about("sends more than any schema needs; check its URL"));
    default: reply.trouble = curl_easy_strerror(code);
  }
  if (reply.status >= 500 || reply.status == 408 || reply.status == 429) {
    reply.trouble = fmt::format("HTTP {}", reply.status);
  }
  return reply;
}

std::string Registry::about(std::string_view what) const {
  return fmt::format("the schema registry at {} {}", url_, what);
}

}  // namespace tidemark::io::detail::avro
