#include "read/framer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "read/block.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/compression.hpp"

namespace tidemark::io::detail {
namespace {

constexpr std::size_t least_read = std::size_t{16} << 10U;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// Refuses the binary formats that would otherwise be taken for text in some other encoding.
void refuse_other_formats(std::string_view head) {
  using namespace std::string_view_literals;
  static constexpr auto others = std::to_array<std::pair<std::string_view, const char*>>({
      {"PK\x03\x04",
       "this is a zip archive or a workbook; give an archive as a file whose name ends with .zip, and save a "
       "workbook as CSV"},
      {"PAR1\x15", "this is Parquet; give --format parquet"},
      {"ARROW1\0"sv, "this is an Arrow file, which is not read; convert it to Parquet"},
      {"SQLite format 3\0"sv, "this is an SQLite database, which is not read; export its table as CSV"},
      {"Obj\x01", "this is Avro; give --format avro"},
  });
  for (const auto& [magic, remedy] : others) {
    if (head.starts_with(magic)) throw BadInput(in_users_terms(remedy));
  }
  if (compression_shown_by(head)) throw BadInput("this was compressed twice; unpack it once first");
}

class BufferedFramer final : public Framer {
 public:
  explicit BufferedFramer(FramerParts parts) : parts_(std::move(parts)) {}

  PolledBlock poll(std::size_t max_records) override {
    try {
      return next_block(std::max<std::size_t>(max_records, 1));
    } catch (const BadInput& error) {
      // No record is to blame, so nothing can be skipped.
      throw Error(fmt::format("{}: {}", to_string(Place{parts_.name, "line", at_.count + 1}), error.what()));
    } catch (const InvalidPipeline& error) {
      throw InvalidPipeline(fmt::format("{}: {}", parts_.name, error.what()));
    }
  }

  FileDecoders decoders() const override {
    return [context = context_] { return make_file_decoder(context); };
  }

 private:
  PolledBlock next_block(std::size_t max_records) {
    do {
      if ((!context_ && !read_preamble()) || !reach_start()) continue;
      std::vector<Located> records;
      records.reserve(std::min(max_records, pending_.size() / record_size_ * 9 / 8));
      const Cut cut = context_->layout->cut(pending_, max_records, ended_, records);
      if (cut.records > 0) return lend(cut, std::move(records));
      if (ended_) {
        context_->layout->check_end(pending_);
        return {.ended = true};
      }
    } while (read_more(max_records));
    // Thousands of followed files may be waiting, so none keeps a buffer that it has no bytes in.
    if (pending_.empty()) {
      buffer_ = {};
      pending_ = {};
    }
    return {};
  }

  bool read_preamble() {
    if (!ended_ && byte_order_mark.starts_with(pending_)) return false;
    refuse_other_formats(pending_);
    const std::size_t mark = pending_.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
    auto opening = parts_.opener(pending_.substr(mark), ended_);
    if (!opening) return false;
    std::string preamble(pending_.substr(mark, opening->preamble.size));
    consume(mark + opening->preamble.size, opening->preamble.lines);
    if (parts_.notify && !opening->note.empty())
      parts_.notify(fmt::format("{}: {}", parts_.name, opening->note));
    context_ = std::make_shared<BlockContext>(BlockContext{parts_.name, std::move(preamble),
                                                           std::move(opening->layout), opening->wanted_fields,
                                                           parts_.input->is_verbatim()});
    return true;
  }

  bool reach_start() {
    const Position start = parts_.start;
    if (at_.offset >= start.offset) return true;
    consume(std::min<std::size_t>(pending_.size(), start.offset - at_.offset), 0);
    if (at_.offset == start.offset || (!ended_ && parts_.input->skip(start.offset - at_.offset))) {
      at_ = start;
      return true;
    }
    if (ended_) throw Error(fmt::format("{} is shorter than when it was last read; restore it", parts_.name));
    return false;
  }

  PolledBlock lend(const Cut& cut, std::vector<Located> records) {
    if (parts_.notify && !has_doubted_) tell_doubt(pending_.substr(0, cut.size));
    PolledBlock polled;
    polled.block = make_block(context_, {buffer_.bytes, &pending_.front()}, std::move(records), at_);
    consume(cut.size, cut.lines);
    polled.after = at_;
    record_size_ = cut.size / cut.records;
    lent_ = true;
    return polled;
  }

  void tell_doubt(std::string_view records) {
    const std::string doubt = context_->layout->doubt_about(records);
    has_doubted_ = !doubt.empty();
    if (has_doubted_) parts_.notify(fmt::format("{}: {}", parts_.name, doubt));
  }

  void consume(std::size_t size, std::int64_t lines) {
    pending_.remove_prefix(size);
    at_.offset += static_cast<std::int64_t>(size);
    at_.count += lines;
  }

  /// Returns false if nothing has been written yet.
  bool read_more(std::size_t max_records) {
    constexpr std::size_t most_pending = max_record_size + std::string_view("\r\n").size();
    if (pending_.size() >= most_pending) {
      throw BadInput(advice("the record is over {} MB long; check --format, and look for an unclosed quote",
                            max_record_size >> 20U));
    }
    const std::size_t most_read = parts_.pool->most_read();
    // Aiming just below `max_records` makes one block of each read. Doubling keeps a long record linear.
    const std::size_t aim = std::min(max_records, most_read) * record_size_ / 16 * 15;
    const std::size_t wanted = std::max(std::clamp(aim, least_read, most_read), pending_.size());
    std::span<char> room = make_room(std::min(wanted, most_pending - pending_.size()));

    const std::size_t before = pending_.size();
    while (!room.empty() && !ended_) {
      const auto count = parts_.input->read(room);
      if (!count) break;
      ended_ = *count == 0;
      room = room.subspan(*count);
      pending_ = {pending_.data(), pending_.size() + *count};
    }
    std::fill_n(room.data(), record_padding, '\0');
    return ended_ || pending_.size() > before;
  }

  /// The `size` bytes after those pending. A buffer that a block reads is never written again.
  std::span<char> make_room(std::size_t size) {
    std::size_t end = buffer_.bytes ? pending_.data() + pending_.size() - buffer_.bytes.get() : 0;
    if (lent_ || end + size > buffer_.capacity) {
      Buffer fresh = parts_.pool->take(pending_.size() + size);
      end = pending_.copy(fresh.bytes.get(), pending_.size());
      pending_ = {fresh.bytes.get(), end};
      buffer_ = std::move(fresh);
      lent_ = false;
    }
    return {buffer_.bytes.get() + end, size};
  }

  FramerParts parts_;
  std::shared_ptr<const BlockContext> context_;  // Null until the preamble has been read.
  Buffer buffer_;
  std::string_view pending_;  // Read, but in no block yet.
  Position at_;               // Of `pending_`.
  std::size_t record_size_ = 64;
  bool lent_ = false;
  bool has_doubted_ = false;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<Framer> make_framer(FramerParts parts) {
  return std::make_unique<BufferedFramer>(std::move(parts));
}

}  // namespace tidemark::io::detail
