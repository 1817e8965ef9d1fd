#include <algorithm>
#include <utility>

#include "arrow/batch_decoder.hpp"
#include "parquet/framer.hpp"
#include "parquet/whole_rows.hpp"
#include "read/value_path.hpp"

namespace tidemark::io::detail::parquet {
namespace {

class LoneRowDecoder final : public FileDecoder {
 public:
  LoneRowDecoder(const Projection& projection, FieldCensus& census)
      : projection_(projection), census_(census) {}

  void decode(const FileRecord& record, Row& row) override {
    WholeRow whole = WholeRow::from_saved(record.bytes);
    const std::span<const Member> columns = whole.record.as_object();
    // A row does not show what a null struct or an empty map might have held, so only its columns count.
    const auto has = [&](const std::string& path) {
      return std::ranges::any_of(
          columns, [&](const Member& column) { return path_after(column.name, path).has_value(); });
    };
    if (!std::exchange(has_counted_, true)) census_.take_schema(has, [&] { return paths_in(columns); });

    row.resize(projection_.size);
    for (const auto& [name, slot, required] : projection_.named) {
      if (required && !has(name)) throw BadInput(lack_of(name, paths_in(columns)));
      for (const auto& [path, reason] : whole.faults) {
        if (path_after(name, path) || path_after(path, name))
          throw BadInput(arrow::in_field(name, reason.as_text()));
      }
      row[slot] = value_at(columns, name);
    }
    if (projection_.whole_record) {
      if (!whole.faults.empty() && !projection_.is_of_envelopes)
        throw BadInput(to_string(whole.faults.front().value));
      row[*projection_.whole_record] = std::move(whole.record);
    }
    projection_.fill_place(row, record.file, record.line);
  }

 private:
  const Projection& projection_;
  FieldCensus& census_;
  bool has_counted_ = false;
};

class LoneRows final : public Framer {
 public:
  LoneRows(const Projection& projection, FieldCensus& census) : projection_(projection), census_(census) {}

  PolledBlock poll(std::size_t /*max_records*/) override { return {.ended = true}; }
  std::string unit() const override { return "row"; }

  FileDecoders decoders() const override {
    return [&projection = projection_, &census = census_] {
      return std::make_unique<LoneRowDecoder>(projection, census);
    };
  }

 private:
  const Projection& projection_;
  FieldCensus& census_;
};

}  // namespace

std::unique_ptr<Framer> lone_rows(const Projection& projection, FieldCensus& census) {
  return std::make_unique<LoneRows>(projection, census);
}

}  // namespace tidemark::io::detail::parquet
