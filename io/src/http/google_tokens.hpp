#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>

#include "http/google_key.hpp"
#include "tidemark/io/detail/deadline.hpp"
#include "tidemark/io/google.hpp"

namespace tidemark::io::detail {

/// Keeps an access token, and gets another when it is due. Safe on several threads at once.
class GoogleTokens {
 public:
  /// The connection must have credentials, and outlive this. Throws `InvalidPipeline` if they are malformed.
  GoogleTokens(const GoogleConnection& connection, std::string scope, const Clock& clock);

  [[nodiscard]] std::string current();

  /// What to use once a token has been refused: the same again, if there is no other.
  [[nodiscard]] std::string after(const std::string& refused);

 private:
  void renew();
  void exchange(const GoogleKey& key);

  const GoogleConnection& connection_;
  const Clock& clock_;
  std::string scope_;
  std::optional<GoogleKey> key_;
  std::mutex mutex_;
  std::string token_;
  SteadyTime due_ = SteadyTime::max();
};

}  // namespace tidemark::io::detail
