#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>

#include "avro/schema.hpp"
#include "registry/client.hpp"
#include "tidemark/io/avro.hpp"

namespace tidemark::io::detail::avro {

using registry::KeyFraming;
using registry::UnknownSchema;
using Registry = registry::Client;

/// Asks a registry again for a schema that it lacks, since a replica may not yet have heard of a new one.
/// Waits that come to nothing draw on an allowance, so that junk cannot hold a job up for long.
class LagWaiter {
 public:
  LagWaiter(Duration lag, std::stop_token stop, Notify notify);

  /// Throws as `Registry::fetch` does, and `Error` if the wait is stopped.
  [[nodiscard]] SharedSchema fetch(Registry& registry, std::int32_t id);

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
  std::map<std::int32_t, Absence> absences_;
};

/// What the decoders of one format share, so that the registry is asked once for each id. Safe on several
/// threads.
class Catalog {
 public:
  explicit Catalog(const AvroOptions& options);

  [[nodiscard]] bool has_registry() const { return registry_ != nullptr; }

  /// Throws as `Registry::fetch` does.
  [[nodiscard]] SharedSchema schema(std::int32_t id);

  /// The same for bytes that may only look like an id, and so deserve less patience.
  [[nodiscard]] SharedSchema schema_if_any(std::int32_t id);

  [[nodiscard]] KeyFraming key_framing(std::string_view topic);

  void notify_once(const std::string& note);

  const SharedSchema given;
  const SharedSchema given_for_keys;

 private:
  [[nodiscard]] SharedSchema find(std::int32_t id, LagWaiter& waiter);

  Notify notify_;
  std::mutex mutex_;
  std::unique_ptr<Registry> registry_;
  LagWaiter patient_;
  LagWaiter hasty_;
  std::map<std::int32_t, SharedSchema> schemas_;
  std::map<std::int32_t, std::string> unreadable_;  // Why each of these is not an Avro schema.
  std::map<std::string, KeyFraming, std::less<>> key_framings_;
  std::set<std::string> notes_;
};

}  // namespace tidemark::io::detail::avro
