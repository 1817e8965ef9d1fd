#include "tidemark/io/detail/advice.hpp"

#include <algorithm>
#include <array>
#include <atomic>

namespace tidemark::io::detail {
namespace {

struct OptionName {
  std::string_view flag;
  std::string_view in_library;
};

/// Each comes before any that it begins with.
constexpr auto option_names = std::to_array<OptionName>({
    {"--arrival", "ReadOptions::arrival_time"},
    {"--avro-key-schema", "SchemaOptions::avro_key_schema"},
    {"--avro-schema FILE", "SchemaOptions::avro_schema"},
    {"--avro-schema", "FormatOptions::avro_schema"},
    {"--column-type", "TableOptions::types"},
    {"--columns", "FormatOptions::columns"},
    {"--comment", "FormatOptions::comment"},
    {"--compression", "WriteOptions::compression"},
    {"--create if-needed", "CreateMode::if_needed"},
    {"--decimal-comma", "FormatOptions::decimal_comma"},
    {"--encoding", "FormatOptions::encoding"},
    {"--follow", "the source follow()"},
    {"--format avro", "Format::avro"},
    {"--format csv", "Format::csv"},
    {"--format parquet", "Format::parquet"},
    {"--format text", "Format::text"},
    {"--format", "FormatOptions::format"},
    {"--google-key-file", "GoogleCredentials::key_file"},
    {"--google-token-command", "GoogleCredentials::token_command"},
    {"--google-token", "GoogleCredentials::token"},
    {"--group", "KafkaReadOptions::group"},
    {"--header-line", "FormatOptions::header_line"},
    {"--idle-advance", "ReadOptions::idle_advance"},
    {"--idle-timeout", "ReadOptions::idle_timeout"},
    {"--incremental", "ReadOptions::incremental"},
    {"--input", "the source"},
    {"--kafka-config", "KafkaConnection::properties"},
    {"--max-future", "ReadOptions::max_future"},
    {"--output-header NAME=", "a HeaderColumn with a name and the column "},
    {"--output-key-message", "OutputSchema::message"},
    {"--output-key-schema", "OutputSchema::text"},
    {"--output-key", "KafkaWriteOptions::key"},
    {"--output-message", "OutputSchema::message"},
    {"--output-schema-registry", "OutputSchema::registry"},
    {"--output-schema", "OutputSchema::text"},
    {"--output-subject", "OutputSchema::subject"},
    {"--partition-by", "OutputOptions::partitions"},
    {"--pattern", "FormatOptions::pattern"},
    {"--primary-key", "ChangeOptions::primary_key"},
    {"--proto FILE", "SchemaOptions::proto"},
    {"--proto-key-message", "SchemaOptions::proto_key_message"},
    {"--proto-message", "SchemaOptions::proto_message"},
    {"--quote none", "FormatOptions::no_quote"},
    {"--quote", "FormatOptions::quote"},
    {"--record-keep", "RecordOptions::keep"},
    {"--record", "recorder()"},
    {"--roll-every", "Rolling::every"},
    {"--s3-instance-credentials", "S3Connection::instance_credentials"},
    {"--s3-profile", "S3Connection::profile"},
    {"--schema-registry URL", "RegistryOptions::url"},
    {"--schema-registry", "RegistryOptions::url"},
    {"--select", "a map() before the sink"},
    {"--separator", "FormatOptions::separator"},
    {"--skip-lost", "FollowOptions::skip_lost"},
    {"--start", "KafkaReadOptions::start"},
    {"--state", "RunOptions::state"},
    {"--stop", "KafkaReadOptions::stop"},
    {"--table", "BigQueryTable::name"},
    {"--thousands-comma", "FormatOptions::thousands_comma"},
    {"--time-format", "TimeOptions::format"},
    {"--time-range", "ReadOptions::time_range"},
    {"--timezone", "TimeOptions::zone"},
    {"--time", "ReadOptions::event_time"},
    {"--tombstones", "KafkaWriteOptions::tombstones"},
    {"--unnest", "FormatOptions::unnest"},
    {"--watermark-delay", "ReadOptions::watermark_delay"},
    {"--write append to add", "OutputOptions::append to add"},
    {"--write append", "WriteMode::append"},
});

std::atomic<bool> speaks_of_flags = false;

}  // namespace

void speak_of_flags() { speaks_of_flags = true; }

std::string in_users_terms(std::string_view text) {
  if (speaks_of_flags) return std::string(text);
  std::string reworded;
  for (std::size_t at = text.find("--"); at != std::string_view::npos; at = text.find("--")) {
    reworded += text.substr(0, at);
    text.remove_prefix(at);
    const auto* const name = std::ranges::find_if(
        option_names, [&](const OptionName& each) { return text.starts_with(each.flag); });
    const OptionName found = name == option_names.end() ? OptionName{"--", "--"} : *name;
    reworded += found.in_library;
    text.remove_prefix(found.flag.size());
  }
  return reworded += text;
}

}  // namespace tidemark::io::detail
