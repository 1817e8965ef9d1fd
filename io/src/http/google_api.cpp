#include "tidemark/io/detail/google_api.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "http/environment.hpp"
#include "http/google_tokens.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark::io::detail {
namespace {

std::ptrdiff_t count_of(const GoogleCredentials& given) {
  return std::ranges::count(
      std::array{given.key_file.empty(), given.token.empty(), given.token_command.empty()}, false);
}

std::string describe_error(const Value& error) {
  std::string text;
  append_printable(text, text_of(member_of(error, "message")), false);
  for (const char* name : {"reason", "status", "location"}) {
    const std::string_view detail = text_of(member_of(error, name));
    if (!detail.empty()) append_printable(text, fmt::format(" [{}: {}]", name, detail), false);
  }
  return text;
}

Value error_of(const HttpReply& reply) {
  const Value json = parse_json(reply.body).value_or(Value{});
  return member_of(json, "error");
}

/// What answers in the service's place, such as a proxy, has errors of no known shape.
std::string describe(const HttpReply& reply) {
  constexpr std::size_t most_foreign = 2000;
  const Value error = error_of(reply);
  std::string said = describe_errors(error, member_of(error, "errors"));
  if (said.empty()) append_printable(said, trim(reply.body).substr(0, most_foreign), false);
  return fmt::format("HTTP {}{}{}", reply.status, said.empty() ? "" : ": ", said);
}

}  // namespace

GoogleConnection settled(GoogleConnection connection, const GoogleService& service) {
  std::string& endpoint = connection.endpoint;
  GoogleCredentials& credentials = connection.credentials;
  if (endpoint.empty()) {
    endpoint = from_environment(service.emulator_variable);
    if (!endpoint.empty() && endpoint.find("://") == std::string::npos) endpoint.insert(0, "http://");
  }
  if (endpoint.empty()) endpoint = service.endpoint;
  endpoint.erase(endpoint.find_last_not_of('/') + 1);
  if (!is_base_url(endpoint)) {
    throw InvalidPipeline(
        fmt::format("the endpoint of {} is malformed; write one, like http://HOST:PORT", service.name));
  }

  if (count_of(credentials) == 0 && endpoint == service.endpoint) {
    credentials.token = from_environment("GOOGLE_OAUTH_ACCESS_TOKEN");
    if (credentials.token.empty()) credentials.key_file = from_environment("GOOGLE_APPLICATION_CREDENTIALS");
  }
  if (count_of(credentials) > 1)
    throw InvalidPipeline("Google's credentials are a key file, a token or a token command; give only one");
  if (count_of(credentials) > 0 && !is_confidential(endpoint)) {
    throw InvalidPipeline(fmt::format(
        "credentials would go to {} unencrypted; use https://, or give none to an emulator", endpoint));
  }
  return connection;
}

GoogleApi::GoogleApi(const GoogleConnection& connection, const GoogleService& service)
    : connection_(settled(connection, service)),
      server_(fmt::format("{} at {}", service.name, connection_.endpoint)) {
  if (count_of(connection_.credentials) > 0)
    tokens_ = std::make_unique<GoogleTokens>(connection_, service.scope, real_clock());
}

GoogleApi::~GoogleApi() = default;

HttpReply GoogleApi::attempt(const HttpRequest& request) {
  const std::string token = tokens_ ? tokens_->current() : "";
  HttpReply reply = exchange(request, token);
  if (reply.status == 401 && tokens_) {
    if (const std::string next = tokens_->after(token); next != token) reply = exchange(request, next);
  }
  if (!reply.fault.empty()) throw Error(server_ + ' ' + reply.fault);
  // A limit on the rate of requests comes as a 403, like a lack of permission.
  const bool is_limited = reply.status / 100 == 4 && [&] {
    const Value error = error_of(reply);
    return std::ranges::any_of(items_of(member_of(error, "errors")), is_passing);
  }();
  if (is_limited || (!reply.trouble.empty() && reply.status >= 400)) reply.trouble = describe(reply);
  return reply;
}

HttpReply GoogleApi::exchange(HttpRequest request, const std::string& token) {
  request.url.insert(0, connection_.endpoint);
  if (!token.empty()) request.headers.push_back("Authorization: Bearer " + token);
  return clients_.send(request);
}

HttpReply GoogleApi::send(const HttpRequest& request) {
  return outage(request.cancel).outlast([&] { return attempt(request); });
}

Value GoogleApi::find(const std::string& path, std::string_view action) {
  const HttpReply reply = send({.url = path});
  return reply.status == 404 ? Value{} : json_of(reply, action);
}

Value GoogleApi::json_of(const HttpReply& reply, std::string_view action) const {
  Value json = reply.is_success() ? parse_json(reply.body).value_or(Value{}) : Value{};
  if (json.kind() != Value::Kind::object) fail(reply, action);
  return json;
}

void GoogleApi::fail(const HttpReply& reply, std::string_view action) const {
  std::string remedy;
  if (reply.status == 401 || reply.status == 403) {
    remedy = tokens_ ? "; check the credentials, and what they may do"
                     : in_users_terms("; give --google-key-file, --google-token or --google-token-command");
  } else if (reply.status < 400) {
    remedy = "; check the endpoint";
  }
  throw Error(fmt::format("cannot {}: {} says {}{}", action, server_, describe(reply), remedy));
}

Outage GoogleApi::outage(const std::stop_token& cancel) const {
  return {server_, connection_.retry_for, cancel.stop_possible() ? cancel : connection_.stop,
          connection_.notify};
}

std::string describe_errors(const Value& error, const Value& errors) {
  // The list usually has the same again, in more detail.
  const auto message_of = [](const Value& one) { return member_of(one, "message"); };
  const bool is_listed = std::ranges::count(items_of(errors), message_of(error), message_of) > 0;
  std::string text = is_listed ? "" : describe_error(error);
  for (const Value& other : items_of(errors)) text += (text.empty() ? "" : "; ") + describe_error(other);
  return text;
}

bool is_passing(const Value& error) {
  constexpr std::array reasons{"backendError",         "internalError",     "jobBackendError",
                               "jobInternalError",     "rateLimitExceeded", "jobRateLimitExceeded",
                               "userRateLimitExceeded"};
  return std::ranges::count(reasons, text_of(member_of(error, "reason"))) > 0;
}

}  // namespace tidemark::io::detail
