#pragma once

#include <chrono>
#include <map>
#include <stop_token>
#include <string>
#include <utility>

#include "registry/client.hpp"
#include "tidemark/io/detail/deadline.hpp"

namespace tidemark::io::detail::registry {

/// Asks a registry again for a schema that it lacks, since a replica may not yet have heard of a new one.
/// Waits that come to nothing draw on an allowance, so that junk cannot hold a job up for long.
class LagWaiter {
 public:
  LagWaiter(Duration lag, std::stop_token stop, Notify notify, const Clock& clock);

  /// Throws as `Client::fetch` does, and `Error` if the wait is stopped.
  [[nodiscard]] SchemaText fetch(Client& registry, const SchemaId& id, const std::string& subject);

 private:
  struct Absence {
    SteadyTime lag_ends;
    SteadyTime ask_again;  // Its id may yet be registered.
    std::string reason;
  };

  [[nodiscard]] SteadyTime::duration available(SteadyTime now);

  SteadyTime::duration lag_;
  std::stop_token stop_;
  Notify notify_;
  const Clock& clock_;
  SteadyTime::duration allowance_;
  SteadyTime topped_up_;
  std::map<std::pair<SchemaId, std::string>, Absence> absences_;  // By id and subject.
};

}  // namespace tidemark::io::detail::registry
