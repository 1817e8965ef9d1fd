#include "objects/aws_settings.hpp"

#include <fmt/core.h>
#include <boost/property_tree/ini_parser.hpp>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "http/environment.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/http.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark::io::detail {
namespace {

std::string first_given(std::initializer_list<std::string> choices) {
  const auto* const given = std::ranges::find_if_not(choices, &std::string::empty);
  return given == choices.end() ? "" : *given;
}

std::string checked_endpoint(std::string url) {
  url.erase(url.find_last_not_of('/') + 1);
  if (!url.empty() && !is_base_url(url))
    throw InvalidPipeline("the endpoint of S3 is malformed; write one, like http://HOST:PORT");
  return url;
}

/// Indented lines below a name without a value belong to one service, and may repeat their names.
std::stringstream without_services(const std::string& path) {
  std::ifstream file(path);
  std::stringstream text;
  bool is_nested = false;
  for (std::string line; std::getline(file, line);) {
    const bool belongs = is_nested && (line.starts_with(' ') || line.starts_with('\t'));
    if (!belongs) is_nested = trim(line).ends_with('=') && line.find('=') == line.rfind('=');
    text << (belongs ? "" : line) << '\n';
  }
  return text;
}

}  // namespace

AwsSettings::AwsSettings(S3Connection given)
    : connection(std::move(given)),
      profile(first_given({connection.profile, from_environment("AWS_PROFILE")})) {
  read("AWS_CONFIG_FILE", "config");
  read("AWS_SHARED_CREDENTIALS_FILE", "credentials");
  if (!profile.empty() && !profiles_.contains(profile)) {
    std::vector<std::string> names;
    names.reserve(profiles_.size());
    for (const auto& [name, settings] : profiles_) names.push_back(name);
    throw InvalidPipeline(
        fmt::format("there is no AWS profile {}; {}", in_quotes(profile),
                    names.empty() ? "make it with `aws configure`" : suggest_name(profile, names)));
  }
  if (profile.empty()) profile = "default";
  connection.endpoint =
      connection.endpoint.empty() ? endpoint("AWS_ENDPOINT_URL_S3") : checked_endpoint(connection.endpoint);
  connection.region =
      first_given({connection.region, from_environment("AWS_REGION"), from_environment("AWS_DEFAULT_REGION"),
                   of(profile, "region"), "us-east-1"});
  if (!is_region(connection.region))
    throw InvalidPipeline(
        fmt::format("{} is no region; give one such as eu-west-1", in_quotes(connection.region)));
}

std::string AwsSettings::of(const std::string& profile_name, const std::string& name) const {
  const auto found = profiles_.find(profile_name);
  return found != profiles_.end() && found->second.contains(name) ? found->second.at(name) : "";
}

std::string AwsSettings::endpoint(const char* variable) const {
  return checked_endpoint(first_given(
      {from_environment(variable), from_environment("AWS_ENDPOINT_URL"), of(profile, "endpoint_url")}));
}

void AwsSettings::read(const char* variable, std::string_view usual_name) {
  const std::string home = from_environment("HOME");
  const std::string path = first_given(
      {from_environment(variable), home.empty() ? "" : fmt::format("{}/.aws/{}", home, usual_name)});
  std::stringstream text = without_services(path);
  boost::property_tree::ptree sections;
  try {
    boost::property_tree::read_ini(text, sections);
  } catch (const boost::property_tree::ini_parser_error& error) {
    throw InvalidPipeline(fmt::format("{}, line {}: {}; correct it", path, error.line(), error.message()));
  }
  constexpr std::string_view word = "profile ";
  for (const auto& [title, settings] : sections) {
    auto& known = profiles_[std::string(
        trim(std::string_view(title).substr(title.starts_with(word) ? word.size() : 0)))];
    for (const auto& [name, value] : settings) known[lower_case(name)] = value.data();
  }
}

bool is_region(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  });
}

std::string amazon_host(std::string_view service, const std::string& region) {
  return fmt::format("{}.{}.amazonaws.com{}", service, region, region.starts_with("cn-") ? ".cn" : "");
}

}  // namespace tidemark::io::detail
