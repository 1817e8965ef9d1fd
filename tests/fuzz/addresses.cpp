#include <array>

#include "follow/rotated_name.hpp"
#include "fuzz/target.hpp"
#include "objects/aws_settings.hpp"
#include "objects/object_store.hpp"
#include "registry/client.hpp"
#include "tidemark/io/detail/folder_names.hpp"
#include "tidemark/io/detail/glob.hpp"
#include "tidemark/io/detail/topic_pattern.hpp"
#include "tidemark/io/kafka.hpp"
#include "tidemark/sinks/bigquery.hpp"
#include "tidemark/sinks/detail/table_checks.hpp"
#include "tidemark/watch/server.hpp"

// Addresses, paths and the files of settings. They are only parsed: nothing here connects to what they name.

namespace tidemark::fuzz {
namespace {

using namespace io::detail;

bool run_address(std::string_view input) {
  const std::string text(input);
  const std::array accepted{
      accepts<InvalidPipeline>([&] {
        for (const std::string& topic : parse_kafka_uri(text).topics) {
          if (is_topic_pattern(topic)) static_cast<void>(TopicPattern(topic).matches("clicks-1"));
        }
      }),
      accepts<InvalidPipeline>(
          [&] { require(ObjectAddress::parse(text).uri() == text, "an address is whole"); }),
      accepts<InvalidPipeline>([&] { return parse_bigquery_uri(text, "table"); }),
      accepts<InvalidPipeline>([&] { return without_password(text); }) && is_database_uri(text),
      accepts<InvalidPipeline>([&] { const registry::Client unused({.url = text}); }),
      accepts<InvalidPipeline>([&] { watch::check_address(text); })};
  return accepted != decltype(accepted){};
}

Inputs address_seeds() {
  return {"kafka://a:1,[::1]:2/clicks,views-*",
          "kafka://a:1/^clicks-\\d+",
          "s3://bucket/day=1/*.gz",
          "gs://bucket/a",
          "bigquery://project/dataset",
          "postgresql://user:p%40ss@a:1,b:2/db?sslmode=require",
          "sqlite://out.db",
          "https://user:p/a@s%73@host:8081/contexts/.a/",
          "[::1]:8080"};
}

/// A line for a glob, and then a path.
bool run_path(std::string_view input) {
  const std::vector<std::string> glob = parts_of(take_line(input));
  const std::string path(input);
  if (path.find('\0') != std::string::npos) return false;
  const std::vector<std::string> parts = parts_of(path);
  require(path.find('[') != std::string::npos || match_glob(parts, parts) != GlobMatch::none,
          "a path without brackets matches itself");

  for (const std::string& folder : parts) {
    const std::optional<Member> field = field_of_folder(folder);
    std::string written;
    if (!field || !accepts<BadInput>([&] { written = folder_name(field->name, field->value); })) continue;
    const std::optional<Member> again = field_of_folder(written);
    require(again && again->name == field->name && to_string(again->value) == to_string(field->value),
            "a folder's name is read as it is written");
  }

  for (const sources::follow::RotatedName& name : sources::follow::rotated_names(path))
    static_cast<void>(recency_of(name, 0));
  static_cast<void>(sources::follow::rotated_prefixes(sources::follow::file_name_of(path)));
  return match_glob(glob, parts) == GlobMatch::shown;
}

Inputs path_seeds() {
  std::string stars;  // Too many for a matcher that backtracks.
  for (int i = 0; i < 40; ++i) stars += "**/";
  return {"logs/**/app*\nlogs/day=2025%2D01/a/app.log.2.gz", "*/[a-c]?p-*\n/app-2025-01-31T10.log",
          "**\nk=__HIVE_DEFAULT_PARTITION__/app.log-20250131", stars + "a\n" + stars + "a"};
}

bool run_kafka_properties(std::string_view input) {
  return accepts<InvalidPipeline>(
      [&] { return read_kafka_properties(scratch_file("kafka.properties", input)); });
}

Inputs kafka_properties_seeds() { return {"\xEF\xBB\xBF# note\r\nsasl.password = a=b\n\nacks=all"}; }

bool run_aws_profiles(std::string_view input) {
  use_aws_profiles(input);
  return accepts<InvalidPipeline>([&] { return AwsSettings({.profile = "a"}).of("a", "role_arn"); });
}

Inputs aws_profiles_seeds() {
  return {
      "[default]\nregion = eu-west-1\n[profile a]\ns3 =\n  x = 1\n  x = 2\nENDPOINT_URL=http://a:1/\n; note"};
}

}  // namespace

constexpr Harness harness::address{run_address, address_seeds};
constexpr Harness harness::aws_profiles{run_aws_profiles, aws_profiles_seeds};
constexpr Harness harness::kafka_properties{run_kafka_properties, kafka_properties_seeds};
constexpr Harness harness::path{run_path, path_seeds};

}  // namespace tidemark::fuzz
