#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/support.hpp"
#include "tables/database.hpp"
#include "tidemark/sinks/tables.hpp"

namespace tidemark::testing {

using Lines = std::vector<std::string>;

using io_test::failure;

/// Plays the engine's part for a sink of rows to the table `t`.
class SinkDriver {
 public:
  explicit SinkDriver(std::string database_uri) : uri(std::move(database_uri)) {
    options.notify = [this](std::string_view notice) {
      notices.emplace_back(notice);
      if (on_notice) on_notice();
    };
  }

  /// As a new process would.
  void start() {
    transaction_.reset();
    sink_ = row_sql_table(uri, table, columns, options);
    if (recovery) sink_->recover(*recovery);
    sink_->open(traits);
  }

  void write(const std::vector<Row>& rows, const Stamp& stamp = {}) { io_test::give(*sink_, rows, stamp); }

  void finish() {
    sink_->prepare();
    sink_->commit();
  }

  void run(const std::vector<Row>& rows) {
    start();
    write(rows);
    finish();
  }

  void keep_state(Delivery delivery = Delivery::exactly_once) { recovery = {"job", "write", delivery}; }

  /// Stores a checkpoint, but leaves its commit to `commit`.
  void store(bool last = false) {
    transaction_.reset();
    if (!recovery) FAIL() << "there is no state";
    transaction_ = sink_->cut({++recovery->checkpoint, last});
    recovery->prepared = transaction_->prepare();
    recovery->committed = false;
  }

  void commit() { transaction_->commit(); }

  void checkpoint(bool last = false) {
    store(last);
    commit();
    if (recovery) recovery->committed = last;
  }

  std::string uri;
  std::string table = "t";
  std::vector<OutputColumn> columns{{"k"}, {.name = "v", .position = 1}};
  TableOptions options;
  StreamTraits traits;
  std::optional<Recovery> recovery;
  Lines notices;
  std::function<void()> on_notice;

 private:
  std::unique_ptr<Sink<Row>> sink_;
  std::unique_ptr<Transaction> transaction_;
};

class TableTest : public ::testing::TestWithParam<Dbms> {
 protected:
  [[nodiscard]] static bool is_sqlite() { return GetParam() == Dbms::sqlite; }

  Lines rows(const std::string& what = "*") { return database.query("SELECT " + what + " FROM t"); }

  TestDatabase database{GetParam()};
  SinkDriver sink{database.uri()};
};

inline Row row(std::string_view key, std::int64_t value) { return {Value::text(key), Value::integer(value)}; }

}  // namespace tidemark::testing
