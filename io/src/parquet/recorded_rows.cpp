#include <algorithm>
#include <utility>

#include "parquet/framer.hpp"
#include "parquet/whole_rows.hpp"
#include "tidemark/io/detail/arrow/batch_decoder.hpp"
#include "tidemark/io/detail/value_path.hpp"

namespace tidemark::io::detail::parquet {
namespace {

class RecordedRowDecoder final : public FileDecoder {
 public:
  RecordedRowDecoder(const WantedFields& wanted_fields, SeenFields& seen_fields)
      : wanted_fields_(wanted_fields), seen_fields_(seen_fields) {}

  void decode(const FileRecord& record, Row& row) override {
    WholeRow whole = WholeRow::from_saved(record.bytes);
    const std::span<const Member> columns = whole.record.as_object();
    // A row does not show what a null struct or an empty map might have held, so only its columns count.
    const auto has = [&](const std::string& path) {
      return std::ranges::any_of(
          columns, [&](const Member& column) { return path_after(column.name, path).has_value(); });
    };
    if (!std::exchange(has_counted_, true)) seen_fields_.take_schema(has, [&] { return paths_in(columns); });

    row.resize(wanted_fields_.size);
    for (const auto& [name, slot, required] : wanted_fields_.named) {
      if (required && !has(name)) throw BadInput(why_missing(name, paths_in(columns)));
      for (const auto& [path, reason] : whole.faults) {
        if (path_after(name, path) || path_after(path, name))
          throw BadInput(arrow::in_field(name, reason.as_text()));
      }
      row[slot] = value_at(columns, name);
    }
    if (wanted_fields_.whole_record) {
      if (!whole.faults.empty() && !wanted_fields_.is_of_envelopes)
        throw BadInput(to_string(whole.faults.front().value));
      row[*wanted_fields_.whole_record] = std::move(whole.record);
    }
    wanted_fields_.fill_place(row, record.file, record.line);
  }

 private:
  const WantedFields& wanted_fields_;
  SeenFields& seen_fields_;
  bool has_counted_ = false;
};

class RecordedRows final : public Framer {
 public:
  RecordedRows(const WantedFields& wanted_fields, SeenFields& seen_fields)
      : wanted_fields_(wanted_fields), seen_fields_(seen_fields) {}

  PolledBlock poll(std::size_t /*max_records*/) override { return {.ended = true}; }
  std::string unit() const override { return "row"; }

  FileDecoders decoders() const override {
    return [&wanted_fields = wanted_fields_, &seen_fields = seen_fields_] {
      return std::make_unique<RecordedRowDecoder>(wanted_fields, seen_fields);
    };
  }

 private:
  const WantedFields& wanted_fields_;
  SeenFields& seen_fields_;
};

}  // namespace

std::unique_ptr<Framer> recorded_rows(const WantedFields& wanted_fields, SeenFields& seen_fields) {
  return std::make_unique<RecordedRows>(wanted_fields, seen_fields);
}

}  // namespace tidemark::io::detail::parquet
