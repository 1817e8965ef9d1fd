#include "kafka/direct/connections.hpp"

// Asio 1.81 uses std::exchange without including it.
#include <utility>
//
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/endian/buffers.hpp>

#include <deque>
#include <limits>
#include <map>

#include "kafka/direct/wire.hpp"

namespace tidemark::sources {
namespace {

namespace asio = boost::asio;
using asio::use_awaitable;
using asio::ip::tcp;
using Limits = BrokerConnections::Limits;
using OnResponse = BrokerConnections::OnResponse;

/// A broker answers in order. Whatever goes wrong closes the connection for good, and fails all that waits.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(const asio::any_io_executor& executor, BrokerAddress broker, Limits limits)
      : broker_(std::move(broker)),
        limits_(limits),
        socket_(executor),
        doorbell_(executor),
        deadline_(executor) {}

  void open() { spawn(receive()); }
  [[nodiscard]] bool is_closed() const { return closed_; }

  void send(const std::string& request, OnResponse on_response) {
    unsent_.sized<std::int32_t>(request);
    waiting_.push_back(std::move(on_response));
    if (waiting_.size() == 1) renew_deadline();
    doorbell_.cancel();
  }

 private:
  void spawn(asio::awaitable<void> task) {
    asio::co_spawn(socket_.get_executor(), std::move(task),
                   [self = shared_from_this()](const std::exception_ptr&) { self->close(); });
  }

  asio::awaitable<void> receive() {
    tcp::resolver resolver(socket_.get_executor());
    const std::string port = std::to_string(broker_.port);
    const auto endpoints = co_await resolver.async_resolve(broker_.host, port, use_awaitable);
    if (closed_) co_return;
    co_await asio::async_connect(socket_, endpoints, use_awaitable);
    socket_.set_option(tcp::no_delay(true));
    spawn(transmit());

    while (true) {
      boost::endian::big_uint32_buf_t size{0};
      co_await asio::async_read(socket_, asio::buffer(&size, sizeof size), use_awaitable);
      if (size.value() > limits_.response_size) co_return;
      ResponseBytes response(size.value(), boost::container::default_init);
      co_await asio::async_read(socket_, asio::buffer(response.data(), response.size()), whole,
                                use_awaitable);
      if (waiting_.empty()) co_return;
      waiting_.front()(std::move(response));
      waiting_.pop_front();
      renew_deadline();
    }
  }

  asio::awaitable<void> transmit() {
    while (!closed_) {
      const WireWriter requests = std::exchange(unsent_, {});
      if (requests.bytes().empty()) {
        doorbell_.expires_at(asio::steady_timer::time_point::max());
        co_await doorbell_.async_wait(asio::as_tuple(use_awaitable));
      } else {
        co_await asio::async_write(socket_, asio::buffer(requests.bytes()), use_awaitable);
      }
    }
  }

  /// By default Asio reads 64 KiB at a time.
  static std::size_t whole(const boost::system::error_code& error, std::size_t /*so_far*/) {
    return error ? 0 : std::numeric_limits<std::size_t>::max();
  }

  void renew_deadline() {
    deadline_.expires_after(limits_.max_wait);
    deadline_.async_wait([self = shared_from_this()](const boost::system::error_code& cancelled) {
      if (!cancelled && !self->waiting_.empty()) self->close();
    });
  }

  void close() {
    closed_ = true;
    if (socket_.is_open()) socket_.close();
    doorbell_.cancel();
    deadline_.cancel();
    for (const OnResponse& on_response : std::exchange(waiting_, {})) on_response(std::nullopt);
  }

  BrokerAddress broker_;
  Limits limits_;
  tcp::socket socket_;
  asio::steady_timer doorbell_;
  asio::steady_timer deadline_;
  WireWriter unsent_;
  std::deque<OnResponse> waiting_;
  bool closed_ = false;
};

}  // namespace

struct BrokerConnections::State {
  Connection& connection_to(const BrokerAddress& broker) {
    std::shared_ptr<Connection>& connection = connections[broker];
    if (!connection || connection->is_closed()) {
      connection = std::make_shared<Connection>(thread.get_executor(), broker, limits);
      connection->open();
    }
    return *connection;
  }

  Limits limits;
  asio::thread_pool thread{1};
  std::map<BrokerAddress, std::shared_ptr<Connection>> connections;  // The thread's own.
};

BrokerConnections::BrokerConnections(Limits limits) : state_(std::make_unique<State>()) {
  state_->limits = limits;
}

BrokerConnections::~BrokerConnections() {
  state_->thread.stop();
  state_->thread.join();
}

void BrokerConnections::send(BrokerAddress broker, std::string request, OnResponse on_response) {
  asio::post(state_->thread, [&state = *state_, broker = std::move(broker), request = std::move(request),
                              on_response = std::move(on_response)]() mutable {
    state.connection_to(broker).send(request, std::move(on_response));
  });
}

}  // namespace tidemark::sources
