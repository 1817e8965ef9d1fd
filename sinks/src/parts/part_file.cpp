#include "parts/part_file.hpp"

#include "tidemark/io/detail/byte_stream.hpp"

namespace tidemark::sinks {

using io::detail::ByteTransform;
using io::detail::compressor_for;
using io::detail::ParquetWriter;

namespace {

void write_parquet_part(const PartFormat& format, const RowLog& log, const ChunkChain& rows,
                        const fs::path& path) {
  ParquetWriter writer(path, format.shape(), format.compression);
  log.read(rows, [&](std::string_view chunk) {
    for_each_saved_row(chunk, format.fields.size(), [&](const Row& row) { writer.add(row); });
  });
  writer.close();
}

void write_text_part(const PartFormat& format, const RowLog& log, const ChunkChain& rows, DiskFile& file) {
  const std::unique_ptr<ByteTransform> compressor = compressor_for("part" + format.extension);
  std::string compressed;
  const auto write = [&](std::string_view bytes, bool last) {
    if (!compressor) return file.write(bytes);
    compressed.clear();
    compressor->append(compressed, bytes, last);
    file.write(compressed);
  };
  write(format.header, false);
  log.read(rows, [&](std::string_view chunk) { write(chunk, false); });
  write("", true);
}

}  // namespace

ParquetShape PartFormat::shape() const {
  std::vector<ParquetShape::Field> all;
  all.reserve(fields.size());
  for (const auto& [name, type, spread] : fields) all.push_back({name, type, spread});
  ParquetShape result(std::move(all));
  if (Decoder saved(saved_shape); !saved.at_end()) result.restore(saved);
  return result;
}

void save_row(const Row& row, Encoder& out) {
  for (const Value& value : row) tidemark::encode(value, out);
}

void for_each_saved_row(std::string_view bytes, std::size_t width,
                        const std::function<void(const Row&)>& use) {
  Row row(width);
  for (Decoder in(bytes); !in.at_end(); use(row)) {
    for (Value& value : row) value = tidemark::decode<Value>(in);
  }
}

void write_part(const PartFormat& format, const RowLog& log, const ChunkChain& rows, DiskFile file,
                const fs::path& path) {
  format.is_parquet ? write_parquet_part(format, log, rows, path) : write_text_part(format, log, rows, file);
}

}  // namespace tidemark::sinks
