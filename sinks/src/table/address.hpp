#pragma once

#include <memory>
#include <string>

#include "table/database.hpp"

namespace tidemark::sinks {

/// Where a database is.
class DatabaseAddress {
 public:
  /// Throws `InvalidPipeline`, without any part of `uri`.
  explicit DatabaseAddress(std::string uri);

  /// Without secrets, for messages and checkpoints.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// With `may_create`, it makes SQLite's file.
  [[nodiscard]] std::unique_ptr<Database> connect(bool may_create) const;

 private:
  std::string uri_;
  std::string name_;
};

[[nodiscard]] std::unique_ptr<Database> open_sqlite(const std::string& path, bool may_create);
[[nodiscard]] std::unique_ptr<Database> open_postgresql(const std::string& uri);

}  // namespace tidemark::sinks
