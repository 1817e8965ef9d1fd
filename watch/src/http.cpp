#include "http.hpp"

#include <fmt/core.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <charconv>
#include <map>
#include <thread>

#include "tidemark/detail/clock.hpp"
#include "tidemark/error.hpp"

namespace tidemark::watch {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;
using namespace std::chrono_literals;

constexpr std::size_t most_header_bytes = 16'384;
constexpr std::size_t most_connections = 128;
constexpr auto time_for_a_request = 5s;

/// A page asks each second, and a browser may slow down one that is out of sight.
constexpr auto time_for_a_viewer = 5s;

/// The name of the page that sent a request, or empty unless it is one that will ask again.
std::string viewer_of(std::string_view target) {
  constexpr std::string_view mark = "?viewer=";
  const std::size_t at = target.find(mark);
  return at == std::string_view::npos ? "" : std::string{target.substr(at + mark.size(), 32)};
}

std::string_view without_brackets(std::string_view host) {
  return host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host;
}

tcp::endpoint resolve(asio::io_context& context, std::string_view address) {
  const std::size_t colon = address.rfind(':');
  const std::uint16_t port = port_of(address);
  if (colon == 0 || colon == std::string_view::npos) return {asio::ip::address_v4::loopback(), port};
  return tcp::resolver{context}
      .resolve(without_brackets(address.substr(0, colon)), std::to_string(port))
      .begin()
      ->endpoint();
}

/// A web page can point a name of its own at a loopback address, and would then be allowed to read from it.
bool is_local_name(std::string_view host) {
  const std::string name{host.starts_with('[') ? without_brackets(host) : host.substr(0, host.find(':'))};
  beast::error_code not_a_number;
  asio::ip::make_address(name, not_a_number);
  return !not_a_number || name.empty() || name == "localhost" || name.ends_with(".localhost");
}

http::response<http::string_body> response_with(Page page, bool only_head) {
  http::response<http::string_body> response{static_cast<http::status>(page.status), 11,
                                             std::move(page.body)};
  response.set(http::field::content_type, page.type);
  response.set(http::field::cache_control, "no-store");
  response.set(http::field::allow, "GET, HEAD");
  response.set("X-Content-Type-Options", "nosniff");
  response.set("Content-Security-Policy", "default-src 'self'; img-src data:");
  response.keep_alive(false);
  response.prepare_payload();
  if (only_head) response.body().clear();
  return response;
}

}  // namespace

std::uint16_t port_of(std::string_view address) {
  const std::string_view digits = address.substr(address.rfind(':') + 1);
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), port);
  if (error == std::errc{} && end == digits.end()) return port;
  throw InvalidPipeline(
      fmt::format("`{}` is no address to serve on; give a port such as 8080, or HOST:PORT", address));
}

class HttpServer::Listener {
 public:
  Listener(std::string_view address, Calls calls)
      : calls_(std::move(calls)), acceptor_(context_, resolve(context_, address)) {
    const tcp::endpoint own = acceptor_.local_endpoint();
    const std::string host = own.address().to_string();
    url_ = fmt::format("http://{}:{}/", own.address().is_v6() ? '[' + host + ']' : host, own.port());
    only_local_ = own.address().is_loopback();
    asio::co_spawn(context_, tick(), asio::detached);
    asio::co_spawn(context_, accept(), asio::detached);
    thread_ = std::jthread{[this] { context_.run(); }};
  }

  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() {
    try {
      asio::co_spawn(context_, close(), [this](const std::exception_ptr&) { context_.stop(); });
    } catch (...) {
      context_.stop();  // Open pages then miss the end, but the thread can be joined.
    }
  }

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  asio::awaitable<void> pause(std::chrono::milliseconds time) {
    asio::steady_timer timer{context_, time};
    co_await timer.async_wait(asio::use_awaitable);
  }

  asio::awaitable<void> tick() {
    while (true) {
      calls_.each_second();
      forget_absent_viewers();
      co_await pause(1s);
    }
  }

  asio::awaitable<void> close() {
    is_closing_ = true;
    for (forget_absent_viewers(); !viewers_.empty(); forget_absent_viewers()) co_await pause(20ms);
  }

  void forget_absent_viewers() {
    const auto since = clock_.steady_time() - time_for_a_viewer;
    std::erase_if(viewers_, [since](const auto& viewer) { return viewer.second < since; });
  }

  asio::awaitable<void> accept() {
    while (true) {
      while (connections_ >= most_connections) co_await pause(50ms);
      auto [error, socket] = co_await acceptor_.async_accept(asio::as_tuple(asio::use_awaitable));
      if (error) {
        co_await pause(100ms);
        continue;
      }
      ++connections_;
      asio::co_spawn(context_, serve(beast::tcp_stream{std::move(socket)}),
                     [this](const std::exception_ptr& /*client_has_gone*/) { --connections_; });
    }
  }

  asio::awaitable<void> serve(beast::tcp_stream stream) {
    stream.expires_after(time_for_a_request);
    beast::flat_buffer buffer;
    http::request_parser<http::empty_body> parser;
    parser.header_limit(most_header_bytes);
    const auto [error, size] =
        co_await http::async_read_header(stream, buffer, parser, asio::as_tuple(asio::use_awaitable));
    auto response = error ? response_with(refusal_of(error), false)
                          : response_with(answer(parser.get()), parser.get().method() == http::verb::head);
    const std::string viewer = response.result() == http::status::ok ? viewer_of(parser.get().target()) : "";
    const bool is_last_answer = is_closing_;
    if (!viewer.empty() && !is_last_answer && viewers_.size() < most_connections)
      viewers_[viewer] = clock_.steady_time();
    co_await http::async_write(stream, response, asio::use_awaitable);
    if (is_last_answer) viewers_.erase(viewer);
    stream.socket().shutdown(tcp::socket::shutdown_send);
    // To close with bytes unread would reset the connection, and the client might lose the response.
    while (true) co_await stream.async_read_some(buffer.prepare(4096), asio::use_awaitable);
  }

  static Page refusal_of(beast::error_code error) {
    return {.status = error == http::error::header_limit ? 431U : 400U, .body = error.message() + '\n'};
  }

  [[nodiscard]] Page answer(const http::request<http::empty_body>& request) const {
    if (request.method() != http::verb::get && request.method() != http::verb::head)
      return {.status = 405, .body = "this server is read-only\n"};
    if (only_local_ && !is_local_name(request[http::field::host]))
      return {.status = 421,
              .body = "this server answers to localhost; to use another name, serve on 0.0.0.0\n"};
    const std::string_view target = request.target();
    return calls_.get(target.substr(0, target.find('?')));
  }

  Calls calls_;
  const detail::Clock& clock_ = detail::real_clock();  ///< Asio's timers go by it too.
  std::string url_;
  bool only_local_ = true;
  std::size_t connections_ = 0;
  std::map<std::string, detail::SteadyTime> viewers_;  ///< When each last asked.
  bool is_closing_ = false;
  asio::io_context context_{1};
  tcp::acceptor acceptor_;
  std::jthread thread_;
};

HttpServer::HttpServer(std::string_view address, Calls calls) try
    : listener_(std::make_unique<Listener>(address, std::move(calls))) {
} catch (const boost::system::system_error& error) {
  throw Error(fmt::format("cannot serve on {}: {}; give another address, or port 0 for any that is free",
                          address, error.code().message()));
}

HttpServer::~HttpServer() = default;

const std::string& HttpServer::url() const { return listener_->url(); }

}  // namespace tidemark::watch
