#include "runtime/feed.hpp"

#include <algorithm>

namespace tidemark::detail {
namespace {

std::exception_ptr failure_of(const SourceNode& source) {
  try {
    source.throw_failed_unless_error();
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

const Entry* DecodedChunk::first_record() const {
  const auto found = std::ranges::find_if(entries.list, [](const Entry& entry) {
    return entry.kind == Entry::Kind::record || entry.kind == Entry::Kind::filtered;
  });
  return found == entries.list.end() ? nullptr : &*found;
}

std::shared_ptr<DecodedChunk> FeedGroup::take_spare() {
  const auto recycle = [this](DecodedChunk* used) {
    std::unique_ptr<DecodedChunk> chunk{used};
    chunk->values->clear();
    chunk->entries.list.clear();
    chunk->entries.reasons.clear();
    *chunk = {.values = std::move(chunk->values), .entries = std::move(chunk->entries)};
    const std::scoped_lock lock{spare_mutex_};
    spare_.push_back(std::move(chunk));
  };
  std::unique_lock lock{spare_mutex_};
  if (spare_.empty()) return {new DecodedChunk{.values = column_()}, recycle};
  std::unique_ptr<DecodedChunk> chunk = std::move(spare_.back());
  spare_.pop_back();
  lock.unlock();
  return {chunk.release(), recycle};
}

std::size_t FeedGroup::read_ahead() const {
  // Until the first good record, which a source may infer things from, chunks decode one at a time.
  if (!has_given_a_record_) return 0;
  const std::size_t open = std::max<std::size_t>(open_feeds_, 1);
  return open > 32 * threads_ ? 1 : std::max<std::size_t>(2, (threads_ + 1 + open) / open);
}

Feed::Feed(FeedGroup& group, std::unique_ptr<SplitBase> split, std::size_t chunk_size)
    : group_(group),
      chunk_size_(chunk_size),
      request_{.wake = [this] { wake(); }},
      split_(std::move(split)) {}

Feed::Next Feed::front() {
  const std::scoped_lock lock{mutex_};
  if (!std::exchange(started_, true)) ++group_.open_feeds_;
  poll_if_below(std::max<std::size_t>(group_.read_ahead(), 1));
  if (queue_.empty()) {
    if (state_ == State::ended && !std::exchange(closed_, true)) --group_.open_feeds_;
    return {.ended = state_ == State::ended};
  }
  if (!queue_.front().decoded) return {};
  if (queue_.front().chunk->error) std::rethrow_exception(queue_.front().chunk->error);
  return {queue_.front().chunk};
}

void Feed::pop() {
  const std::scoped_lock lock{mutex_};
  queue_.pop_front();
  poll_if_below(group_.read_ahead());
}

bool Feed::peek(std::optional<Entry>& first) {
  std::unique_lock lock{mutex_};
  if (state_ == State::polling || (!queue_.empty() && !queue_.back().decoded)) return false;
  const DecodedChunk* const latest = queue_.empty() ? nullptr : queue_.back().chunk.get();
  if (latest != nullptr && latest->error) std::rethrow_exception(latest->error);
  const Entry* const record = latest != nullptr ? latest->first_record() : nullptr;
  if (record == nullptr && state_ != State::ended) {
    poll_if_below(queue_.size() + 1);
    return false;
  }

  if (record != nullptr) first = *record;
  lock.unlock();
  const bool rewound = split_->seek({});
  lock.lock();
  if (rewound) {
    queue_.clear();
    state_ = State::resting;
  }
  return true;
}

void Feed::close() {
  const std::scoped_lock lock{mutex_};
  closed_ = true;
}

void Feed::poll_if_below(std::size_t queued) {
  if (state_ != State::resting || closed_ || queue_.size() >= queued) return;
  state_ = State::polling;
  woken_ = false;
  // A peek needs one record, but may have to pass many bad ones.
  request_.max_records = started_ ? chunk_size_ : std::min(chunk_size_, 1 + queue_.size() * queue_.size());
  group_.executor_.post([this] { read(); });
}

void Feed::read() {
  const std::shared_ptr<DecodedChunk> chunk = group_.take_spare();
  bool ended = true;
  try {
    Reader::Result polled = group_.source_.reader->poll(*split_, request_);
    chunk->chunk = std::move(polled.chunk);
    ended = polled.ended;
  } catch (...) {
    chunk->error = failure_of(group_.source_);
  }

  std::unique_lock lock{mutex_};
  Queued* const queued = chunk->chunk || chunk->error ? &queue_.emplace_back(chunk) : nullptr;
  state_ = queued != nullptr || woken_ ? State::resting : State::starved;
  if (ended) state_ = State::ended;
  if (started_) poll_if_below(group_.read_ahead());
  if (queued != nullptr) {
    lock.unlock();
    if (!chunk->error) decode(*chunk);
    lock.lock();
    queued->decoded = true;
  }
  lock.unlock();
  group_.executor_.wake();
}

void Feed::decode(DecodedChunk& chunk) {
  try {
    group_.source_.reader->decode(*chunk.chunk, *chunk.values, chunk.entries);
    if (!group_.has_given_a_record_ && chunk.first_record() != nullptr) group_.has_given_a_record_ = true;
  } catch (...) {
    chunk.error = failure_of(group_.source_);
  }
}

void Feed::wake() {
  const std::scoped_lock lock{mutex_};
  woken_ = true;
  if (state_ != State::starved) return;
  state_ = State::resting;
  if (started_) poll_if_below(group_.read_ahead());
  group_.executor_.wake();
}

}  // namespace tidemark::detail
