// Takes the place of sqlite.cpp in a build without SQLite.

#include "table/address.hpp"
#include "tidemark/io/detail/absent.hpp"

namespace tidemark::sinks {

using io::detail::refuse_absent;

std::unique_ptr<Database> open_sqlite(const std::string& /*path*/, bool /*may_create*/) {
  refuse_absent("SQLite connector", "SQLITE");
}

}  // namespace tidemark::sinks
