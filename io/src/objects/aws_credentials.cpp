#include "objects/aws_credentials.hpp"

#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "http/environment.hpp"
#include "objects/aws_xml.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/deadline.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/detail/outage.hpp"
#include "tidemark/io/time_reader.hpp"

namespace tidemark::io::detail {
namespace {

using namespace std::chrono_literals;

std::string token_in(const std::string& path) {
  const std::ifstream file(path);
  const std::string text = (std::ostringstream() << file.rdbuf()).str();
  if (!is_token(trim(text)))
    throw Error(fmt::format("{} has no token, or cannot be read; check its path", path));
  return std::string(trim(text));
}

Timestamp expiry_at(std::string_view text) try {
  return TimeReader({}, {"iso"})(Value::text(text));
} catch (const BadInput&) {
  return Timestamp::max();
}

std::string role_form(const std::string& role, const std::string& session) {
  return fmt::format("RoleArn={}&RoleSessionName={}", url_escaped(role),
                     url_escaped(session.empty() ? "tidemark" : session));
}

}  // namespace

AwsCredentials AwsKeys::current() {
  const std::scoped_lock lock(mutex_);
  const Timestamp now = clock_.system_time();
  if (now < due_) return credentials_;
  const Lease lease = find();
  const auto& [id, secret, token] = lease.credentials;
  if (id.empty() != secret.empty() || (!id.empty() && !is_token(id)) || (!token.empty() && !is_token(token)))
    throw InvalidPipeline(
        "the credentials for S3 are incomplete, or have spaces in them; give a key's id and its secret");
  due_ = lease.expiry == Timestamp::max() ? lease.expiry : now + (lease.expiry - now) * 4 / 5;
  return credentials_ = lease.credentials;
}

void AwsKeys::expire() {
  const std::scoped_lock lock(mutex_);
  due_ = min_time;
}

AwsKeys::Lease AwsKeys::find() const {
  const S3Connection& connection = settings_.connection;
  if (!connection.credentials.access_key_id.empty()) return {connection.credentials};
  if (connection.profile.empty()) {
    if (const std::string id = from_environment("AWS_ACCESS_KEY_ID"); !id.empty())
      return {{id, from_environment("AWS_SECRET_ACCESS_KEY"), from_environment("AWS_SESSION_TOKEN")}};
    if (const std::string file = from_environment("AWS_WEB_IDENTITY_TOKEN_FILE"); !file.empty())
      return of_web_identity(file, from_environment("AWS_ROLE_ARN"),
                             from_environment("AWS_ROLE_SESSION_NAME"));
  }
  const Lease lease = of_profile(settings_.profile, 0);
  return lease.credentials.access_key_id.empty() && connection.instance_credentials ? of_instance() : lease;
}

AwsKeys::Lease AwsKeys::of_profile(const std::string& profile, int depth) const {
  constexpr int most_roles = 8;
  const auto setting = [&](const char* name) { return settings_.of(profile, name); };
  Lease own{{setting("aws_access_key_id"), setting("aws_secret_access_key"), setting("aws_session_token")}};
  const std::string role = setting("role_arn");
  if (const std::string file = setting("web_identity_token_file"); !file.empty())
    return of_web_identity(file, role, setting("role_session_name"));
  if (const std::string source = setting("source_profile");
      !role.empty() && !source.empty() && depth < most_roles) {
    std::string form = role_form(role, setting("role_session_name"));
    if (const std::string id = setting("external_id"); !id.empty()) form += "&ExternalId=" + url_escaped(id);
    const Lease first = source == profile ? own : of_profile(source, depth + 1);
    return assume_role("AssumeRole", form, AwsSigner{first.credentials, settings_.connection.region, "sts"});
  }
  if (!role.empty() || !setting("sso_account_id").empty()) {
    throw InvalidPipeline(
        advice("the AWS profile \"{0}\" needs Amazon's own tools; use another that has only "
               "`credential_process = aws configure export-credentials --profile {0}`",
               profile));
  }
  const std::string command = setting("credential_process");
  if (command.empty() || !own.credentials.access_key_id.empty()) return own;
  return lease_in(printed_by(command, "the profile's credential_process"),
                  "the profile's credential_process");
}

AwsKeys::Lease AwsKeys::of_web_identity(const std::string& token_file, const std::string& role,
                                        const std::string& session) const {
  if (role.empty())
    throw InvalidPipeline("a web identity needs a role; set AWS_ROLE_ARN, or role_arn in the profile");
  return assume_role("AssumeRoleWithWebIdentity",
                     role_form(role, session) + "&WebIdentityToken=" + url_escaped(token_in(token_file)),
                     std::nullopt);
}

AwsKeys::Lease AwsKeys::assume_role(const std::string& action, std::string form,
                                    std::optional<AwsSigner> signer) const {
  std::string url = settings_.endpoint("AWS_ENDPOINT_URL_STS");
  if (url.empty()) url = "https://" + amazon_host("sts", settings_.connection.region);
  if (!is_confidential(url))
    throw InvalidPipeline(fmt::format("credentials would come from {} unencrypted; use https://", url));
  form += "&Version=2011-06-15&Action=" + action;
  const std::string server = "STS at " + url;
  const HttpReply reply = ask(server,
                              {.method = "POST",
                               .url = url + '/',
                               .headers = {"Content-Type: application/x-www-form-urlencoded"},
                               .body = form,
                               .signer = std::move(signer)},
                              settings_.connection.retry_for);
  const Xml xml = xml_of(reply);
  const auto part = [&](const char* name) {
    return xml.get(fmt::format("{0}Response.{0}Result.Credentials.{1}", action, name), "");
  };
  if (part("AccessKeyId").empty())
    throw Error(fmt::format("{} refuses the role ({}); check the role, and whom it trusts", server,
                            describe_aws_error(reply)));
  return {{part("AccessKeyId"), part("SecretAccessKey"), part("SessionToken")},
          expiry_at(part("Expiration"))};
}

AwsKeys::Lease AwsKeys::of_instance() const {
  const auto get = [this](std::string method, std::string url, std::vector<std::string> headers) {
    // Off Amazon's machines there is no such service, and that should show soon.
    const HttpReply reply = ask("the metadata service",
                                {.method = std::move(method),
                                 .url = std::move(url),
                                 .headers = std::move(headers),
                                 .avoids_proxy = true,
                                 .timeout = 5s},
                                std::min<Duration>(settings_.connection.retry_for, 10s));
    if (reply.is_success()) return std::string(trim(reply.body));
    throw Error(
        fmt::format("the metadata service says HTTP {}; give the instance or the task a role", reply.status));
  };
  const std::string relative = from_environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  const std::string container = relative.starts_with('/')
                                    ? "http://169.254.170.2" + relative
                                    : from_environment("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  if (!container.empty()) {
    const std::string file = from_environment("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    const std::string token =
        file.empty() ? from_environment("AWS_CONTAINER_AUTHORIZATION_TOKEN") : token_in(file);
    return lease_in(get("GET", container, {"Authorization:" + (token.empty() ? "" : ' ' + token)}),
                    "the metadata service");
  }
  std::string service = from_environment("AWS_EC2_METADATA_SERVICE_ENDPOINT");
  service.erase(service.find_last_not_of('/') + 1);
  if (service.empty()) service = "http://169.254.169.254";
  const std::string token =
      get("PUT", service + "/latest/api/token", {"X-aws-ec2-metadata-token-ttl-seconds: 60"});
  if (!is_token(token))
    throw Error("the metadata service gave no token; check that this is one of Amazon's machines");
  const std::vector<std::string> headers{"X-aws-ec2-metadata-token: " + token};
  const std::string roles = service + "/latest/meta-data/iam/security-credentials/";
  return lease_in(get("GET", roles + url_escaped(get("GET", roles, headers)), headers),
                  "the metadata service");
}

AwsKeys::Lease AwsKeys::lease_in(const std::string& json, std::string_view from) {
  const Value object = parse_json(json).value_or(Value{});
  const auto part = [&](const char* name) { return std::string(text_of(member_of(object, name))); };
  if (part("AccessKeyId").empty())
    throw Error(fmt::format("{} gave no JSON with an AccessKeyId; see what it gives", from));
  // A process calls the token one thing, and the metadata service another.
  return {{part("AccessKeyId"), part("SecretAccessKey"), part("SessionToken") + part("Token")},
          expiry_at(part("Expiration"))};
}

HttpReply AwsKeys::ask(const std::string& server, const HttpRequest& request, Duration max_wait) const {
  HttpClient client;
  return Outage(server, max_wait, settings_.connection.stop, settings_.connection.notify, clock_)
      .outlast([&] {
        HttpReply reply = client.send(request);
        if (is_passing_aws_error(reply)) reply.trouble = describe_aws_error(reply);
        return reply;
      });
}

}  // namespace tidemark::io::detail
