#include "kafka/handle.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <future>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

namespace tidemark::io::detail {
namespace {

constexpr std::chrono::seconds closing_timeout{5};

/// The sockets of one handle, which its brokers' threads connect and close.
class BrokerSockets {
 public:
  /// Gives 0 or an error number, and does not wait.
  int connect(int socket, const sockaddr* address, socklen_t size) {
    const std::scoped_lock lock(mutex_);
    if (hung_up_) return ECONNABORTED;
    if (::connect(socket, address, size) != 0 && errno != EINPROGRESS) return errno;
    open_.insert(socket);
    return 0;
  }

  int close(int socket) {
    const std::scoped_lock lock(mutex_);
    open_.erase(socket);
    closed_.notify_all();
    return ::close(socket);
  }

  /// Returns when librdkafka has closed them all, and so can get no more responses. Needs no broker's help.
  void hang_up() {
    std::unique_lock lock(mutex_);
    hung_up_ = true;
    for (const int socket : open_) shutdown(socket, SHUT_RDWR);
    closed_.wait(lock, [this] { return open_.empty(); });
  }

 private:
  std::mutex mutex_;
  std::condition_variable closed_;
  std::set<int> open_;
  bool hung_up_ = false;
};

}  // namespace

struct KafkaHandle::State {
  static State& of(void* opaque) { return *static_cast<State*>(opaque); }

  void attach_to(rd_kafka_conf_t* conf) {
    rd_kafka_conf_set_opaque(conf, this);
    // Whatever matters in the log also comes as an error.
    rd_kafka_conf_set_log_cb(conf, [](const rd_kafka_t*, int, const char*, const char*) {});
    rd_kafka_conf_set_error_cb(conf, [](rd_kafka_t*, int code, const char* reason, void* self) {
      of(self).callbacks.on_error(static_cast<rd_kafka_resp_err_t>(code), reason);
    });
    rd_kafka_conf_set_connect_cb(
        conf, [](int socket, const sockaddr* address, int size, const char*, void* self) {
          return of(self).sockets.connect(socket, address, static_cast<socklen_t>(size));
        });
    rd_kafka_conf_set_closesocket_cb(conf,
                                     [](int socket, void* self) { return of(self).sockets.close(socket); });
    if (callbacks.on_delivery) {
      rd_kafka_conf_set_dr_msg_cb(conf, [](rd_kafka_t*, const rd_kafka_message_t* message, void* self) {
        of(self).callbacks.on_delivery(*message);
      });
    }
    if (callbacks.on_request) rd_kafka_conf_interceptor_add_on_new(conf, "tidemark", intercept, this);
  }

  static rd_kafka_resp_err_t intercept(rd_kafka_t* made, const rd_kafka_conf_t*, void* self, char*,
                                       std::size_t) {
    return rd_kafka_interceptor_add_on_request_sent(made, "tidemark", note_request, self);
  }

  static rd_kafka_resp_err_t note_request(rd_kafka_t*, int, const char*, std::int32_t broker,
                                          std::int16_t api_key, std::int16_t, std::int32_t, std::size_t,
                                          void* self) {
    of(self).callbacks.on_request(broker, api_key);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  }

  // A fetch stays in flight when its partition is stopped. If its answer is "offset out of range", and comes
  // once `rd_kafka_destroy` has disabled the queues, librdkafka 2.0.2 runs the offset reset on the broker's
  // thread, which locks the partition twice. So a consumer's connections end first.
  void close() {
    if (rd_kafka_type(handle.get()) == RD_KAFKA_CONSUMER) sockets.hang_up();
    handle.reset();
  }

  Callbacks callbacks;
  BrokerSockets sockets;
  Owned<rd_kafka_t> handle;
};

KafkaHandle::KafkaHandle(rd_kafka_type_t type, Owned<rd_kafka_conf_t> conf, Callbacks callbacks,
                         std::span<char> why)
    : state_(std::make_shared<State>()) {
  state_->callbacks = std::move(callbacks);
  state_->attach_to(conf.get());
  rd_kafka_conf_t* const given = conf.release();
  state_->handle.reset(rd_kafka_new(type, given, why.data(), why.size()));
  if (!state_->handle) conf.reset(given);
}

// librdkafka also waits for name lookups, and most of its releases have other ways to hang here. A handle
// that is closing owes nothing, so the worst that comes of leaving it behind is a leak.
KafkaHandle::~KafkaHandle() {
  if (!state_->handle) return;
  try {
    std::packaged_task<void()> closing([state = state_] { state->close(); });
    const std::future<void> closed = closing.get_future();
    std::thread closer(std::move(closing));
    closed.wait_for(closing_timeout) == std::future_status::ready ? closer.join() : closer.detach();
  } catch (const std::exception&) {
    state_->close();  // No thread could be had.
  }
}

rd_kafka_t* KafkaHandle::get() const { return state_->handle.get(); }

}  // namespace tidemark::io::detail
