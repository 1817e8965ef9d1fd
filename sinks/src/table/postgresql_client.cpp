#include "table/postgresql_client.hpp"

#include <fmt/core.h>
#include <libpq-fe.h>

#include <algorithm>
#include <array>
#include <map>

namespace tidemark::sinks {
namespace {

using Cause = DatabaseError::Cause;

[[noreturn]] void refuse_address() {
  throw InvalidPipeline(
      "PostgreSQL's address cannot be read; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, "
      "with %40 for @, %2F for /, %3F for ?, %26 for & and %25 for % inside a part");
}

/// A server's message can repeat a record's text, which must not steer a terminal.
std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char byte : text) {
    const bool is_blank = static_cast<unsigned char>(byte) <= ' ';
    if (!is_blank || !line.ends_with(' ')) line += is_blank ? ' ' : byte;
  }
  return line.substr(0, line.find_last_not_of(" .") + 1);
}

std::string field(const PGresult* result, int code) {
  const char* text = PQresultErrorField(result, code);
  return text == nullptr ? "" : text;
}

Cause cause_of(std::string_view state) {
  // Serialization failures, deadlocks and the lock timeout.
  if (state == "40001" || state == "40P01" || state == "55P03") return Cause::locked;
  // Connection failures, a server that shuts down, and one that has become a standby.
  if (state.empty() || state.starts_with("08") || state.starts_with("57P") || state == "25006")
    return Cause::away;
  return Cause::refused;
}

[[noreturn]] void fail(const PGconn* connection, const PGresult* result) {
  std::string message = field(result, PG_DIAG_MESSAGE_PRIMARY);
  if (message.empty()) message = PQerrorMessage(connection);
  if (const std::string detail = field(result, PG_DIAG_MESSAGE_DETAIL); !detail.empty())
    message += ": " + detail;
  const bool is_connected = PQstatus(connection) == CONNECTION_OK;
  throw DatabaseError(is_connected ? cause_of(field(result, PG_DIAG_SQLSTATE)) : Cause::away,
                      on_one_line(message));
}

PGconn* connect_to(const std::string& uri) {
  // What the address says overrides those before it. Of several hosts, libpq would take the first that
  // answers, which after a failover is a standby.
  constexpr std::array names{
      "fallback_application_name", "connect_timeout", "keepalives_idle", "tcp_user_timeout",
      "target_session_attrs",      "dbname",          "client_encoding", static_cast<const char*>(nullptr)};
  const std::array<const char*, names.size()> values{"tidemark",   "10",        "30",  "60000",
                                                     "read-write", uri.c_str(), "UTF8"};
  return PQconnectdbParams(names.data(), values.data(), 1);
}

}  // namespace

std::string PostgresqlClient::without_secrets(const std::string& uri) {
  const std::string rest = uri.substr(uri.find("://") + 3);
  if (const std::size_t last_at = rest.rfind('@');
      last_at != std::string::npos && rest.find_first_of("@/?") < last_at)
    refuse_address();
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(uri.c_str(), nullptr), PQconninfoFree);
  if (!options) refuse_address();
  std::map<std::string, std::string> parts;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) parts[option->keyword] = option->val;
  }
  const std::string& user = parts["user"];
  const std::string& port = parts["port"];
  if (port.find_first_not_of("0123456789,") != std::string::npos) refuse_address();
  return fmt::format("postgresql://{}{}{}/{}", user.empty() ? "" : user + '@', parts["host"],
                     port.empty() ? "" : ':' + port, parts["dbname"]);
}

PostgresqlClient::PostgresqlClient(const std::string& uri) : connection_(connect_to(uri), PQfinish) {
  if (PQstatus(connection_.get()) != CONNECTION_OK) fail(connection_.get(), nullptr);
  // libpq would print them.
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
}

std::vector<Database::Texts> PostgresqlClient::run(const std::string& sql,
                                                   const Database::Texts& parameters) {
  std::vector<const char*> values(parameters.size());
  std::ranges::transform(parameters, values.begin(), [](const std::string& text) { return text.c_str(); });
  const std::unique_ptr<PGresult, decltype(&PQclear)> result(
      values.empty() ? PQexec(connection_.get(), sql.c_str())
                     : PQexecParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                                    values.data(), nullptr, nullptr, 0),
      PQclear);
  const ExecStatusType status = PQresultStatus(result.get());
  if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) fail(connection_.get(), result.get());

  std::vector<Database::Texts> rows(PQntuples(result.get()));
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int column = 0; column < PQnfields(result.get()); ++column)
      rows[row].emplace_back(PQgetvalue(result.get(), row, column));
  }
  return rows;
}

}  // namespace tidemark::sinks
