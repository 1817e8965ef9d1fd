#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace tidemark::watch {

struct Page {
  unsigned status = 200;
  std::string_view type = "text/plain; charset=utf-8";
  std::string body;
};

/// Throws `InvalidPipeline` for an address that is misspelled.
[[nodiscard]] std::uint16_t port_of(std::string_view address);

/// A read-only HTTP server on one thread of its own, which makes all the calls.
class HttpServer {
 public:
  struct Calls {
    std::function<Page(std::string_view path)> get;
    std::function<void()> each_second;
  };

  /// See `ServerOptions::address`, and `Server` for what it throws.
  HttpServer(std::string_view address, Calls calls);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  /// Goes on until each client that has lately asked with `?viewer=NAME` has asked once more, for five
  /// seconds at most. So an open page hears how the run has ended.
  ~HttpServer();

  [[nodiscard]] const std::string& url() const;

 private:
  class Listener;

  std::unique_ptr<Listener> listener_;
};

}  // namespace tidemark::watch
