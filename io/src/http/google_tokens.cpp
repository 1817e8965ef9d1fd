#include "http/google_tokens.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "http/environment.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/detail/outage.hpp"

namespace tidemark::io::detail {

GoogleTokens::GoogleTokens(const GoogleConnection& connection, std::string scope, const Clock& clock)
    : connection_(connection),
      clock_(clock),
      scope_(std::move(scope)),
      token_(trim(connection.credentials.token)) {
  const GoogleCredentials& given = connection.credentials;
  if (!given.key_file.empty()) key_.emplace(given.key_file);
  if (!given.token.empty() && !is_token(token_))
    throw InvalidPipeline("Google's token is not one word; give only the token, without `Bearer`");
}

std::string GoogleTokens::current() {
  const std::scoped_lock lock(mutex_);
  if (token_.empty() || clock_.steady_time() >= due_) renew();
  return token_;
}

std::string GoogleTokens::after(const std::string& refused) {
  const std::scoped_lock lock(mutex_);
  if (token_ == refused) renew();
  return token_;
}

void GoogleTokens::renew() {
  const std::string& command = connection_.credentials.token_command;
  if (key_) exchange(*key_);
  if (command.empty()) return;
  const std::string printed = printed_by(command, "the token command");
  if (!is_token(trim(printed)))
    throw Error("the token command did not print one word; make it print only a token");
  token_ = trim(printed);
}

void GoogleTokens::exchange(const GoogleKey& key) {
  Outage outage("the token service at " + key.token_url(), connection_.retry_for, connection_.stop,
                connection_.notify, clock_);
  HttpClient client;
  const HttpReply reply = outage.outlast([&] {
    const std::string form = key.grant(scope_, clock_.system_time());
    return client.send({.method = "POST", .url = key.token_url(), .body = form});
  });

  const Value json = parse_json(reply.body).value_or(Value{});
  const std::string_view token = text_of(member_of(json, "access_token"));
  if (!reply.is_success() || !is_token(token)) {
    std::string said = fmt::format("HTTP {}", reply.status);
    for (const char* name : {"error", "error_description"}) {
      const std::string_view part = text_of(member_of(json, name));
      if (!part.empty()) append_printable(said += ": ", part, false);
    }
    throw Error(
        outage.about(fmt::format("refuses the key file {} ({}); check the key, and this machine's clock",
                                 connection_.credentials.key_file, said)));
  }
  token_ = token;
  const std::chrono::seconds life{
      std::clamp<std::int64_t>(integer_of(member_of(json, "expires_in"), 3600), 0, 3600)};
  due_ = clock_.steady_time() + life * 9 / 10;
}

}  // namespace tidemark::io::detail
