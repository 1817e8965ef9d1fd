#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/program.hpp"

namespace tidemark::sinks {
class Database;
}

namespace tidemark::testing {

enum class Dbms : std::uint8_t { sqlite, postgresql };

inline const auto each_dbms = ::testing::Values(Dbms::sqlite, Dbms::postgresql);

inline std::string name_of_dbms(const ::testing::TestParamInfo<Dbms>& info) {
  return info.param == Dbms::sqlite ? "SQLite" : "PostgreSQL";
}

/// The URI of the PostgreSQL server that all tests share, from `TIDEMARK_TEST_POSTGRESQL`.
[[nodiscard]] std::optional<std::string> shared_postgresql();

/// A PostgreSQL server for one test, which may restart it. It is removed with this.
class OwnPostgresql {
 public:
  OwnPostgresql() { require("start"); }
  OwnPostgresql(const OwnPostgresql&) = delete;
  OwnPostgresql& operator=(const OwnPostgresql&) = delete;
  ~OwnPostgresql();

  void stop() const { require("stop"); }
  void start() const { require("start"); }
  [[nodiscard]] std::string uri() const { return lines_of(state_.read("uri")).at(0); }

 private:
  void require(const std::string& command) const;

  Workspace state_;
};

/// A place without tables: a file for SQLite, or a schema on a PostgreSQL server.
class TestDatabase {
 public:
  /// With no shared server, it starts one of its own.
  explicit TestDatabase(Dbms dbms);

  /// One that is there already, and stays.
  explicit TestDatabase(std::string uri);

  TestDatabase(const TestDatabase&) = delete;
  TestDatabase& operator=(const TestDatabase&) = delete;
  ~TestDatabase();

  [[nodiscard]] const std::string& uri() const { return uri_; }

  /// The rows of a statement, sorted, with `|` between cells and nothing for null. All run on one connection.
  std::vector<std::string> query(const std::string& sql);

  /// Each as its name, a space and its type. None if there is no such table.
  [[nodiscard]] std::vector<std::string> columns(const std::string& table);

 private:
  sinks::Database& connection();

  Workspace directory_;
  std::unique_ptr<OwnPostgresql> server_;
  std::string schema_;
  std::string uri_;
  std::unique_ptr<sinks::Database> connection_;
};

}  // namespace tidemark::testing
