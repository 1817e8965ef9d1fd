#include "files/progress_meter.hpp"

#include <algorithm>
#include <utility>

namespace tidemark::sources {

using io::detail::BlockWrapper;
using io::detail::Items;

class ProgressMeter::FileMeter::CountedInput final : public ByteStream {
 public:
  CountedInput(std::unique_ptr<ByteStream> file, FileMeter& file_meter)
      : file_(std::move(file)), file_meter_(file_meter) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    const std::optional<std::size_t> size = file_->read(buffer);
    file_meter_.fetched_ += static_cast<std::int64_t>(size.value_or(0));
    return size;
  }

  bool skip(std::int64_t count) override {
    const bool skipped = file_->skip(count);
    if (skipped) file_meter_.fetched_ += count;
    return skipped;
  }

 private:
  std::unique_ptr<ByteStream> file_;
  FileMeter& file_meter_;
};

class ProgressMeter::FileMeter::MeteredBlock final : public BlockWrapper {
 public:
  MeteredBlock(std::unique_ptr<Block> block, FileMeter& file_meter)
      : BlockWrapper(std::move(block)), file_meter_(file_meter) {}

  void decode(Records<Row>& records) override { block_->decode(records); }
  void decode_items(Records<Row>& records, Items& items) override { block_->decode_items(records, items); }
  std::string bookmark(std::size_t item) const override { return block_->bookmark(item); }

  void processed(std::size_t count) override {
    file_meter_.process_to(position_after(count - 1).offset, !verbatim_up_to(count - 1).empty());
  }

 private:
  FileMeter& file_meter_;
};

ProgressMeter::FileMeter::FileMeter(ProgressMeter& progress_meter, std::optional<std::int64_t> size)
    : progress_meter_(progress_meter), size_(size.value_or(0)) {
  progress_meter.is_known_ = progress_meter.is_known_ && size;
  progress_meter.total_ += size_;
}

void ProgressMeter::FileMeter::start_at(std::int64_t offset) {
  const std::scoped_lock lock(mutex_);
  cut_ = processed_ = offset;
  ended_ = false;
  show(offset);
}

void ProgressMeter::FileMeter::fetch_to(std::int64_t offset) { fetched_ = offset; }

void ProgressMeter::FileMeter::fetch_to_share(double share) {
  fetch_to(static_cast<std::int64_t>(share * static_cast<double>(size_)));
}

std::unique_ptr<ByteStream> ProgressMeter::FileMeter::follow(std::unique_ptr<ByteStream> file) {
  fetch_to(0);
  return std::make_unique<CountedInput>(std::move(file), *this);
}

void ProgressMeter::FileMeter::note_poll(const PolledBlock& polled) {
  const std::scoped_lock lock(mutex_);
  ended_ = polled.ended;
  if (ended_ && processed_ >= cut_) show(size_);
  if (polled.block) cut_ = polled.after.offset;
}

std::unique_ptr<Block> ProgressMeter::FileMeter::meter(std::unique_ptr<Block> block) {
  return std::make_unique<MeteredBlock>(std::move(block), *this);
}

void ProgressMeter::FileMeter::process_to(std::int64_t position, bool is_on_disk) {
  const std::scoped_lock lock(mutex_);
  processed_ = position;
  if (ended_ && processed_ >= cut_) return show(size_);
  if (is_on_disk) return show(position);
  const double share = static_cast<double>(processed_) / static_cast<double>(std::max<std::int64_t>(cut_, 1));
  show(std::min(static_cast<std::int64_t>(share * static_cast<double>(fetched_)), size_ - 1));
}

void ProgressMeter::FileMeter::show(std::int64_t offset) {
  offset = std::clamp<std::int64_t>(offset, 0, size_);
  progress_meter_.read_ += offset - std::exchange(shown_, offset);
}

}  // namespace tidemark::sources
