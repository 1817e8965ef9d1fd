#include "tidemark/io/detail/paths.hpp"

#include "text/text.hpp"
#include "tidemark/io/detail/compression.hpp"
#include "tidemark/io/format.hpp"

namespace tidemark {

std::string io::detail::last_extension(std::string_view path) {
  const std::size_t dot = path.find_last_of("./");
  return dot == std::string_view::npos || path[dot] == '/' ? "" : lower_case(path.substr(dot));
}

std::string io::detail::extension_of(std::string_view path) {
  return last_extension(compression_named(path) ? path.substr(0, path.rfind('.')) : path);
}

std::optional<Format> format_of(std::string_view path) {
  const std::string extension = io::detail::extension_of(path);
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json") return Format::jsonl;
  if (extension == ".csv" || extension == ".tsv") return Format::csv;
  if (extension == ".txt" || extension == ".log") return Format::text;
  if (extension == ".avro") return Format::avro;
  if (extension == ".parquet" || extension == ".parq" || extension == ".pq") return Format::parquet;
  return std::nullopt;
}

}  // namespace tidemark
