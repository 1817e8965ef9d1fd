#pragma once

#include <string>
#include <string_view>

#include "tidemark/io/value.hpp"

namespace tidemark::io::detail {

/// The credentials in a file, which a token service takes in exchange for access tokens.
class GoogleKey {
 public:
  /// Throws `InvalidPipeline` unless the file is a service account's key or a user's saved login.
  explicit GoogleKey(const std::string& path);

  [[nodiscard]] const std::string& token_url() const { return token_url_; }

  /// The form to post there.
  [[nodiscard]] std::string grant(std::string_view scope, Timestamp now) const;

 private:
  [[nodiscard]] std::string_view field(const char* name) const;
  [[nodiscard]] std::string signed_claims(std::string_view scope, Timestamp now) const;
  [[noreturn]] void refuse(std::string_view fault) const;

  std::string path_;
  Value json_;
  std::string token_url_;
};

}  // namespace tidemark::io::detail
