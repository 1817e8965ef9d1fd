#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <ranges>
#include <system_error>

#include "text/text.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/topic_pattern.hpp"
#include "tidemark/io/kafka.hpp"

namespace tidemark {
namespace {

using io::detail::trim;

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view uri_form = "write kafka://HOST:PORT/TOPIC";

bool is_name_character(char c) {
  return io::detail::is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '.' ||
         c == '_' || c == '-';
}

bool is_name(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_name_character); }

}  // namespace

std::pair<std::string, std::string> parse_kafka_property(std::string_view text) {
  const std::size_t equals = text.find('=');
  const std::string_view name = trim(text.substr(0, equals));
  if (equals == std::string_view::npos || !is_name(name)) {
    throw InvalidPipeline("a Kafka property is not NAME=VALUE; write it like security.protocol=ssl");
  }
  return {std::string(name), std::string(trim(text.substr(equals + 1)))};
}

KafkaProperties read_kafka_properties(const std::string& path) {
  std::ifstream file(path);
  KafkaProperties properties;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (number == 1 && line.starts_with(byte_order_mark)) line.erase(0, byte_order_mark.size());
    // The next lines, with their secrets, would become part of this one's value.
    if (trim(line).find('\r') != std::string_view::npos)
      throw InvalidPipeline(
          fmt::format("{}, line {}: it ends with CR alone; save it with LF or CRLF", path, number));
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    try {
      auto [name, value] = parse_kafka_property(line);
      properties[name] = std::move(value);
    } catch (const InvalidPipeline& error) {
      throw InvalidPipeline(fmt::format("{}, line {}: {}", path, number, error.what()));
    }
  }
  if (!file.eof()) {
    throw InvalidPipeline(fmt::format("cannot read the Kafka properties in {}: {}; check the path", path,
                                      std::generic_category().message(errno)));
  }
  return properties;
}

KafkaUri parse_kafka_uri(std::string_view uri) {
  const bool has_query = uri.substr(0, uri.find("/^")).find('?') != std::string_view::npos;
  if (has_query || uri.find('@') != std::string_view::npos) {
    throw InvalidPipeline(io::detail::in_users_terms(
        "a Kafka address takes no user, password or query; give those with --kafka-config"));
  }
  const std::string_view rest = is_kafka_uri(uri) ? uri.substr(uri.find("//") + 2) : "";
  const std::size_t slash = std::min(rest.find('/'), rest.size());
  if (slash == 0 || slash + 1 >= rest.size()) {
    throw InvalidPipeline(fmt::format("{} names no {}; {}", io::detail::in_quotes(uri),
                                      slash == 0 ? "broker" : "topic", uri_form));
  }
  KafkaUri parts{.brokers = std::string(rest.substr(0, slash))};
  if (rest[slash + 1] == '^') {
    parts.topics.push_back(io::detail::TopicPattern(std::string(rest.substr(slash + 1))).text());
    return parts;
  }
  for (const auto& name : std::views::split(rest.substr(slash + 1), ',')) {
    const std::string& topic = parts.topics.emplace_back(name.begin(), name.end());
    if (topic.empty() ||
        !std::ranges::all_of(topic, [](char c) { return c == '*' || is_name_character(c); })) {
      throw InvalidPipeline(
          fmt::format("{} cannot name a topic; use letters, digits, `.`, `_` and `-`, and in a pattern `*`",
                      io::detail::in_quotes(topic)));
    }
  }
  return parts;
}

}  // namespace tidemark
