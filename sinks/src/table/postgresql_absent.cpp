// Takes the place of postgresql.cpp and postgresql_client.cpp in a build without libpq.

#include "table/address.hpp"
#include "table/postgresql_client.hpp"
#include "tidemark/io/detail/absent.hpp"

namespace tidemark::sinks {

using io::detail::refuse_absent;

namespace {

[[noreturn]] void refuse_postgresql() { refuse_absent("PostgreSQL connector", "POSTGRESQL"); }

}  // namespace

std::string PostgresqlClient::without_secrets(const std::string& /*uri*/) { refuse_postgresql(); }

std::unique_ptr<Database> open_postgresql(const std::string& /*uri*/) { refuse_postgresql(); }

}  // namespace tidemark::sinks
