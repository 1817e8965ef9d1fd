// Takes the place of client.cpp and google_key.cpp in a build without libcurl.

#include "tidemark/io/detail/absent.hpp"

#include "http/google_key.hpp"
#include "tidemark/io/detail/http.hpp"

namespace tidemark::io::detail {
namespace {

[[noreturn]] void refuse_http() {
  refuse_absent("connectors for S3, Cloud Storage, BigQuery and schema registries", "CURL");
}

}  // namespace

// NOLINTBEGIN(readability-convert-member-functions-to-static): the headers declare them for both builds.
std::string_view HttpReply::header(std::string_view /*name*/) const { refuse_http(); }

HttpClient::HttpClient() : curl_(nullptr, nullptr) { refuse_http(); }
HttpReply HttpClient::send(const HttpRequest& /*request*/) { refuse_http(); }

GoogleKey::GoogleKey(const std::string& /*path*/) { refuse_http(); }
std::string GoogleKey::grant(std::string_view /*scope*/, Timestamp /*now*/) const { refuse_http(); }
// NOLINTEND(readability-convert-member-functions-to-static)

std::string url_escaped(std::string_view /*text*/) { refuse_http(); }
std::string url_unescaped(std::string_view /*text*/) { refuse_http(); }
bool is_base_url(const std::string& /*url*/) { refuse_http(); }
bool is_confidential(const std::string& /*url*/) { refuse_http(); }

}  // namespace tidemark::io::detail
