#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tidemark/io/detail/file_system.hpp"
#include "tidemark/io/detail/items.hpp"
#include "tidemark/io/format.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/source.hpp"

namespace tidemark::io::detail {

/// Decoders may read this many bytes beyond a `FileRecord`'s.
inline constexpr std::size_t file_record_padding = 64;

/// A record as it was cut from a file, with all that it takes to decode it again. A view.
struct FileRecord {
  std::string_view file;
  std::string_view preamble;  ///< What the file has before its first record, such as a CSV header.
  std::int64_t line = 0;
  std::string_view bytes;
};

/// A chunk whose items come from files. A `Journal` reaches it by `dynamic_cast` from `ChunkBase`.
class FileChunk {
 public:
  virtual ~FileChunk() = default;

  /// Valid for as long as the chunk. None if the record cannot be decoded apart from its file.
  [[nodiscard]] virtual std::optional<FileRecord> file_record(std::size_t /*item*/) const {
    return std::nullopt;
  }
};

/// Decodes the records of one file, on one thread.
class FileDecoder {
 public:
  virtual ~FileDecoder() = default;

  /// Fills an empty row. Throws `BadInput` if the record is bad.
  virtual void decode(const FileRecord& record, Row& row) = 0;
};

/// Safe to call from several threads at once.
using FileDecoders = std::function<std::unique_ptr<FileDecoder>()>;

/// Whole records of one input: a `Chunk` before the record type is known.
class Block : public ChunkBase, public FileChunk {
 public:
  /// Adds an item for each record, good or bad, to columns that are empty. Called once.
  virtual void decode(Records<Row>& records) = 0;

  /// In place of `decode`. A block that may give a record several items says so in `items`, and its other
  /// members then still count records.
  virtual void decode_items(Records<Row>& records, Items& /*items*/) { decode(records); }

  /// The block's bytes up to `position_after(item)`. Empty unless they and that offset are as the input has
  /// them.
  [[nodiscard]] virtual std::string_view verbatim_up_to(std::size_t /*item*/) const { return {}; }

  /// Only its split knows what a block was cut from.
  using Bookmarker = std::function<std::string(const Block&, std::size_t item)>;
  void bookmark_with(Bookmarker bookmarker) { bookmarker_ = std::move(bookmarker); }
  void bookmark_with(std::string same_for_all) {
    bookmarker_ = [bookmark = std::move(same_for_all)](const Block&, std::size_t) { return bookmark; };
  }

  [[nodiscard]] std::string bookmark(std::size_t item) const override {
    return bookmarker_ ? bookmarker_(*this, item) : "";
  }

 private:
  Bookmarker bookmarker_;
};

/// A block that adds to what another decodes, and has that one's records.
class BlockWrapper : public Block {
 public:
  explicit BlockWrapper(std::unique_ptr<Block> block) : block_(std::move(block)) {}

  Place place(std::size_t item) const override { return block_->place(item); }
  std::string bytes(std::size_t item) const override { return block_->bytes(item); }
  Position position_after(std::size_t item) const override { return block_->position_after(item); }
  std::string_view verbatim_up_to(std::size_t item) const override { return block_->verbatim_up_to(item); }
  std::optional<FileRecord> file_record(std::size_t item) const override { return block_->file_record(item); }

 protected:
  std::unique_ptr<Block> block_;
};

struct PolledBlock {
  std::unique_ptr<Block> block;
  bool ended = false;
  Backlog backlog = Backlog::unread;
  Position after;  ///< From a `Framer`: where the block ends, which it can itself tell only once decoded.
};

/// Cuts one input into blocks.
class Framer {
 public:
  virtual ~Framer() = default;

  virtual PolledBlock poll(std::size_t max_records) = 0;

  /// For the input's `FileRecord`s, once a poll has passed its preamble.
  [[nodiscard]] virtual FileDecoders decoders() const = 0;

  /// What the numbers of its records count, as in a `Place`.
  [[nodiscard]] virtual std::string unit() const { return "line"; }

  /// How much of the input it has passed, from 0 to 1, if the bytes that it has read do not show that.
  [[nodiscard]] virtual std::optional<double> share_passed() const { return std::nullopt; }
};

/// What the inputs of one source share. It must outlive their framers and blocks.
class InputFormat {
 public:
  /// Throws `InvalidPipeline` if the options are wrong. It leaves `FormatOptions::unnest` to an `Unnester`.
  InputFormat(const std::vector<Field>& fields, FormatOptions options);
  ~InputFormat();

  /// For inputs that have no `name=value` folders: throws `InvalidPipeline` if the options show that a field
  /// cannot be there.
  void require_fields() const;

  /// `name` is for places, its extension gives the format, and its folders give fields. Offsets count the
  /// bytes that are left after decompressing and transcoding.
  [[nodiscard]] std::unique_ptr<Framer> open(const std::string& name, std::unique_ptr<ByteStream> input,
                                             Position start, Notify notify) const;

  /// Whether an input of this name must be given to `open_at_random` instead.
  [[nodiscard]] bool needs_random_access(std::string_view name) const;

  /// After a poll that gives nothing, `wake` is called on another thread once there is more. Throws `Error`
  /// if `bytes` is null.
  [[nodiscard]] std::unique_ptr<Framer> open_at_random(const std::string& name,
                                                       std::shared_ptr<RandomAccess> bytes, Position start,
                                                       std::function<void()> wake) const;

  /// For the `FileRecord`s of a file, apart from the file. It has passed their preamble.
  [[nodiscard]] std::unique_ptr<Framer> reopen(const std::string& name, std::string_view preamble) const;

  /// Throws `InvalidPipeline` if there were JSON records, and a field was in none of them.
  void finish() const;

  /// What `finish` must know of the records that a checkpoint has behind it.
  [[nodiscard]] std::string save() const;
  void restore(std::string_view saved);

 private:
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

}  // namespace tidemark::io::detail
