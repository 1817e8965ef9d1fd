#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "objects/aws_settings.hpp"
#include "tidemark/io/detail/deadline.hpp"
#include "tidemark/io/detail/http.hpp"

namespace tidemark::io::detail {

/// Finds credentials where the AWS command line does, and again before they expire. Safe on several threads.
class AwsKeys {
 public:
  /// Both must outlive this.
  AwsKeys(const AwsSettings& settings, const Clock& clock) : settings_(settings), clock_(clock) {}

  /// Without a key's id if there are none. Throws `Error` if they cannot be had.
  [[nodiscard]] AwsCredentials current();

  /// Makes `current` look again.
  void expire();

 private:
  struct Lease {
    AwsCredentials credentials;
    Timestamp expiry = Timestamp::max();
  };

  [[nodiscard]] Lease find() const;
  [[nodiscard]] Lease of_profile(const std::string& profile, int depth) const;
  [[nodiscard]] Lease of_web_identity(const std::string& token_file, const std::string& role,
                                      const std::string& session) const;
  [[nodiscard]] Lease assume_role(const std::string& action, std::string form,
                                  std::optional<AwsSigner> signer) const;
  [[nodiscard]] Lease of_instance() const;
  [[nodiscard]] static Lease lease_in(const std::string& json, std::string_view from);
  [[nodiscard]] HttpReply ask(const std::string& server, const HttpRequest& request, Duration max_wait) const;

  const AwsSettings& settings_;
  const Clock& clock_;
  std::mutex mutex_;
  AwsCredentials credentials_;
  Timestamp due_ = min_time;
};

}  // namespace tidemark::io::detail
