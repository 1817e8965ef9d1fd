#pragma once

#include <chrono>
#include <stop_token>
#include <string>

#include "tidemark/source.hpp"
#include "tidemark/time.hpp"

namespace tidemark {

/// How to reach a schema registry with Confluent's REST interface.
struct RegistryOptions {
  /// `http://` or `https://`, then `USER:PASSWORD@` if it asks, then `HOST:PORT` and any path, such as
  /// `/contexts/.staging`. No error or note repeats the user or the password.
  std::string url;

  /// While the registry is down, the run waits and asks again. After this long it fails.
  Duration retry_for = std::chrono::minutes{10};

  /// Ends such a wait, which `Pipeline::stop` and `drain` cannot do. Request it just after calling either.
  std::stop_token stop;

  /// Told when an outage begins and ends, and of a schema that lacks a wanted field.
  Notify notify;

  /// How long to keep asking for an id that the registry lacks, as a replica may be behind.
  Duration lag = std::chrono::seconds{20};
};

}  // namespace tidemark
