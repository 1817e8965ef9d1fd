#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "avro/schema.hpp"
#include "tidemark/io/avro.hpp"

namespace tidemark::io::detail::avro {

/// A client of the REST interface of Confluent's schema registry. For one thread at a time.
class Registry {
 public:
  /// Throws `InvalidPipeline` if the URL is wrong.
  explicit Registry(const AvroOptions& options);

  /// Asks for a schema and those it refers to, waiting out an outage. Throws `BadInput` if the id is unknown
  /// or not of an Avro schema, and `Error` if the registry refuses to say or stays down.
  [[nodiscard]] SharedSchema fetch(std::int32_t id);

 private:
  using Clock = std::chrono::steady_clock;

  struct Reply {
    long status = 0;  // Zero if there was no whole answer.
    std::string body;
    std::string trouble;  // Not empty if asking again may help.
  };

  void fetch_references(const Value& entry, std::set<std::string>& asked, std::vector<std::string>& texts);
  std::optional<Value> look_up(const std::string& path);
  Reply get_patiently(const std::string& path);
  Reply get(const std::string& path);
  [[nodiscard]] std::string about(std::string_view what) const;

  std::string url_;  // Without the credentials, so it can be shown.
  std::unique_ptr<void, void (*)(void*)> curl_;
  Duration patience_;
  std::stop_token stop_;
  Notify notify_;
  std::optional<Clock::time_point> down_since_;
};

}  // namespace tidemark::io::detail::avro
