#include "tidemark/io/detail/schemes.hpp"

#include <algorithm>
#include <array>

#include "objects/object_store.hpp"
#include "tidemark/io/detail/local_files.hpp"

namespace tidemark::io::detail {
namespace {

using Holds = Scheme::Holds;

constexpr auto schemes = std::to_array<Scheme>({
    {"gs://", "Cloud Storage", Holds::files, cloud_storage_files, true},
    {"s3://", "S3", Holds::files, s3_files, true},
    {"kafka://", "Kafka", Holds::topics},
    {"postgres://", "PostgreSQL", Holds::tables},
    {"postgresql://", "PostgreSQL", Holds::tables},
    {.prefix = "sqlite://", .name = "SQLite", .holds = Holds::tables, .has_long_decimals = false},
    {.prefix = "bigquery://",
     .name = "BigQuery",
     .holds = Holds::tables,
     .commits_at_the_end = true,
     .has_long_decimals = false},
    {"", "this machine", Holds::files, [](const Stores&, Access) { return local_files(); }},
});

}  // namespace

const Scheme& scheme_of(std::string_view address) {
  return *std::ranges::find_if(schemes, [&](const Scheme& each) { return address.starts_with(each.prefix); });
}

}  // namespace tidemark::io::detail
