#pragma once

#include <memory>
#include <string>
#include <vector>

#include "table/database.hpp"

struct pg_conn;

namespace tidemark::sinks {

/// A connection through libpq. Its members throw `DatabaseError`.
class PostgresqlClient {
 public:
  /// The user, host, port and database. Throws `InvalidPipeline` for an address that libpq refuses, or in
  /// which it could take part of a password for something that its messages show.
  [[nodiscard]] static std::string without_secrets(const std::string& uri);

  explicit PostgresqlClient(const std::string& uri);

  /// As `Database::run`. Without parameters there may be several statements.
  std::vector<Database::Texts> run(const std::string& sql, const Database::Texts& parameters);

 private:
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

}  // namespace tidemark::sinks
