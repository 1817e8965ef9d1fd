#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "tidemark/io/detail/http.hpp"
#include "tidemark/io/detail/outage.hpp"
#include "tidemark/io/google.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::io::detail {

struct GoogleService {
  const char* name;
  const char* endpoint;
  const char* emulator_variable;
  const char* scope;
};

inline constexpr GoogleService cloud_storage_service{"Cloud Storage", "https://storage.googleapis.com",
                                                     "STORAGE_EMULATOR_HOST",
                                                     "https://www.googleapis.com/auth/devstorage.read_only"};

inline constexpr GoogleService bigquery_service{"BigQuery", "https://bigquery.googleapis.com",
                                                "BIGQUERY_EMULATOR_HOST",
                                                "https://www.googleapis.com/auth/bigquery"};

/// `connection`, with what it leaves to the environment and to defaults. Throws `InvalidPipeline` if it is
/// wrong.
[[nodiscard]] GoogleConnection settled(GoogleConnection connection, const GoogleService& service);

class GoogleTokens;

/// What Google's REST interfaces share: tokens, retries and the shape of errors. A request's URL is a path,
/// which follows the endpoint. Safe on several threads at once.
class GoogleApi {
 public:
  /// Reads the key file, and sends nothing. Throws `InvalidPipeline`.
  GoogleApi(const GoogleConnection& connection, const GoogleService& service);
  ~GoogleApi();

  /// One attempt, whose `trouble` has all that the service said. Throws `Error` in place of a `fault`.
  [[nodiscard]] HttpReply attempt(const HttpRequest& request);

  /// Attempts until there is no trouble, so the request must be safe to repeat.
  [[nodiscard]] HttpReply send(const HttpRequest& request);

  /// The JSON at a path, or null if there is no such thing. `action` is as for `fail`.
  [[nodiscard]] Value find(const std::string& path, std::string_view action);

  /// The JSON object of a successful reply. Otherwise it fails.
  [[nodiscard]] Value json_of(const HttpReply& reply, std::string_view action) const;

  /// Throws the `Error` "cannot ACTION: …", with all that the service said.
  [[noreturn]] void fail(const HttpReply& reply, std::string_view action) const;

  /// For a series of attempts. `cancel`, if it can be requested, takes the place of the connection's `stop`.
  [[nodiscard]] Outage outage(const std::stop_token& cancel = {}) const;

  [[nodiscard]] const GoogleConnection& connection() const { return connection_; }

 private:
  HttpReply exchange(HttpRequest request, const std::string& token);

  GoogleConnection connection_;
  std::string server_;                    // For messages.
  std::unique_ptr<GoogleTokens> tokens_;  // Null if anonymous.
  HttpClients clients_;
};

/// An error object of Google's, with the list of errors behind it, in full and safe to show on a terminal.
[[nodiscard]] std::string describe_errors(const Value& error, const Value& errors);

/// Whether an error's reason says that the same may work later.
[[nodiscard]] bool is_passing(const Value& error);

}  // namespace tidemark::io::detail
