#include "runtime/split_fetcher.hpp"

#include <algorithm>

namespace tidemark::detail {
namespace {

/// How long a chunk waits for the records after it, where a writer may never send them.
constexpr Duration lookahead_timeout{500};

std::exception_ptr failure_of(const SourceNode& source) {
  try {
    source.throw_failed_unless_error();
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

std::shared_ptr<DecodedChunk> FetcherGroup::take_spare() {
  const auto recycle = [this](DecodedChunk* used) {
    std::unique_ptr<DecodedChunk> chunk{used};
    chunk->chunk.reset();
    const std::scoped_lock lock{spare_mutex_};
    spare_.push_back(std::move(chunk));
  };
  const std::optional<std::size_t> worker = executor_.worker();
  std::unique_lock lock{spare_mutex_};
  if (spare_.empty()) return {new DecodedChunk{.values = column_(), .worker = worker}, recycle};
  const auto own = std::ranges::find(spare_.rbegin(), spare_.rend(), worker, &DecodedChunk::worker);
  if (own != spare_.rend()) std::swap(*own, spare_.back());
  std::unique_ptr<DecodedChunk> chunk = std::move(spare_.back());
  chunk->worker = worker;
  spare_.pop_back();
  lock.unlock();
  // The chunk is cleared only now, since the last round with it ends in a task that no two threads can share.
  chunk->clear();
  return {chunk.release(), recycle};
}

std::size_t FetcherGroup::read_ahead() const {
  // Until the first good record, which a source may infer things from, chunks decode one at a time.
  if (!has_given_a_record_) return 0;
  const std::size_t open = std::max<std::size_t>(open_fetchers_, 1);
  return open > 32 * threads_ ? 1 : std::max<std::size_t>(2, (threads_ + 1 + open) / open);
}

SplitFetcher::SplitFetcher(FetcherGroup& group, std::unique_ptr<SplitBase> split, std::size_t chunk_size,
                           const ClockHistory& history)
    : group_(group),
      chunk_size_(chunk_size),
      seeks_strays_(group.source_.seeks_strays()),
      has_writer_(group.source_.traits.endless || split->has_writer()),
      history_(history),
      request_{.wake = [this] { wake(); }},
      split_(std::move(split)) {}

SplitFetcher::Next SplitFetcher::take() {
  const std::scoped_lock lock{mutex_};
  if (!std::exchange(started_, true)) ++group_.open_fetchers_;
  if (queue_.empty() || !queue_.front().decoded) return without_chunk();
  const SteadyTime now = group_.clock_.steady_time();
  const SteadyTime deadline = queue_.front().decoded_at + lookahead_timeout;
  if (const bool is_overdue = deadline <= now; !find_strays(0, is_overdue))
    return {.ask_again_at = is_overdue ? SteadyTime::max() : deadline};
  std::shared_ptr<DecodedChunk> chunk = std::move(queue_.front().chunk);
  queue_.pop_front();
  if (chunk->error) std::rethrow_exception(chunk->error);
  // A split that was read ahead to its end is quiet only from when its last records are taken.
  backlog_since_ = now;
  poll_if_below(group_.read_ahead());
  return {std::move(chunk)};
}

SplitFetcher::Next SplitFetcher::look() {
  const std::scoped_lock lock{mutex_};
  return without_chunk();
}

SplitFetcher::Next SplitFetcher::without_chunk() {
  poll_if_below(std::max<std::size_t>(group_.read_ahead(), 1));
  if (!queue_.empty()) return {};
  if (state_ == State::ended) {
    if (!std::exchange(closed_, true)) --group_.open_fetchers_;
    return {.ended = true};
  }
  // A poll that is waiting for a thread may be about to find records.
  const bool quiet = state_ == State::starved && backlog_ == Backlog::none;
  return {.backlog = backlog_, .quiet_since = quiet ? std::optional{backlog_since_} : std::nullopt};
}

std::optional<std::shared_ptr<DecodedChunk>> SplitFetcher::peek() {
  std::unique_lock lock{mutex_};
  if (state_ == State::polling || (!queue_.empty() && !queue_.back().decoded)) return std::nullopt;
  for (; peeked_past_ < queue_.size(); ++peeked_past_) {
    const DecodedChunk& chunk = *queue_[peeked_past_].chunk;
    if (chunk.error) std::rethrow_exception(chunk.error);
    if (!find_strays(peeked_past_, true)) return std::nullopt;
    if (chunk.first_record()) break;
  }
  std::shared_ptr<DecodedChunk> found = peeked_past_ < queue_.size() ? queue_[peeked_past_].chunk : nullptr;
  if (!found) {
    if (state_ == State::starved && backlog_ != Backlog::unread) return nullptr;
    poll_if_below(queue_.size() + 1);
    if (state_ != State::ended) return std::nullopt;
  }

  lock.unlock();
  const bool rewound = split_->seek({});
  lock.lock();
  if (rewound) {
    queue_.clear();
    state_ = State::ready;
    backlog_ = Backlog::unread;
    history_ = {};
  }
  return found;
}

/// Marks the strays of the first chunk that is not yet marked. If it must see more records first, it asks for
/// them and returns false.
bool SplitFetcher::find_strays(std::size_t index, bool is_overdue) {
  DecodedChunk& chunk = *queue_[index].chunk;
  if (!seeks_strays_ || queue_[index].marked || chunk.error) return true;
  chunk.history_before = history_;
  const Duration delay = group_.source_.time_rules().delay.value_or(Duration{});
  if (!mark_strays(chunk.entries, lookahead_of(index, is_overdue), delay, history_)) {
    if (queue_.back().decoded) poll_if_below(queue_.size() + 1);
    return false;
  }
  chunk.history_after = history_;
  return queue_[index].marked = true;
}

Lookahead SplitFetcher::lookahead_of(std::size_t index, bool is_overdue) {
  using Rest = Lookahead::Rest;
  lookahead_.clear();
  for (++index; index < queue_.size() && lookahead_.size() < stray_lookahead; ++index) {
    if (!queue_[index].decoded) break;
    if (queue_[index].chunk->error) return {lookahead_, Rest::none, group_.clock_.system_time()};
    const Entries& entries = queue_[index].chunk->entries;
    for (std::size_t item = 0; item < entries.size() && lookahead_.size() < stray_lookahead; ++item)
      lookahead_.push_back(entries[item]);
  }
  Rest rest = Rest::coming;
  if (index == queue_.size() && state_ == State::ended) rest = Rest::none;
  if (index == queue_.size() && state_ == State::starved &&
      (backlog_ != Backlog::unread || (has_writer_ && is_overdue))) {
    rest = Rest::unwritten;
  }
  return {lookahead_, rest, group_.clock_.system_time(), group_.source_.is_live()};
}

void SplitFetcher::close() {
  const std::scoped_lock lock{mutex_};
  closed_ = true;
}

void SplitFetcher::drop_chunks() {
  std::deque<Queued> dropped;
  const std::scoped_lock lock{mutex_};
  dropped.swap(queue_);
}

void SplitFetcher::poll_if_below(std::size_t queued, bool is_urgent) {
  if (state_ != State::ready || closed_ || queue_.size() >= queued) return;
  state_ = State::polling;
  woken_ = false;
  // A peek needs one record and those that have a say on it, but may have to pass many bad ones.
  const std::size_t for_a_peek = 1 + stray_lookahead + queue_.size() * queue_.size();
  request_.max_records = started_ ? chunk_size_ : std::min(chunk_size_, for_a_peek);
  const auto work = [this] { read(); };
  trickles_ && !is_urgent ? group_.executor_.post_next(work) : group_.executor_.post(work);
}

void SplitFetcher::read() {
  const SteadyTime began = group_.clock_.steady_time();
  const std::shared_ptr<DecodedChunk> chunk = group_.take_spare();
  bool ended = true;
  Backlog backlog = Backlog::unread;
  try {
    Reader::Result polled = group_.source_.reader->poll(*split_, request_);
    chunk->chunk = std::move(polled.chunk);
    ended = polled.ended;
    if (!chunk->chunk) backlog = polled.backlog;
  } catch (...) {
    chunk->error = failure_of(group_.source_);
  }

  std::unique_lock lock{mutex_};
  Queued* const queued = chunk->chunk || chunk->error ? &queue_.emplace_back(chunk) : nullptr;
  state_ = queued != nullptr || woken_ ? State::ready : State::starved;
  if (ended) state_ = State::ended;
  if (std::exchange(backlog_, backlog) != backlog) backlog_since_ = group_.clock_.steady_time();
  if (started_) poll_if_below(group_.read_ahead());
  if (queued != nullptr) {
    lock.unlock();
    if (!chunk->error) decode(*chunk);
    lock.lock();
    queued->decoded = true;
    queued->decoded_at = group_.clock_.steady_time();
    trickles_ = queued->decoded_at - began < time_to_wake;
  }
  lock.unlock();
  group_.executor_.wake_next();
}

void SplitFetcher::decode(DecodedChunk& chunk) {
  try {
    group_.source_.reader->decode(*chunk.chunk, *chunk.values, chunk.entries);
    if (!group_.has_given_a_record_ && chunk.first_record()) group_.has_given_a_record_ = true;
  } catch (...) {
    chunk.error = failure_of(group_.source_);
  }
}

void SplitFetcher::wake() {
  const std::scoped_lock lock{mutex_};
  woken_ = true;
  if (state_ != State::starved) return;
  state_ = State::ready;
  if (started_) poll_if_below(group_.read_ahead(), true);
  // A poll wakes the coordinator as it ends.
  if (state_ != State::polling) group_.executor_.wake();
}

}  // namespace tidemark::detail
