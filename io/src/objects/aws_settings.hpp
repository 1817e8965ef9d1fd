#pragma once

#include <map>
#include <string>
#include <string_view>

#include "tidemark/io/stores.hpp"

namespace tidemark::io::detail {

/// What a connection, the environment and the files in `~/.aws` say together, in that order.
class AwsSettings {
 public:
  /// Throws `InvalidPipeline` if a file is malformed, or lacks a profile that is named.
  explicit AwsSettings(S3Connection given);

  /// A setting of a profile. Empty if it has none.
  [[nodiscard]] std::string of(const std::string& profile, const std::string& name) const;

  /// The endpoint of the service that `variable` is for, such as `AWS_ENDPOINT_URL_S3`. Empty for Amazon's
  /// own.
  [[nodiscard]] std::string endpoint(const char* variable) const;

  S3Connection connection;  ///< With its endpoint and its region.
  std::string profile;

 private:
  void read(const char* variable, std::string_view usual_name);

  std::map<std::string, std::map<std::string, std::string>> profiles_;
};

/// Whether it is safe as a part of a host's name.
[[nodiscard]] bool is_region(std::string_view text);

/// `SERVICE.REGION.amazonaws.com`.
[[nodiscard]] std::string amazon_host(std::string_view service, const std::string& region);

}  // namespace tidemark::io::detail
