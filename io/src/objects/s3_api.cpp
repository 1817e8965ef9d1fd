#include "objects/s3_api.hpp"

#include <fmt/core.h>

#include <utility>

#include "objects/aws_xml.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/glob.hpp"

namespace tidemark::io::detail {
namespace {

/// Whether the server has refused for a reason that may pass.
bool may_pass(const HttpRequest& request, const HttpReply& reply) {
  if (!reply.trouble.empty()) return reply.status >= 400;
  if (!reply.is_success()) return is_passing_aws_error(reply);
  // An answer that takes long begins as a success, and may yet be an error, or end before it says which.
  return request.method == "POST" && (xml_of(reply).empty() || !aws_error_code(reply).empty());
}

}  // namespace

S3Api::S3Api(const S3Connection& connection)
    : settings_(connection),
      server_(settings_.connection.endpoint.empty() ? "S3" : "S3 at " + settings_.connection.endpoint) {}

HttpReply S3Api::attempt(const ObjectAddress& address, const Query& query, const HttpRequest& request) {
  HttpReply reply = exchange(address, query, request);
  if (reply.status >= 300 && learns_region(address.bucket, reply)) reply = exchange(address, query, request);
  // The answer to a HEAD has no body that could say why.
  if (reply.status == 400 && (request.method == "HEAD" || aws_error_code(reply) == "ExpiredToken")) {
    keys_.expire();
    reply = exchange(address, query, request);
  }
  if (!reply.fault.empty()) throw Error(server_ + ' ' + reply.fault);
  if (may_pass(request, reply)) reply.trouble = describe_aws_error(reply);
  return reply;
}

HttpReply S3Api::send(const ObjectAddress& address, const Query& query, HttpRequest request) {
  request.is_repeatable = true;
  return outage().outlast([&] { return attempt(address, query, request); });
}

Outage S3Api::outage(const std::stop_token& cancel) const {
  const S3Connection& connection = settings_.connection;
  return {server_, connection.retry_for, cancel.stop_possible() ? cancel : connection.stop,
          connection.notify};
}

void S3Api::fail(const HttpReply& reply, std::string_view action) const {
  std::string remedy;
  if (reply.status == 401 || reply.status == 403) {
    remedy = is_anonymous_ ? advice(
                                 "; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give --s3-profile, "
                                 "or on Amazon's machines --s3-instance-credentials")
                           : "; check the credentials, what they may do, and this machine's clock";
  } else if (reply.status < 400) {
    remedy = "; check the endpoint and the region";
  }
  throw Error(fmt::format("cannot {}: {} says {}{}", action, server_, describe_aws_error(reply), remedy));
}

HttpReply S3Api::exchange(const ObjectAddress& address, const Query& query, HttpRequest request) {
  std::unique_lock lock(mutex_);
  const std::string region = regions_.try_emplace(address.bucket, settings_.connection.region).first->second;
  lock.unlock();
  request.url = url_of(address, query, region);
  // Otherwise libcurl would call the body a form.
  if (request.method != "GET" && request.method != "HEAD")
    request.headers.emplace_back("Content-Type: application/octet-stream");
  AwsCredentials credentials = keys_.current();
  is_anonymous_ = credentials.access_key_id.empty();
  if (!credentials.access_key_id.empty()) request.signer = {std::move(credentials), region, "s3"};
  return clients_.send(request);
}

std::string S3Api::url_of(const ObjectAddress& address, const Query& query, const std::string& region) const {
  const std::string& endpoint = settings_.connection.endpoint;
  // Amazon's certificates cover no host with a further dot.
  const bool is_in_host = endpoint.empty() && address.bucket.find_first_of("._") == std::string::npos &&
                          address.bucket == lower_case(address.bucket);
  std::string url = endpoint.empty() ? fmt::format("https://{}{}", is_in_host ? address.bucket + '.' : "",
                                                   amazon_host("s3", region))
                                     : endpoint;
  if (!is_in_host) (url += '/') += address.bucket;
  if (is_in_host || !address.name.empty()) {
    for (const std::string& part : parts_of(address.name)) (url += '/') += url_escaped(part);
  }
  for (char before = '?'; const auto& [name, value] : query)
    url += fmt::format("{}{}={}", std::exchange(before, '&'), name, url_escaped(value));
  return url;
}

/// Only the region is taken from a refusal, so that no answer can send a request to another host.
bool S3Api::learns_region(const std::string& bucket, const HttpReply& reply) {
  std::string region(reply.header("x-amz-bucket-region"));
  if (region.empty()) region = xml_of(reply).get("Error.Region", "");
  if (!is_region(region)) return false;
  const std::scoped_lock lock(mutex_);
  // Another thread may have learnt it since this request was sent.
  return std::exchange(regions_[bucket], region) != region || region != settings_.connection.region;
}

}  // namespace tidemark::io::detail
