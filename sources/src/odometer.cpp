#include "odometer.hpp"

#include <algorithm>
#include <utility>

namespace tidemark::io::detail {

class Odometer::Leg::CountedInput final : public Input {
 public:
  CountedInput(std::unique_ptr<Input> file, Leg& leg) : file_(std::move(file)), leg_(leg) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    const std::optional<std::size_t> size = file_->read(buffer);
    leg_.fetched_ += static_cast<std::int64_t>(size.value_or(0));
    return size;
  }

  bool skip(std::int64_t count) override {
    const bool skipped = file_->skip(count);
    if (skipped) leg_.fetched_ += count;
    return skipped;
  }

 private:
  std::unique_ptr<Input> file_;
  Leg& leg_;
};

class Odometer::Leg::MeteredBlock final : public BlockWrapper {
 public:
  MeteredBlock(std::unique_ptr<Block> block, Leg& leg) : BlockWrapper(std::move(block)), leg_(leg) {}

  void decode(Records<Row>& records) override { block_->decode(records); }
  void decode_items(Records<Row>& records, Items& items) override { block_->decode_items(records, items); }
  std::string bookmark(std::size_t item) const override { return block_->bookmark(item); }

  void processed(std::size_t count) override {
    leg_.process_to(position_after(count - 1).offset, !verbatim_up_to(count - 1).empty());
  }

 private:
  Leg& leg_;
};

Odometer::Leg::Leg(Odometer& odometer, std::optional<std::int64_t> size)
    : odometer_(odometer), size_(size.value_or(0)) {
  odometer.is_known_ = odometer.is_known_ && size;
  odometer.total_ += size_;
}

void Odometer::Leg::start_at(std::int64_t offset) {
  const std::scoped_lock lock(mutex_);
  cut_ = processed_ = offset;
  ended_ = false;
  show(offset);
}

void Odometer::Leg::fetch_to(std::int64_t offset) { fetched_ = offset; }

void Odometer::Leg::fetch_to_share(double share) {
  fetch_to(static_cast<std::int64_t>(share * static_cast<double>(size_)));
}

std::unique_ptr<Input> Odometer::Leg::follow(std::unique_ptr<Input> file) {
  fetch_to(0);
  return std::make_unique<CountedInput>(std::move(file), *this);
}

void Odometer::Leg::note_poll(const PolledBlock& polled) {
  const std::scoped_lock lock(mutex_);
  ended_ = polled.ended;
  if (ended_ && processed_ >= cut_) show(size_);
  if (polled.block) cut_ = polled.after.offset;
}

std::unique_ptr<Block> Odometer::Leg::meter(std::unique_ptr<Block> block) {
  return std::make_unique<MeteredBlock>(std::move(block), *this);
}

void Odometer::Leg::process_to(std::int64_t position, bool is_on_disk) {
  const std::scoped_lock lock(mutex_);
  processed_ = position;
  if (ended_ && processed_ >= cut_) return show(size_);
  if (is_on_disk) return show(position);
  const double share = static_cast<double>(processed_) / static_cast<double>(std::max<std::int64_t>(cut_, 1));
  show(std::min(static_cast<std::int64_t>(share * static_cast<double>(fetched_)), size_ - 1));
}

void Odometer::Leg::show(std::int64_t offset) {
  offset = std::clamp<std::int64_t>(offset, 0, size_);
  odometer_.read_ += offset - std::exchange(shown_, offset);
}

}  // namespace tidemark::io::detail
