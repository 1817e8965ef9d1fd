#include "avro/container.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "avro/codecs.hpp"
#include "avro/datum.hpp"
#include "avro/row_decoder.hpp"
#include "tidemark/io/detail/advice.hpp"

namespace tidemark::io::detail::avro {
namespace {

constexpr std::string_view magic{"Obj\x01", 4};
constexpr std::size_t marker_size = 16;
constexpr std::size_t read_size = std::size_t{256} << 10U;

struct Header {
  /// Throws `CutShort` if there is more to it.
  explicit Header(Cursor& cursor) {
    const std::string_view start = cursor.rest();
    if (!magic.starts_with(start.substr(0, magic.size()))) {
      throw BadInput(in_users_terms(
          "it is not an Avro container file, as it does not start with `Obj`; check --format"));
    }
    cursor.take(magic.size());
    cursor.items([&] {
      const std::string_view key = cursor.bytes();
      const std::string_view value = cursor.bytes();
      if (key == "avro.schema") schema = value;
      if (key == "avro.codec") codec = value;
    });
    marker = cursor.take(marker_size);
    bytes = start.substr(0, start.size() - cursor.rest().size());
  }

  std::string_view bytes;
  std::string_view schema;
  std::string_view codec = "null";
  std::string_view marker;  ///< It follows each block too.
};

SharedSchema schema_in(const Header& header) {
  try {
    return std::make_shared<const Schema>(header.schema);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format(
        "what its header holds is not an Avro schema: {}; get a whole copy of the file", error.what()));
  }
}

/// What the blocks of one file have in common.
struct Container {
  Container(const ContainerParts& parts, const Header& header)
      : name(parts.name),
        preamble(header.bytes),
        marker(header.marker),
        decompress(decompressor_named(header.codec)),
        wanted_fields(*parts.wanted_fields),
        decoder(schema_in(header), parts.reader, wanted_fields) {}

  void decode(std::string_view record, std::int64_t number, Row& row) const {
    row.resize(wanted_fields.size);
    try {
      decoder.decode(record, row);
    } catch (const Malformed& error) {
      throw BadInput(fmt::format("the record is damaged: {}; get a whole copy of the file", error.what()));
    }
    wanted_fields.fill_place(row, name, number);
  }

  std::string name;
  std::string preamble;
  std::string marker;
  Decompress decompress;
  const WantedFields& wanted_fields;
  RowDecoder decoder;
};

/// For records that a recording has kept apart from their blocks.
class RecordedRecords final : public FileDecoder {
 public:
  explicit RecordedRecords(std::shared_ptr<const Container> file) : file_(std::move(file)) {}

  void decode(const FileRecord& record, Row& row) override { file_->decode(record.bytes, record.line, row); }

 private:
  std::shared_ptr<const Container> file_;
};

/// One of the file's blocks. A long one is shared by several chunks, and decompressed by the first to decode.
class DataBlock {
 public:
  DataBlock(std::shared_ptr<const Container> file, std::string_view compressed, std::int64_t records_before,
            std::size_t count)
      : file_(std::move(file)), records_before_(records_before), count_(count), compressed_(compressed) {}

  void decompress() {
    const std::scoped_lock lock(mutex_);
    if (!bounds_.empty()) return;
    try {
      bytes_ = file_->decompress(compressed_);
      bounds_ = find_bounds();
    } catch (const Malformed& error) {
      // Records have no marks between them, so none can be found after damage, and it cannot be skipped.
      throw Error(
          fmt::format("{}: the block that starts here cannot be read: {}; get a whole copy of the file",
                      to_string(Place{file_->name, "record", records_before_ + 1}), error.what()));
    }
    std::string().swap(compressed_);
  }

  [[nodiscard]] const Container& file() const { return *file_; }

  /// By its number in the file, from 1. The block must have been decompressed.
  [[nodiscard]] std::string_view record(std::int64_t number) const {
    const std::size_t index = number - records_before_;
    return std::string_view(bytes_).substr(bounds_[index - 1], bounds_[index] - bounds_[index - 1]);
  }

 private:
  std::vector<std::uint32_t> find_bounds() const {
    Cursor cursor(bytes_);
    std::vector<std::uint32_t> bounds{0};
    while (bounds.size() <= count_) {
      cursor.spend(sizeof(std::uint32_t));
      skip(file_->decoder.written_type(), cursor);
      bounds.push_back(static_cast<std::uint32_t>(bytes_.size() - cursor.rest().size()));
    }
    require_end(cursor);
    return bounds;
  }

  std::shared_ptr<const Container> file_;
  std::int64_t records_before_;
  std::size_t count_;

  std::mutex mutex_;
  std::string compressed_;
  std::string bytes_;
  std::vector<std::uint32_t> bounds_;
};

/// The records of a data block that are numbered from `first` to `last`.
class Slice final : public Block {
 public:
  Slice(std::shared_ptr<DataBlock> block, std::int64_t first, std::int64_t last)
      : block_(std::move(block)), first_(first), last_(last) {}

