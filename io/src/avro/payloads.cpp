#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "avro/schema.hpp"
#include "tidemark/io/avro.hpp"
#include "tidemark/io/schemas.hpp"

namespace tidemark {

PayloadFormat avro_payloads(const AvroOptions& options) {
  return schema_payloads(
      {.registry = {options.registry, options.retry_for, options.stop, options.notify, options.registry_lag},
       .avro_schema = options.schema,
       .avro_key_schema = options.key_schema});
}

std::string read_avro_schema(const std::string& path) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::ifstream file(path, std::ios::binary);
  std::string text(io::detail::avro::max_schema_size + 1, '\0');
  if (!file || file.read(text.data(), std::ssize(text)).bad()) {
    throw InvalidPipeline(fmt::format("cannot read the Avro schema in {}: {}; check the path", path,
                                      std::generic_category().message(errno)));
  }
  text.resize(file.gcount());
  std::string json = text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  if (!io::detail::avro::given_schema(json, path))
    throw InvalidPipeline(path + " is empty; put an Avro schema in it");
  return json;
}

}  // namespace tidemark
