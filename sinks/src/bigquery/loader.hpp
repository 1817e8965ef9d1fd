#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>
#include <string>

#include "tidemark/io/detail/descriptor.hpp"
#include "tidemark/io/detail/google_api.hpp"

namespace tidemark::sinks {

using io::detail::Descriptor;
using io::detail::GoogleApi;

/// All that it takes to load a file of rows, in this run or the next. Checkpoints store it.
struct Load {
  std::string id;  ///< No other load has it. Its jobs are `ID_1`, then `ID_2` if that fails, and so on.
  std::string project;
  std::string location;
  std::string table;          ///< For messages.
  std::string configuration;  ///< A `JobConfigurationLoad`, in JSON.
  std::uint64_t size = 0;
};
BOOST_DESCRIBE_STRUCT(Load, (), (id, project, location, table, configuration, size))

/// Returns once exactly one of the load's jobs has succeeded, however many were begun before, since BigQuery
/// runs no two with one id. `rows` is read only if a job must be started. Throws `Error`.
void complete(GoogleApi& api, const Load& load, const Descriptor& rows);

}  // namespace tidemark::sinks
