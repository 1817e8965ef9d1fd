#include "spec/addresses.hpp"

#include <filesystem>

#include "tidemark/io/kafka.hpp"
#include "tidemark/sinks/bigquery.hpp"
#include "tidemark/sinks/detail/table_checks.hpp"

namespace tidemark::jobs {

bool is_table(const std::string& address) { return is_database_uri(address) || is_bigquery_uri(address); }

bool lacks_long_decimals(const std::string& address) {
  return address.starts_with("sqlite:") || is_bigquery_uri(address);
}

bool is_file(const std::string& address) { return !is_kafka_uri(address) && !is_table(address); }

bool appears_at_the_end(const std::string& address) {
  if (!is_file(address)) return is_bigquery_uri(address);
  std::error_code ignored;
  return address != "-" && !address.starts_with("/dev/") && !std::filesystem::is_other(address, ignored);
}

std::optional<Format> implied_format(const std::string& address) {
  return is_file(address) ? format_of(address) : std::nullopt;
}

}  // namespace tidemark::jobs
