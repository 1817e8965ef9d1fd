#include "tidemark/jobs/addresses.hpp"

#include <filesystem>

#include "tidemark/io/detail/schemes.hpp"

namespace tidemark::jobs {

using io::detail::Scheme;
using io::detail::scheme_of;

bool is_table(const std::string& address) { return scheme_of(address).holds == Scheme::Holds::tables; }
bool is_file(const std::string& address) { return scheme_of(address).holds == Scheme::Holds::files; }
bool is_in_store(const std::string& address) { return scheme_of(address).is_object_store(); }
bool lacks_long_decimals(const std::string& address) { return !scheme_of(address).has_long_decimals; }

bool appears_at_the_end(const std::string& address) {
  if (const Scheme& scheme = scheme_of(address); !scheme.is_local()) return scheme.commits_at_the_end;
  std::error_code ignored;
  return address != "-" && !address.starts_with("/dev/") && !std::filesystem::is_other(address, ignored);
}

bool is_parquet(const std::string& address, const WriteOptions& options) {
  return is_file(address) && (options.format ? options.format : implied_format(address)) == Format::parquet;
}

std::optional<Format> implied_format(const std::string& address) {
  return is_file(address) ? format_of(address.substr(0, address.find_last_not_of('/') + 1)) : std::nullopt;
}

}  // namespace tidemark::jobs
