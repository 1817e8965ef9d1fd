#include "table/connection.hpp"

#include <fmt/core.h>

#include "tidemark/io/detail/outage.hpp"

namespace tidemark::sinks {

using io::detail::BackOff;
using io::detail::SteadyTime;

namespace {

using Cause = DatabaseError::Cause;

}  // namespace

void Connection::notify(const std::string& notice) const {
  if (options_.notify) options_.notify(notice);
}

void Connection::transact(const std::string& table, const Work& work, bool commits) {
  std::optional<SteadyTime> troubled_since;
  SteadyTime next_notice;
  BackOff back_off;
  for (bool in_doubt = false;;) {
    bool is_committing = false;
    // Whatever is thrown, the end of the connection rolls back.
    std::unique_ptr<Database> database = std::move(database_);
    try {
      if (!database) database = address_.connect(options_.create == CreateMode::if_needed);
      database->begin();
      database->lock(table);
      work(*database, in_doubt);
      is_committing = commits;
      database->run(commits ? "COMMIT" : "ROLLBACK", {});
      database_ = std::move(database);
      has_succeeded_ = true;
      return;
    } catch (const DatabaseError& error) {
      database.reset();
      const std::string trouble =
          fmt::format("cannot write the table \"{}\" in {}: {}", table, name(), error.what());
      if (error.cause() == Cause::refused || (error.cause() == Cause::away && !has_succeeded_))
        throw Error(trouble);
      in_doubt = in_doubt || (is_committing && error.cause() == Cause::away);
      if (!troubled_since) troubled_since = clock_.steady_time();
      const Duration left =
          options_.retry_for - std::chrono::floor<Duration>(clock_.steady_time() - *troubled_since);
      if (left <= Duration{})
        throw Error(fmt::format("{}; gave up after {}", trouble, to_string(options_.retry_for)));
      if (clock_.steady_time() >= next_notice) {
        notify(trouble + "; trying again");
        next_notice = clock_.steady_time() + std::chrono::minutes{1};
      }
      back_off.pause({}, left);
    }
  }
}

}  // namespace tidemark::sinks
