#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "tidemark/io/kafka.hpp"

namespace tidemark::testing {

/// `TIDEMARK_TEST_KAFKA`: the broker that all tests share. Without one they should skip.
[[nodiscard]] std::optional<std::string> shared_broker();

/// The shared broker's `tls` or `sasl` listener, unless it was not this checkout's script that started it.
[[nodiscard]] std::optional<KafkaConnection> shared_listener(const std::string& name);

/// A broker for one test to stop and start. It is removed with its files, even if the test crashes.
class PrivateBroker {
 public:
  PrivateBroker();

  [[nodiscard]] const std::string& address() const { return address_; }

  /// It comes back with the same address and topics.
  void start() const;
  void stop() const;

 private:
  /// A process that removes the broker once a pipe from this one closes.
  class Remover {
   public:
    explicit Remover(const std::string& directory);
    Remover(const Remover&) = delete;
    Remover& operator=(const Remover&) = delete;
    ~Remover();

   private:
    pid_t id_ = 0;
    int pipe_ = -1;
  };

  std::string directory_;
  Remover remover_;
  std::string address_;
};

}  // namespace tidemark::testing
