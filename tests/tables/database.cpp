#include "tables/database.hpp"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <stdexcept>

#include "table/address.hpp"

namespace tidemark::testing {

std::optional<std::string> shared_postgresql() {
  const char* uri =
      std::getenv("TIDEMARK_TEST_POSTGRESQL");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  if (uri == nullptr || *uri == '\0') return std::nullopt;
  return uri;
}

OwnPostgresql::~OwnPostgresql() {
  Process(state_, "remove .", TIDEMARK_SOURCE "/scripts/postgresql").finish();
}

void OwnPostgresql::require(const std::string& command) const {
  const Outcome outcome = Process(state_, command + " .", TIDEMARK_SOURCE "/scripts/postgresql").finish();
  if (outcome.status != 0) throw std::runtime_error(outcome.err);
}

TestDatabase::TestDatabase(std::string uri) : uri_(std::move(uri)) {}

TestDatabase::TestDatabase(Dbms dbms) : uri_("sqlite://" + directory_.path("test.db")) {
  if (dbms == Dbms::sqlite) return;
  const std::optional<std::string> shared = shared_postgresql();
  if (!shared) server_ = std::make_unique<OwnPostgresql>();
  uri_ = shared ? *shared : server_->uri();
  uri_ += uri_.find('?') == std::string::npos ? '?' : '&';
  uri_ += "options=-csearch_path%3D%22" + directory_.name() + "%22";
  schema_ = sinks::identifier(directory_.name());
  query("CREATE SCHEMA " + schema_);
}

TestDatabase::~TestDatabase() {
  try {
    connection_.reset();
    if (!schema_.empty()) query("DROP SCHEMA " + schema_ + " CASCADE");
  } catch (const Error& error) {
    std::cerr << "the schema " << schema_ << " is left behind: " << error.what() << '\n';
  }
}

std::vector<std::string> TestDatabase::query(const std::string& sql) {
  std::vector<std::string> lines;
  for (const std::vector<std::string>& row : connection().run(sql, {})) {
    std::string& line = lines.emplace_back();
    for (const std::string& cell : row) line.append(&cell == row.data() ? "" : "|").append(cell);
  }
  std::ranges::sort(lines);
  return lines;
}

std::vector<std::string> TestDatabase::columns(const std::string& table) {
  std::vector<std::string> lines;
  const sinks::TableInfo info = connection().describe(table).value_or(sinks::TableInfo{});
  lines.reserve(info.columns.size());
  for (const sinks::TableColumn& column : info.columns) lines.push_back(column.name + ' ' + column.sql_type);
  return lines;
}

sinks::Database& TestDatabase::connection() {
  if (!connection_) connection_ = sinks::DatabaseAddress(uri_).connect(true);
  return *connection_;
}

}  // namespace tidemark::testing
