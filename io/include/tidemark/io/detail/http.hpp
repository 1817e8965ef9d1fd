#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/stores.hpp"

namespace tidemark::io::detail {

struct HttpLogin {
  std::string user;
  std::string password;
};

/// Who signs a request to Amazon's services, and for which.
struct AwsSigner {
  AwsCredentials credentials;
  std::string region;
  std::string service;
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  std::vector<std::string> headers;  ///< Each is `Name: value`.
  std::string_view body;
  std::optional<HttpLogin> login;

  /// The query must then be sorted, with a `=` in each part.
  std::optional<AwsSigner> signer;

  bool is_repeatable = false;  ///< It does no harm if it arrives twice, as is taken for granted of a GET.
  bool avoids_proxy = false;   ///< Requests to this machine always do.

  std::size_t most_bytes = std::size_t{64} << 20U;  ///< A longer answer is a fault.
  std::chrono::seconds timeout{};                   ///< With none, only a minute's silence ends a request.
  std::stop_token cancel;
};

struct HttpReply {
  long status = 0;                                          ///< Zero if none came.
  std::map<std::string, std::string, std::less<>> headers;  ///< By their names in lower case.
  std::string body;                                         ///< As much of it as came.

  std::string
      trouble;  ///< Not empty if asking again may help: the answer was cut off, or the server is unwell.
  std::string fault;  ///< Not empty if there is no answer, and will be none. It follows the server's name.

  [[nodiscard]] bool is_success() const { return status / 100 == 2; }

  /// Empty if there is none.
  [[nodiscard]] std::string_view header(std::string_view name) const;
};

/// Keeps a connection open between requests, and follows no redirect. For one thread at a time.
class HttpClient {
 public:
  HttpClient();

  [[nodiscard]] HttpReply send(const HttpRequest& request);

 private:
  std::unique_ptr<void, void (*)(void*)> curl_;
};

/// As many clients as there are requests at once. Safe on several threads.
class HttpClients {
 public:
  [[nodiscard]] HttpReply send(const HttpRequest& request) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) idle_.emplace_back();
    HttpClient client = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    HttpReply reply = client.send(request);
    lock.lock();
    idle_.push_back(std::move(client));
    return reply;
  }

 private:
  std::mutex mutex_;
  std::vector<HttpClient> idle_;
};

/// For one part of a path, or a value in a query or a form.
[[nodiscard]] std::string url_escaped(std::string_view text);
[[nodiscard]] std::string url_unescaped(std::string_view text);

/// Whether this is one `http://` or `https://` address, without credentials, to which a path can be added.
[[nodiscard]] bool is_base_url(const std::string& url);

/// Whether what is sent to such an address is encrypted, or stays on this machine.
[[nodiscard]] bool is_confidential(const std::string& url);

}  // namespace tidemark::io::detail
