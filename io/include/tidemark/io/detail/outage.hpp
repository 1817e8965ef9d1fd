#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "tidemark/io/detail/deadline.hpp"
#include "tidemark/io/detail/http.hpp"
#include "tidemark/source.hpp"
#include "tidemark/time.hpp"

namespace tidemark::io::detail {

/// Pauses that grow from 20 ms to 5 s. Each is cut by a random part, so that clients fall out of step.
class BackOff {
 public:
  /// Returns early if `stop` is requested.
  void pause(const std::stop_token& stop = {}, Duration at_most = Duration::max());

 private:
  Duration next_ = std::chrono::milliseconds{20};
};

/// Waits for a server that is in trouble, and tells the user when that begins and ends.
class Outage {
 public:
  /// `server` begins each message. `notify` may be null.
  Outage(std::string server, Duration max_wait, std::stop_token stop, Notify notify,
         const Clock& clock = real_clock());

  /// Pauses after a failed attempt. Throws `Error` once `max_wait` has passed, or `stop` is requested.
  void wait(std::string_view trouble);

  /// Called after an attempt that got its answer.
  void end();

  /// Repeats an attempt until its `HttpReply` has no trouble. Throws `Error` if it has a fault.
  [[nodiscard]] HttpReply outlast(const std::function<HttpReply()>& attempt);

  /// The server's name, then `what`.
  [[nodiscard]] std::string about(std::string_view what) const;

 private:
  std::string server_;
  Duration max_wait_;
  std::stop_token stop_;
  Notify notify_;
  const Clock* clock_;
  BackOff back_off_;
  std::optional<SteadyTime> since_;
};

}  // namespace tidemark::io::detail
