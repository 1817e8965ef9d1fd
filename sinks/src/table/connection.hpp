#pragma once

#include <functional>
#include <memory>
#include <string>

#include "table/address.hpp"
#include "tidemark/io/detail/deadline.hpp"

namespace tidemark::sinks {

using io::detail::Clock;

/// Runs transactions on a database that may be locked or away for a while. For one thread at a time.
class Connection {
 public:
  /// `in_doubt` says that an earlier attempt lost the connection as it committed, and so may have succeeded.
  using Work = std::function<void(Database&, bool in_doubt)>;

  Connection(DatabaseAddress address, TableOptions options, const Clock& clock)
      : address_(std::move(address)), options_(std::move(options)), clock_(clock) {}

  [[nodiscard]] const std::string& name() const { return address_.name(); }
  void notify(const std::string& notice) const;

  // `commit` and `try_out` hold the table's lock, and repeat the work until it succeeds. They throw `Error`
  // if the database refuses it, has never been reached, or is not back in time.

  void commit(const std::string& table, const Work& work) { transact(table, work, true); }
  void try_out(const std::string& table, const Work& work) { transact(table, work, false); }

 private:
  void transact(const std::string& table, const Work& work, bool commits);

  DatabaseAddress address_;
  TableOptions options_;
  const Clock& clock_;
  std::unique_ptr<Database> database_;  // None after a failure.
  bool has_succeeded_ = false;
};

}  // namespace tidemark::sinks
