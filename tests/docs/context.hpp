#pragma once

// What the manual's fragments of C++ take for granted. It is only ever checked, never linked.

#include <iostream>

#include "tidemark/io/avro.hpp"
#include "tidemark/io/schemas.hpp"
#include "tidemark/sinks/bigquery.hpp"
#include "tidemark/sinks/files.hpp"
#include "tidemark/sinks/kafka.hpp"
#include "tidemark/sources/cloud_storage.hpp"
#include "tidemark/sources/files.hpp"
#include "tidemark/sources/kafka.hpp"
#include "tidemark/sources/recording.hpp"
#include "tidemark/tidemark.hpp"

using namespace std::chrono_literals;
using namespace tidemark;

struct Click {
  std::string userId;
  std::string page;
  std::int64_t click;
  Timestamp timestamp;
};
BOOST_DESCRIBE_STRUCT(Click, (), (userId, page, click, timestamp))

using Counts = Stream<Keyed<std::string, std::int64_t>>;

extern Pipeline pipeline;

namespace enrichment_page {
struct User {
  std::string id;
  std::string country;
};
BOOST_DESCRIBE_STRUCT(User, (), (id, country))

extern Stream<Click> clicks;
extern Stream<User> users;
}  // namespace enrichment_page

namespace formats_page {
struct Reading {
  double pm25;
  Timestamp time;
};
BOOST_DESCRIBE_STRUCT(Reading, (), (pm25, time))

extern Counts sessions;
}  // namespace formats_page

namespace partitioned_output_page {
extern Counts sessions;
}

namespace recordings_page {
extern Pipeline live;
extern Pipeline later;
}  // namespace recordings_page

namespace tables_page {
extern Counts sessions;
extern Stream<Keyed<std::pair<std::string, std::string>, std::int64_t>> counts;
extern std::string uri;
}  // namespace tables_page

namespace changes_page {
struct User {
  std::int64_t id;
  std::string country;
};
BOOST_DESCRIBE_STRUCT(User, (), (id, country))
}  // namespace changes_page
