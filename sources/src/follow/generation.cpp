// Reads one generation of a log from whichever file holds it. Each read is followed by a check that the bytes
// before it are still there, since a file may be truncated and filled again at any moment. If they are not,
// the generation is *disturbed*, and gives nothing until a rescan has found it again.

#include "follow/generation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/advice.hpp"

namespace tidemark::sources::follow {

using io::detail::ByteStream;
using io::detail::ByteTransform;
using io::detail::file_clock_ns;
using io::detail::in_users_terms;
using io::detail::PolledBlock;
using io::detail::transcoder_from;
using io::detail::transformed;

namespace {

/// Where the system will not tell of writers, a rotated file is taken to have none after so long at rest.
constexpr std::int64_t rest_without_writer_ns = 60'000'000'000;

/// Keeps `InputFormat` from decompressing by the followed path's name, which says nothing of a rotated file.
class Prepared final : public ByteStream {
 public:
  explicit Prepared(std::unique_ptr<ByteStream> input) : input_(std::move(input)) {}

  std::optional<std::size_t> read(std::span<char> buffer) override { return input_->read(buffer); }
  bool skip(std::int64_t count) override { return input_->skip(count); }
  bool is_transformed() const override { return true; }

 private:
  std::unique_ptr<ByteStream> input_;
};

/// How many of the last bytes can be no part of a record.
std::size_t trailing_blanks(std::string_view text) {
  return text.size() - (text.find_last_not_of(" \t\r\n,]") + 1);
}

}  // namespace

class Generation::Reader final : public ByteStream {
 public:
  explicit Reader(Generation& generation) : generation_(generation) {}

  std::optional<std::size_t> read(std::span<char> buffer) override { return generation_.read(buffer); }
  bool skip(std::int64_t count) override { return generation_.skip(count); }

