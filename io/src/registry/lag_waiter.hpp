#pragma once

#include <chrono>
#include <map>
#include <stop_token>
#include <string>
#include <utility>

#include "registry/client.hpp"

namespace tidemark::io::detail::registry {

/// Asks a registry again for a schema that it lacks, since a replica may not yet have heard of a new one.
/// Waits that come to nothing draw on an allowance, so that junk cannot hold a job up for long.
class LagWaiter {
 public:
  LagWaiter(Duration lag, std::stop_token stop, Notify notify);

  /// Throws as `Client::fetch` does, and `Error` if the wait is stopped.
  [[nodiscard]] SchemaText fetch(Client& registry, const SchemaId& id, const std::string& subject);

 private:
  using Clock = std::chrono::steady_clock;

  struct Absence {
    Clock::time_point lag_ends;
    Clock::time_point ask_again;  // Its id may yet be registered.
    std::string reason;
  };

  [[nodiscard]] Clock::duration available(Clock::time_point now);

  Clock::duration lag_;
  std::stop_token stop_;
  Notify notify_;
  Clock::duration allowance_;
  Clock::time_point topped_up_ = Clock::now();
  std::map<std::pair<SchemaId, std::string>, Absence> absences_;  // By id and subject.
};

}  // namespace tidemark::io::detail::registry
