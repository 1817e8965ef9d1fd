#pragma once

#include <chrono>
#include <stop_token>
#include <string>

#include "tidemark/io/google.hpp"

namespace tidemark {

/// No message repeats any part of them.
struct AwsCredentials {
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
};

/// How to reach Amazon S3, or a server that speaks its protocol. What is left empty is taken from the
/// variables and files that the AWS command line reads.
struct S3Connection {
  std::string endpoint;  ///< Such as `http://localhost:9000`. By default Amazon's.
  std::string region;    ///< By default the bucket's own.
  std::string profile;
  AwsCredentials credentials;

  /// Whether to ask the metadata service of the instance or container, if nothing else has credentials.
  /// Otherwise requests are then anonymous.
  bool instance_credentials = false;

  // As in `GoogleConnection`.
  Duration retry_for = std::chrono::minutes{5};
  std::stop_token stop;
  Notify notify;
};

/// How to reach the objects that `s3://` and `gs://` addresses name.
struct Stores {
  S3Connection s3;
  GoogleConnection google;
};

}  // namespace tidemark
