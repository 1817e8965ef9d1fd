#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "avro/mock_registry.hpp"
#include "fuzz/target.hpp"
#include "tidemark/io/detail/descriptor.hpp"
#include "tidemark/io/detail/file_system.hpp"
#include "tidemark/io/detail/schemes.hpp"
#include "tidemark/io/schemas.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/watch/server.hpp"

// What servers answer, and what the dashboard's server is asked. Both ends are in this process, on loopback.

namespace tidemark::fuzz {
namespace {

using namespace std::string_literals;

/// The URL of a server that gives these replies in turn, and then 404. Each is a status and a body, and a
/// zero byte parts them.
std::string server_of(std::string_view replies) {
  static avro_test::MockRegistry server;
  std::deque<avro_test::MockRegistry::Reply> queue;
  while (!replies.empty()) {
    const std::string_view reply = take_line(replies, '\0');
    int status = 0;
    const char* const body = std::from_chars(reply.begin(), reply.end(), status).ptr;
    queue.push_back({std::clamp(status, 200, 599), {body, reply.end()}});
  }
  server.interpose(std::move(queue));
  return server.url();
}

bool run_registry_replies(std::string_view input) {
  bool is_good = false;
  return accepts([&] {
           const PayloadFormat format =
               schema_payloads({.registry = {.url = server_of(input), .retry_for = {}, .lag = {}}});
           const std::string payload = "\0\0\0\0\1\0"s;
           const Message message{.topic = "t", .key = payload, .payload = payload};
           const std::unique_ptr<PayloadDecoder> decoder = format({{"a"}});
           Row row(1);
           is_good = accepts<BadInput>([&] { decoder->decode_message(message, row); });
           static_cast<void>(decoder->key_of(message));
         }) ||
         is_good;
}

Inputs registry_replies_seeds() {
  const std::string references =
      R"("references":[{"name":"n.proto","subject":":.c:n","version":1}]})"s + '\0';
  return {
      R"(200{"schema":"{\"type\":\"record\",\"name\":\"R\",\"fields\":[{\"name\":\"a\",\"type\":\"E\"}]}",)" +
          references + R"(200{"schema":"{\"type\":\"enum\",\"name\":\"E\",\"symbols\":[\"x\"]}"})" + '\0' +
          "200[1]" + '\0' + R"(404{"error_code":40401})",
      R"(200{"schemaType":"PROTOBUF","schema":"import \"n.proto\"; message M { optional N a = 1; }",)" +
          references + R"(200{"schema":"CgduLnByb3RvIgMKAU4="})"};
}

bool lists(const std::string& glob, const Stores& stores) {
  using namespace io::detail;
  return accepts(
      [&] { return scheme_of(glob).connect(stores, Access::read)->list(glob, [](std::string_view) {}); });
}

bool run_s3_listing(std::string_view input) {
  use_aws_profiles("[default]\nregion = us-east-1");
  const S3Connection connection{
      .endpoint = server_of(input), .profile = "default", .credentials = {"id", "key"}, .retry_for = {}};
  return lists("s3://bucket/*", {.s3 = connection});
}

Inputs s3_listing_seeds() {
  const std::string page =
      "200<ListBucketResult><EncodingType>url</EncodingType>"
      "<Contents><Key>a+%C3%A9</Key><ETag>&quot;1&quot;</ETag><Size>2</Size></Contents>";
  return {
      page +
      "<IsTruncated>true</IsTruncated><NextContinuationToken>t</NextContinuationToken></ListBucketResult>\0"s +
      page + "</ListBucketResult>\0"s +
      "301<Error><Code>PermanentRedirect</Code><Region>eu-west-1</Region></Error>"};
}

bool run_google_listing(std::string_view input) {
  return lists("gs://bucket/*", {.google = {.endpoint = server_of(input), .retry_for = {}}});
}

Inputs google_listing_seeds() {
  return {R"(200{"items":[{"name":"a","generation":"1","size":"2"}],"nextPageToken":"t"})"s + '\0' + "200{}" +
          '\0' + R"(403{"error":{"message":"m","errors":[{"reason":"rateLimitExceeded"}]}})"};
}

std::uint16_t dashboard_port() {
  static const Pipeline pipeline;
  static const watch::Server server(pipeline, {.address = "0"});
  const std::string url = server.url();
  return static_cast<std::uint16_t>(std::stoi(url.substr(url.rfind(':') + 1)));
}

bool run_http_request(std::string_view input) {
  const sockaddr_in address{AF_INET, htons(dashboard_port()), {htonl(INADDR_LOOPBACK)}};
  const io::detail::Descriptor client(socket(AF_INET, SOCK_STREAM, 0));
  require(connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
          "the server stays up");
  send(client.get(), input.data(), input.size(), MSG_NOSIGNAL);
  shutdown(client.get(), SHUT_WR);
  std::array<char, 12> start{};
  ssize_t size = -1;
  while (size < 0) {
    size = recv(client.get(), start.data(), start.size(), MSG_WAITALL);
    require(size >= 0 || errno == EINTR, "the connection is kept");
  }
  const std::string_view status(start.data(), static_cast<std::size_t>(size));
  require(status.starts_with("HTTP/1.1 "), "every request is answered");
  return status.ends_with("200");
}

Inputs http_request_seeds() {
  return {"GET /status?viewer=a HTTP/1.1\r\nHost: [::1]:80\r\n\r\n",
          "HEAD /metrics HTTP/1.0\r\nHost: a.localhost:1\r\nContent-Length: 0\r\n\r\n"};
}

}  // namespace

constexpr Harness harness::google_listing{run_google_listing, google_listing_seeds};
constexpr Harness harness::http_request{run_http_request, http_request_seeds};
constexpr Harness harness::registry_replies{run_registry_replies, registry_replies_seeds};
constexpr Harness harness::s3_listing{run_s3_listing, s3_listing_seeds};

}  // namespace tidemark::fuzz