 private:
  Generation& generation_;
};

void Generation::settle(Location found) {
  if (found.content) content_ = std::move(found.content);
  if (!found.path.empty()) content_->file().moved_to(found.path);
  Signature& signature = saved_.signature;
  if (found.is_sealed) {
    const std::uint64_t size = content_->size();
    saved_.end = std::min(size, saved_.end.value_or(size));
    if (size < signature.tail.end) {
      signature = Signature::of(content_->sample());
      signature.tail = content_->fingerprint(size).value_or(signature.tail);
    }
  }
  if (saved_.file != found.state.id) {
    // 0.1.0 knew a compressed file by its compressed bytes.
    if (!saved_.file && content_->is_compressed() && content_->has_on_disk(signature.tail))
      signature = Signature::of(content_->sample());
    const bool has_no_more = is_finished() && (saved_.end || !content_->fingerprint(saved_.taken + 1, 1));
    saved_.finished_size = has_no_more ? std::optional{found.state.size} : std::nullopt;
    is_closing_ = false;
  }
  if (!content_->is_compressed() && !saved_.end && found.state.size > signature.tail.end)
    saved_.known = std::max(saved_.known, found.state.size);
  // A file that is still followed may have had a bad record cut out of it.
  if (!content_->is_compressed() && found.is_at_followed_path)
    saved_.known = std::min(saved_.known, found.state.size);
  saved_.path = std::move(found.path);
  saved_.file = found.state.id;
  found_as_ = found.state;
  is_disturbed_ = false;
}

void Generation::lose() {
  content_.reset();
  saved_.path.clear();
  saved_.file.reset();
  is_lost_ = true;
  is_disturbed_ = false;
}

std::unique_ptr<Block> Generation::poll(Context& context, const std::string& name, std::size_t max_records,
                                        bool has_successor) {
  awaits_writer_ = false;
  if (!may_have_more()) return nullptr;
  std::unique_ptr<Block> block = next_block(context, name, max_records);
  if (block || is_disturbed_) return block;
  is_drained_ = true;
  if (is_finished() || !is_over(name, has_successor)) return nullptr;
  // A last line without an end is a record, unless its end is known to be lost.
  is_closing_ = !report_loss(context, name) && framer_ && offset_ >= saved_.taken;
  if (is_closing_) return next_block(context, name, max_records);
  finish();
  return nullptr;
}

bool Generation::may_have_more() {
  if (!content_) return !is_finished();
  if (is_finished() && (content_->is_compressed() || saved_.end) && !saved_.path.empty() &&
      saved_.finished_size == found_as_.value_or(FileState{}).size)
    return false;
  const std::optional<FileState> state = content_->file().state();
  is_disturbed_ = !state || (state->deleted && !saved_.path.empty());
  if (!state || is_disturbed_) return false;
  polled_as_ = *state;
  if (saved_.finished_size != state->size) saved_.finished_size.reset();
  return !is_finished();
}

std::unique_ptr<Block> Generation::next_block(Context& context, const std::string& name,
                                              std::size_t max_records) {
  if (!framer_) {
    if (!content_) return nullptr;
    offset_ = 0;
    start_.clear();
    recent_.clear();
    std::unique_ptr<ByteTransform> transcoder = transcoder_from(context.encoding);
    is_verbatim_ = !transcoder;
    auto input =
        std::make_unique<Prepared>(transformed(std::make_unique<Reader>(*this), std::move(transcoder)));
    framer_ = context.format.open(name, std::move(input), {saved_.offset, saved_.count},
                                  [&context](std::string_view note) { context.say_once(std::string(note)); });
    is_verbatim_ = is_verbatim_ && framer_->unit() == "line";
  }
  PolledBlock polled = framer_->poll(max_records);
  if (polled.ended) finish();
  if (!polled.block) return nullptr;
  saved_.offset = polled.after.offset;
  saved_.count = polled.after.count;
  saved_.has_records = true;
  saved_.taken = is_verbatim_ ? polled.after.offset : offset_;
  return std::move(polled.block);
}

bool Generation::is_over(const std::string& name, bool has_successor) {
  if (!content_ || saved_.end) return true;
  if (saved_.path == name) return false;
  if (content_->is_compressed()) return polled_as_.deleted || !content_->is_cut_off();
  if (!has_successor && !polled_as_.deleted) return false;
  const bool has_writer = content_->file().has_writer().value_or(file_clock_ns() - polled_as_.modified_ns <
                                                                 rest_without_writer_ns);
  // Closing a file changes nothing that can be watched. It matters only for these two.
  awaits_writer_ = has_writer && (polled_as_.deleted || (!recent_.empty() && recent_.back() != '\n'));
  return !has_writer;
}

bool Generation::report_loss(const Context& context, const std::string& name) {
  if (saved_.known <= std::max(saved_.taken, framer_ ? offset_ : 0)) return false;
  const std::string loss =
      fmt::format("bytes {} to {} of what was written to {} were deleted before they were read", saved_.taken,
                  saved_.known - 1, name);
  if (!context.skips_lost) {
    throw Error(loss +
                in_users_terms(
                    "; put the rotated file back beside it, keep rotated files longer, or accept such losses "
                    "with --skip-lost"));
  }
  context.say(loss + ", and are skipped");
  return true;
}

void Generation::finish() {
  if (framer_) saved_.taken = std::max(saved_.taken, offset_);
  saved_.known = std::min(saved_.known, saved_.taken);
  const bool is_read_as_it_is = content_ && !content_->is_compressed() && !saved_.end;
  saved_.finished_size = is_read_as_it_is ? saved_.taken : polled_as_.size;
  framer_.reset();
  is_closing_ = false;
  // A copy that rotation made of a deleted file must be known, or it would be read as a new one.
  is_disturbed_ = content_ && polled_as_.deleted;
}

void Generation::describe_block(SavedGenerations& generations) const {
  generations.is_verbatim = is_verbatim_;
  if (content_ && content_->is_compressed()) generations.compressed_tail = content_->compressed_tail();
}

std::optional<FileSnapshot> Generation::snapshot() const {
  if (!content_ || (is_finished() && (content_->is_compressed() || saved_.end))) return std::nullopt;
  return FileSnapshot{saved_.path, polled_as_, awaits_writer_, content_->file().descriptor()};
}

void Generation::rest(bool keep_open) {
  if (!content_ || saved_.path.empty()) return;
  const bool is_done = is_finished() && (!keep_open || content_->is_compressed() || saved_.end);
  is_done ? content_->close() : content_->file().rest();
}

std::optional<std::size_t> Generation::read(std::span<char> buffer) {
  std::string_view bytes;
  if (content_) {
    const std::uint64_t left = saved_.end ? *saved_.end - std::min(*saved_.end, offset_) : buffer.size();
    bytes = content_->read(offset_, buffer.first(std::min<std::uint64_t>(left, buffer.size())));
    const bool has_more = bytes.size() == buffer.size();
    if (!is_intact()) return std::nullopt;
    advance(bytes);
    if (has_more) {
      saved_.known =
          std::max(saved_.known, content_->is_compressed() || saved_.end ? offset_ : polled_as_.size);
    } else if (offset_ >= saved_.known) {
      saved_.known = offset_ - trailing_blanks(recent_);
    }
  }
  return bytes.empty() && !is_closing_ ? std::nullopt : std::optional{bytes.size()};
}

bool Generation::skip(std::uint64_t count) {
  if (!content_) return false;
  std::array<char, Fingerprint::most_bytes> buffer{};
  const std::size_t kept = std::min<std::uint64_t>(count, buffer.size());
  const std::string_view last = content_->read(offset_ + count - kept, std::span(buffer).first(kept));
  if (last.size() < kept || !is_intact()) return false;
  offset_ += count - kept;
  advance(last);
  return true;
}

/// Whether the file still has what was read from it. Its size would not show that it was truncated and has
/// since grown past where it was. The check comes after a read, so that it vouches for the bytes of that
/// read.
bool Generation::is_intact() {
  is_disturbed_ =
      (!content_->is_compressed() && !content_->has(saved_.signature.tail)) || content_->is_disturbed();
  return !is_disturbed_;
}

void Generation::advance(std::string_view bytes) {
  if (bytes.empty()) return;
  Signature& signature = saved_.signature;
  if (offset_ == start_.size() && offset_ < sample_size) {
    start_ += bytes.substr(0, sample_size - offset_);
    Signature fuller = Signature::of(start_);
    if (fuller.head.end >= signature.head.end) signature.head = fuller.head;
    if (fuller.lines.size() >= signature.lines.size()) signature.lines = std::move(fuller.lines);
    if (start_.size() == sample_size) std::string().swap(start_);
  }
  offset_ += bytes.size();
  recent_ += bytes.substr(bytes.size() - std::min(bytes.size(), Fingerprint::most_bytes));
  recent_.erase(0, recent_.size() - std::min(recent_.size(), Fingerprint::most_bytes));
  if (offset_ > signature.tail.end) signature.tail = Fingerprint::of(recent_, offset_);
}

}  // namespace tidemark::sources::follow
