#include "table/address.hpp"

#include <fmt/core.h>

#include "table/postgresql_client.hpp"
#include "tidemark/sinks/detail/reachability.hpp"
#include "tidemark/sinks/detail/table_checks.hpp"

namespace tidemark {

bool is_database_uri(std::string_view address) {
  return sqlite_file(address) || address.starts_with("postgresql://") || address.starts_with("postgres://");
}

std::optional<std::string> sqlite_file(std::string_view address) {
  constexpr std::string_view scheme = "sqlite://";
  if (!address.starts_with(scheme)) return std::nullopt;
  return std::string(address.substr(scheme.size()));
}

std::string without_password(const std::string& address) {
  return is_database_uri(address) ? sinks::DatabaseAddress(address).name() : address;
}

namespace sinks {

DatabaseAddress::DatabaseAddress(std::string uri) : uri_(std::move(uri)) {
  const std::optional<std::string> file = sqlite_file(uri_);
  if (!is_database_uri(uri_) || file == "")
    throw InvalidPipeline(
        "the address names no database; write sqlite://FILE or postgresql://USER@HOST/DATABASE");
  name_ = file ? uri_ : PostgresqlClient::without_secrets(uri_);
}

std::unique_ptr<Database> DatabaseAddress::connect(bool may_create) const {
  const std::optional<std::string> file = sqlite_file(uri_);
  return file ? open_sqlite(*file, may_create) : open_postgresql(uri_);
}

void detail::require_database_answers(const std::string& uri) {
  const DatabaseAddress address(uri);
  try {
    static_cast<void>(address.connect(false));
  } catch (const DatabaseError& error) {
    throw Error(fmt::format("cannot connect to {}: {}", address.name(), error.what()));
  }
}

}  // namespace sinks
}  // namespace tidemark
