#include <curl/curl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>
#include <new>
#include <span>

#include "text/text.hpp"
#include "tidemark/io/detail/http.hpp"

namespace tidemark::io::detail {
namespace {

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

std::string owned(char* text) {
  if (!text) throw std::bad_alloc();
  return std::unique_ptr<char, decltype(&curl_free)>(text, curl_free).get();
}

/// Empty if the URL is malformed, or has no such part.
std::string part_of(const std::string& url, CURLUPart part) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  char* text = nullptr;
  const bool found = curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK &&
                     curl_url_get(parsed.get(), part, &text, 0) == CURLUE_OK;
  return found ? owned(text) : "";
}

bool is_on_this_machine(const std::string& url) {
  const std::string host = part_of(url, CURLUPART_HOST);
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

CURL* new_handle() {
  // The first handle would do this, but before libcurl 7.84 not safely on several threads.
  static const CURLcode ready = curl_global_init(CURL_GLOBAL_DEFAULT);
  return ready == CURLE_OK ? curl_easy_init() : nullptr;
}

/// Empty if asking again may help.
std::string_view fault_of(CURLcode code) {
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
      return "has a certificate that is not trusted; check the host, or add its authority to the system's";
    case CURLE_SSL_CACERT_BADFILE:
      return "cannot be trusted, as this machine's certificates cannot be read; install ca-certificates";
    case CURLE_UNSUPPORTED_PROTOCOL: return "does not speak HTTP; check its URL";
    case CURLE_WRITE_ERROR: return "sends more than was asked for; check its URL";
    default: return {};
  }
}

std::string sha256_of(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

HeaderList headers_of(const HttpRequest& request) {
  std::vector<std::string> headers = request.headers;
  if (const auto& signer = request.signer) {
    headers.push_back("x-amz-content-sha256: " + sha256_of(request.body));
    if (const std::string& token = signer->credentials.session_token; !token.empty())
      headers.push_back("x-amz-security-token: " + token);
  } else {
    // Waiting for leave to send a body costs a round trip, or a second where the server ignores the question.
    // But libcurl 7 would sign this header, which it does not send.
    headers.emplace_back("Expect:");
  }
  HeaderList list(curl_slist_append(nullptr, headers.front().c_str()), curl_slist_free_all);
  for (const std::string& header : std::span(headers).subspan(1)) {
    if (!list || !curl_slist_append(list.get(), header.c_str())) throw std::bad_alloc();
  }
  return list;
}

struct Exchange {
  const HttpRequest& request;
  HttpReply reply;
};

std::size_t take_header(const char* bytes, std::size_t /*one*/, std::size_t size, Exchange* exchange) {
  const std::string_view line(bytes, size);
  if (const std::size_t colon = line.find(':'); colon != std::string_view::npos)
    exchange->reply.headers[lower_case(line.substr(0, colon))] = trim(line.substr(colon + 1));
  return size;
}

std::size_t take_body(const char* bytes, std::size_t /*one*/, std::size_t size, Exchange* exchange) {
  if (exchange->reply.body.size() + size > exchange->request.most_bytes) return 0;
  exchange->reply.body.append(bytes, size);
  return size;
}

int abort_if_cancelled(const Exchange* exchange, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return exchange->request.cancel.stop_requested() ? 1 : 0;
}

void set_up(CURL* curl, Exchange& exchange) {
  const HttpRequest& request = exchange.request;
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "tidemark");
  // libcurl would hand even this to `http_proxy`, and with it credentials that are not encrypted.
  if (request.avoids_proxy || is_on_this_machine(request.url)) curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);  // An object's name may have `..` in it.
  if (request.method == "HEAD") {
    curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  } else if (request.method != "GET") {
    // If a kept connection breaks, libcurl repeats the request by itself.
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, request.is_repeatable ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.empty() ? "" : &request.body.front());
  }
  if (request.login) {
    curl_easy_setopt(curl, CURLOPT_USERNAME, request.login->user.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, request.login->password.c_str());
  }
  if (const auto& signer = request.signer) {
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4,
                     fmt::format("aws:amz:{}:{}", signer->region, signer->service).c_str());
    curl_easy_setopt(curl, CURLOPT_USERNAME, signer->credentials.access_key_id.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, signer->credentials.secret_access_key.c_str());
  }
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 5L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, static_cast<long>(request.timeout.count()));
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 60L);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, abort_if_cancelled);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &exchange);
}

}  // namespace

std::string_view HttpReply::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view{} : found->second;
}

HttpClient::HttpClient() : curl_(new_handle(), curl_easy_cleanup) {
  if (!curl_) throw std::bad_alloc();
}

HttpReply HttpClient::send(const HttpRequest& request) {
  if (request.cancel.stop_requested()) return {.trouble = "cancelled"};
  Exchange exchange{request, {}};
  const HeaderList headers = headers_of(request);
  set_up(curl_.get(), exchange);
  curl_easy_setopt(curl_.get(), CURLOPT_HTTPHEADER, headers.get());

  HttpReply& reply = exchange.reply;
  const CURLcode code = curl_easy_perform(curl_.get());
  curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &reply.status);
  if (const std::string_view fault = fault_of(code); !fault.empty()) {
    reply.fault = fault;
  } else if (code != CURLE_OK) {
    reply.trouble = curl_easy_strerror(code);
  } else if (reply.status >= 500 || reply.status == 408 || reply.status == 429) {
    reply.trouble = fmt::format("HTTP {}", reply.status);
  }
  return std::move(reply);
}

std::string url_escaped(std::string_view text) {
  return owned(curl_easy_escape(nullptr, std::string(text).c_str(), static_cast<int>(text.size())));
}

std::string url_unescaped(std::string_view text) {
  return owned(curl_easy_unescape(nullptr, std::string(text).c_str(), 0, nullptr));
}

bool is_base_url(const std::string& url) {
  const std::string scheme = part_of(url, CURLUPART_SCHEME);
  return (scheme == "http" || scheme == "https") && url.find_first_of("?#,@") == std::string::npos;
}

bool is_confidential(const std::string& url) {
  return part_of(url, CURLUPART_SCHEME) == "https" || is_on_this_machine(url);
}

}  // namespace tidemark::io::detail
