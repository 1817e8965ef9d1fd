#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "objects/aws_credentials.hpp"
#include "objects/object_store.hpp"

namespace tidemark::io::detail {

/// What all requests to S3 share: addresses, regions, signatures, retries and the shape of errors. Safe on
/// several threads at once.
class S3Api {
 public:
  using Query = std::map<std::string, std::string>;

  /// Reads the profiles, and sends nothing. Throws `InvalidPipeline`.
  explicit S3Api(const S3Connection& connection);

  /// One attempt, at an object or with no name at its bucket. Throws `Error` in place of a `fault`.
  [[nodiscard]] HttpReply attempt(const ObjectAddress& address, const Query& query,
                                  const HttpRequest& request);

  /// Attempts until there is no trouble, so the request must be safe to repeat.
  [[nodiscard]] HttpReply send(const ObjectAddress& address, const Query& query, HttpRequest request = {});

  // As in `GoogleApi`.
  [[nodiscard]] Outage outage(const std::stop_token& cancel = {}) const;
  [[noreturn]] void fail(const HttpReply& reply, std::string_view action) const;

 private:
  [[nodiscard]] HttpReply exchange(const ObjectAddress& address, const Query& query, HttpRequest request);
  [[nodiscard]] std::string url_of(const ObjectAddress& address, const Query& query,
                                   const std::string& region) const;
  [[nodiscard]] bool learns_region(const std::string& bucket, const HttpReply& reply);

  AwsSettings settings_;
  AwsKeys keys_{settings_, real_clock()};
  std::string server_;  // For messages.
  std::atomic<bool> is_anonymous_ = false;
  HttpClients clients_;
  std::mutex mutex_;
  std::map<std::string, std::string> regions_;  // By bucket.
};

}  // namespace tidemark::io::detail