  void decode(Records<Row>& records) override {
    block_->decompress();
    for (std::int64_t number = first_; number <= last_; ++number)
      records.build([&](Row& row) { block_->file().decode(block_->record(number), number, row); });
  }

  Place place(std::size_t item) const override { return {block_->file().name, "record", number_of(item)}; }
  std::string bytes(std::size_t item) const override { return std::string(block_->record(number_of(item))); }
  Position position_after(std::size_t item) const override { return {number_of(item)}; }

  std::optional<FileRecord> file_record(std::size_t item) const override {
    return FileRecord{block_->file().name, block_->file().preamble, number_of(item),
                      block_->record(number_of(item))};
  }

 private:
  std::int64_t number_of(std::size_t item) const { return first_ + static_cast<std::int64_t>(item); }

  std::shared_ptr<DataBlock> block_;
  std::int64_t first_;
  std::int64_t last_;
};

class ContainerFramer final : public Framer {
 public:
  explicit ContainerFramer(ContainerParts parts) : parts_(std::move(parts)), given_(parts_.start.offset) {}

  PolledBlock poll(std::size_t max_records) override {
    try {
      // To resume, the blocks before the start are read but not decompressed: only they can say where it
      // lies.
      while (!file_ || given_ >= framed_) {
        if (file_ && ended_ && pending().empty()) return at_end();
        if (!frame() && !read_more()) return {};
      }
    } catch (const BadInput& error) {
      throw Error(fmt::format("{}: {}",
                              file_ ? to_string(Place{parts_.name, "record", framed_ + 1}) : parts_.name,
                              error.what()));
    }
    const std::int64_t first = given_ + 1;
    given_ += static_cast<std::int64_t>(std::clamp<std::size_t>(max_records, 1, framed_ - given_));
    return {.block = std::make_unique<Slice>(block_, first, given_), .after = {given_}};
  }

  std::string unit() const override { return "record"; }

  FileDecoders decoders() const override {
    if (!file_) return {};
    return [file = file_] { return std::make_unique<RecordedRecords>(file); };
  }

 private:
  /// Takes the header or the next block, if all of it is there.
  bool frame() {
    Cursor cursor(pending());
    try {
      file_ ? take_block(cursor) : take_header(cursor);
    } catch (const CutShort&) {
      if (ended_) throw BadInput("the Avro file is cut off; get a whole copy");
      return false;
    } catch (const Malformed& error) {
      throw BadInput(fmt::format("the Avro file is damaged: {}; get a whole copy", error.what()));
    }
    used_ = buffer_.size() - cursor.rest().size();
    return true;
  }

  void take_header(Cursor& cursor) {
    file_ = std::make_shared<const Container>(parts_, Header(cursor));
    parts_.seen_fields->take_schema([this](const std::string& name) { return file_->decoder.has(name); },
                                    [this] { return file_->decoder.names(); });
  }

  void take_block(Cursor& cursor) {
    const std::size_t count = cursor.length();
    const std::size_t size = cursor.length();
    if (std::max(count, size) > max_record_size) {
      throw Malformed(
          fmt::format("a block claims over {} MB, the most that is read", max_record_size >> 20U));
    }
    const std::string_view compressed = cursor.take(size);
    if (cursor.take(marker_size) != file_->marker)
      throw Malformed("a block does not end with the file's marker");
    if (count == 0) return;
    block_ = std::make_shared<DataBlock>(file_, compressed, framed_, count);
    framed_ += static_cast<std::int64_t>(count);
  }

  PolledBlock at_end() const {
    if (given_ > framed_) throw Error(parts_.name + " is shorter than when it was last read; restore it");
    return {.ended = true};
  }

  /// Returns false if nothing has been written yet.
  bool read_more() {
    if (!file_ && buffer_.size() > max_record_size) {
      throw BadInput(fmt::format("the Avro header is over {} MB long; get a whole copy of the file",
                                 max_record_size >> 20U));
    }
    buffer_.erase(0, std::exchange(used_, 0));
    const std::size_t before = buffer_.size();
    buffer_.resize(before + read_size);
    std::span<char> room = std::span(buffer_).subspan(before);
    while (!room.empty() && !ended_) {
      const std::optional<std::size_t> count = parts_.input->read(room);
      if (!count) break;
      ended_ = *count == 0;
      room = room.subspan(*count);
    }
    buffer_.resize(buffer_.size() - room.size());
    return ended_ || buffer_.size() > before;
  }

  std::string_view pending() const { return std::string_view(buffer_).substr(used_); }

  ContainerParts parts_;
  std::shared_ptr<const Container> file_;  // Null until the header has been read.
  std::shared_ptr<DataBlock> block_;       // The latest.
  std::int64_t framed_ = 0;                // The records up to the end of that block.
  std::int64_t given_;                     // The records that are in chunks, or before the start.
  std::string buffer_;
  std::size_t used_ = 0;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<Framer> open_container(ContainerParts parts) {
  return std::make_unique<ContainerFramer>(std::move(parts));
}

}  // namespace tidemark::io::detail::avro
