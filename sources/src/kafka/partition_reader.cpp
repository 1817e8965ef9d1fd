// Reads one Kafka partition, in order and without a gap, through either of two clients.
//
// The direct client (see direct/reader.cpp) takes a long backlog, and librdkafka takes live reading and every
// fault. Both feed `take`, which packs messages into a buffer that polls hand out.
//
// Offsets alone do not show that a log was truncated and refilled, or its topic made anew. So every start of
// fetching goes back to the *anchor*, the last message that was taken, and compares it. If offset 41 was the
// last, fetching begins at 41:
//
//   41 comes, and is the same    reading goes on at 42
//   41 comes, and differs        the log is another one, and the run fails
//   a later offset comes first   the run fails, unless retention or compaction can have removed 41
//
// Fetching also starts again after anything that could hide such a change: see client/continuity.hpp.
// librdkafka's callbacks must not throw, so a fault is noted in `error_`, and the poll that has handed out
// all earlier messages deals with it in `recover`.

#include "kafka/partition_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "kafka/anchor.hpp"
#include "tidemark/io/detail/advice.hpp"

namespace tidemark::sources {

using detail::MessageBatch;
using io::detail::advice;

namespace {

// librdkafka's codes for other things, which no fetch gives.
constexpr rd_kafka_resp_err_t replaced_log = RD_KAFKA_RESP_ERR__INCONSISTENT;
constexpr rd_kafka_resp_err_t absent_anchor = RD_KAFKA_RESP_ERR__NOENT;
constexpr rd_kafka_resp_err_t broken_continuity = RD_KAFKA_RESP_ERR__OUTDATED;

constexpr rd_kafka_resp_err_t lost_position = RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET;

/// What librdkafka finds by leader epochs, from 2.1 on. Earlier headers have no name for it.
constexpr int log_truncation = -139;

/// How far before its start a partition looks for an anchor. A transaction's marker may be in the way.
constexpr std::int64_t look_back = 2;

/// Fewer offsets than this are not worth a change of client.
constexpr std::int64_t least_direct_backlog = 10'000;

class BufferSlice final : public MessageBatch {
 public:
  BufferSlice(PartitionReader& partition, std::shared_ptr<const MessageBuffer> buffer, std::size_t first,
              std::size_t size)
      : partition_(partition), buffer_(std::move(buffer)), first_(first), size_(size) {}

  std::vector<Message> messages() const override { return buffer_->messages(first_, size_); }
  Message message(std::size_t item) const override { return buffer_->message(first_ + item); }

  std::string bookmark(std::size_t item) const override {
    const Message marked = message(item);
    return bookmark_of(marked.time, marked.payload);
  }

  void processed(std::size_t count) override {
    if (count > 0) partition_.note_processed(buffer_->offset(first_ + count - 1) + 1);
  }

 private:
  PartitionReader& partition_;
  std::shared_ptr<const MessageBuffer> buffer_;
  std::size_t first_;
  std::size_t size_;
};

/// librdkafka tries again after any error, but these would only come again, or it would pass over messages.
bool is_permanent(rd_kafka_resp_err_t code) {
  constexpr std::array codes{RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED,
                             RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE,
                             RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE,
                             RD_KAFKA_RESP_ERR_INVALID_MSG,
                             RD_KAFKA_RESP_ERR__BAD_COMPRESSION,
                             RD_KAFKA_RESP_ERR__BAD_MSG,
                             RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED};
  return std::ranges::find(codes, code) != codes.end();
}

bool stops_fetching(rd_kafka_resp_err_t code) {
  return code == lost_position || code == replaced_log || code == absent_anchor ||
         code == broken_continuity || is_permanent(code);
}

}  // namespace

PartitionReader::PartitionReader(const ReaderContext& context, PartitionId id, std::int64_t end,
                                 const PartitionRange& range, bool exact_start)
    : PartitionReader(context, std::move(id), end, SavedPartition{.range = range, .committable = range.start},
                      std::nullopt) {
  exact_position_ = exact_start;
  start_fetching();
}

PartitionReader::PartitionReader(const ReaderContext& context, PartitionId id, std::int64_t end,
                                 const SavedPartition& saved, std::optional<Anchor> before_start)
    : context_(context),
      id_(std::move(id)),
      range_(saved.range),
      topic_(context.fetcher.client().topic(id_.topic)),
      queue_(rd_kafka_queue_new(context.fetcher.client().get())),
      position_(saved.gap.skip(range_.start)),
      start_time_(range_.start_time),
      at_end_(position_ > end),  // Past an open transaction, where no fetch tells of an end.
      anchor_(before_start),
      looks_back_(range_.start >= end),
      continuity_(context.fetcher.breaks()),
      handed_offset_(range_.start),
      processed_(saved.committable),
      known_{.end = end, .stop = range_.stop, .in_contact = true},
      gap_(saved.gap),
      before_start_(std::move(before_start)) {
  const auto on_arrival = [](rd_kafka_t*, void* self) {
    static_cast<PartitionReader*>(self)->continuity_.note_arrival();
    static_cast<PartitionReader*>(self)->wake();
  };
  rd_kafka_queue_cb_event_enable(queue_.get(), on_arrival, this);
}

PartitionReader::~PartitionReader() {
  stop_fetching();
  rd_kafka_queue_cb_event_enable(queue_.get(), nullptr, nullptr);
}

PolledBatch PartitionReader::poll(const PollRequest& request) {
  was_polled_.store(true, std::memory_order_relaxed);
  const Known known = listen(request.wake);
  if (known.failure) std::rethrow_exception(known.failure);
  stop_ = std::min(stop_, known.stop);

  if (!fetching_ && position_ < stop_ && !known.is_deleted) start_fetching();
  if (fetching_ && !buffer_ && !error_ && position_ < stop_) fill_buffer(request.max_records);
  if (buffer_) return next_batch(request.max_records);
  if (known.is_deleted) return let_go(known);
  if (const auto error = std::exchange(error_, std::nullopt); error && position_ < stop_) {
    recover(*error);
    wake();  // The queue may not have been drained in this poll, and wakes only as it fills.
  }
  {
    const std::scoped_lock lock(mutex_);
    gap_ = {handed_offset_, std::max(handed_offset_, std::min(position_, stop_))};
  }
  if (position_ < stop_) {
    require_stop_in_log(known);
    return {.backlog = backlog(known)};
  }
  stop_fetching();
  return {.ended = true};
}

PolledBatch PartitionReader::let_go(const Known& known) {
  stop_fetching();
  const std::int64_t end = std::min(known.end, stop_);
  if (!has_let_go_ && position_ < end) report_loss(end);
  has_let_go_ = true;
  return {.ended = known.may_end, .backlog = context_.live ? Backlog::none : Backlog::unread};
}

void PartitionReader::report_loss(std::int64_t until) const {
  const std::string loss = fmt::format("offsets {} to {} of {} were deleted before they were read", position_,
                                       until - 1, partition_name(id_.topic, id_.number));
  if (!context_.skips_deleted) {
    throw Error(loss +
                "; keep the topic's messages longer, or accept such losses with the Kafka property "
                "auto.offset.reset=earliest");
  }
  if (context_.notify) context_.notify(loss + ", and are skipped");
}

/// A fixed range would otherwise wait for its lost end, and then read other messages in its place.
void PartitionReader::require_stop_in_log(const Known& known) const {
  if (!at_end_ || known.stop == no_stop || known.end >= known.stop) return;
  if (const auto end = context_.cluster.end_before(id_, known.stop)) {
    throw Error(
        fmt::format("{} reached offset {}, and now ends at {}: it was truncated or made anew; run the job "
                    "again, and if it has state, reset the source's step",
                    partition_name(id_.topic, id_.number), known.stop, *end));
  }
}

Backlog PartitionReader::backlog(const Known& known) const {
  if (!context_.live || direct_ || awaits_anchor_ || position_ < known.end) return Backlog::unread;
  if (!at_end_) {
    // Each fetch tells the end too, sooner than it is confirmed, but counts open transactions.
    std::int64_t low = 0;
    std::int64_t high = 0;
    rd_kafka_get_watermark_offsets(context_.fetcher.client().get(), id_.topic.c_str(), id_.number, &low,
                                   &high);
    if (position_ < high) return Backlog::unread;
  }
  return known.in_contact ? Backlog::none : Backlog::unknown;
}

void PartitionReader::fill_buffer(std::size_t wanted) {
  if (direct_) read_directly(wanted);
  if (!direct_ && !buffer_ && !error_ && position_ < stop_) {
    drain();
    if (!error_ && direct_goal()) fetch_again();
  }
  note_last_buffered();
}

void PartitionReader::note_last_buffered() {
  if (!buffer_) return;
  const Message last = buffer_->message(buffer_->size() - 1);
  anchor_ = {last.offset, bookmark_of(last.time, last.payload)};
  context_.verifier.note(id_, *anchor_);
}

void PartitionReader::fetch_again() {
  stop_fetching();
  drain();  // What librdkafka left in the queue would count against its next fetch.
  start_fetching();
}

void PartitionReader::read_directly(std::size_t wanted) {
  while (const FetchedMessage* message = direct_->next()) {
    take(*message);
    if (error_ || position_ >= stop_) return;
    if (buffer_ && (buffer_->size() >= wanted || buffer_->byte_size() >= context_.direct.share())) return;
  }
  if (awaits_anchor_ && anchor_ && direct_->position() > anchor_->offset) {
    error_ = {absent_anchor, ""};
    return;
  }
  position_ = std::max(position_, direct_->position());
  if (direct_->state() == DirectReader::State::reading) return;
  if (direct_->state() == DirectReader::State::given_up) {
    // Ever longer, if this is a broker or a log that it can do nothing with.
    direct_pause_ = least_direct_backlog + (direct_->has_advanced() ? 0 : 2 * direct_pause_);
    direct_again_at_ = position_ + direct_pause_;
  }
  stop_fetching();
  if (position_ < stop_) start_fetching();
}

// Takes the whole queue under one lock, and frees each message while it is in the cache.
void PartitionReader::drain() {
  const auto take_one = [](rd_kafka_message_t* message, void* self) noexcept {
    static_cast<PartitionReader*>(self)->take_queued(*message);
  };
  const std::int64_t before = position_;
  drained_bytes_ = 0;
  continuity_.before_drain();
  const int count = rd_kafka_consume_callback_queue(queue_.get(), 0, take_one, this);
  // An anchor that fills the queue by itself has kept librdkafka from fetching anything new.
  if (position_ > before || !context_.fetcher.fills_queue(count, drained_bytes_)) continuity_.settle();
  context_.fetcher.drained(count, drained_bytes_);
}

void PartitionReader::take_queued(const rd_kafka_message_t& queued) {
  drained_bytes_ += queued.len + queued.key_len;
  if (position_ >= stop_ || (error_ && stops_fetching(error_->code))) return;
  const bool is_end = queued.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
  if (queued.err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_end) {
    const bool is_truncation = queued.err == log_truncation;
    error_ = {is_truncation ? lost_position : queued.err, rd_kafka_message_errstr(&queued)};
  } else if (!continuity_.holds_for(rd_kafka_message_broker_id(&queued))) {
    error_ = {broken_continuity, ""};
  } else if (is_end) {
    take_end(queued.offset);
  } else {
    FetchedMessage message = view_of(queued);
    if (context_.wants_headers) message.headers = headers_of(queued, headers_);
    take(message);
  }
}

void PartitionReader::take_end(std::int64_t offset) {
  if (awaits_anchor_ && anchor_) {
    // A new leader may show less than it has, for a moment.
    error_ = {offset > anchor_->offset ? absent_anchor : lost_position, ""};
    return;
  }
  // The last offsets may be transactions' markers, which are never delivered.
  position_ = std::max(position_, offset);
  exact_position_ = at_end_ = true;
  continuity_.settle();
}

void PartitionReader::take(const FetchedMessage& message) {
  if (awaits_anchor_ || message.offset < position_) return take_again(message);
  if (message.time >= context_.stop_time) stop_ = std::min(stop_, message.offset);
  position_ = std::min(message.offset + 1, stop_);
  exact_position_ = true;
  at_end_ = false;
  if (message.offset >= stop_) return;
  if (message.time.value_or(min_time) < start_time_) return pass_over(message);
  start_time_ = min_time;
  if (!buffer_) {
    buffer_ = context_.buffers->take();
    buffer_->begin(id_, context_.live ? std::optional{context_.clock.system_time()} : std::nullopt);
  }
  buffer_->add(message);
}

/// Takes the first message of a fetch from the anchor, or any that is before the position.
void PartitionReader::take_again(const FetchedMessage& message) {
  if (awaits_anchor_ && anchor_) {
    if (message.offset > anchor_->offset) {
      error_ = {absent_anchor, ""};
    } else if (anchor_of(message) != *anchor_) {
      error_ = {replaced_log, ""};
    } else {
      awaits_anchor_ = false;
    }
  } else if (message.offset < range_.start || message.time.value_or(min_time) < start_time_) {
    pass_over(message);
  } else if (anchor_ && message.offset > anchor_->offset && context_.committed_only) {
    error_ = {replaced_log, ""};  // There were only markers and aborted messages here.
  }
}

/// A message that is not to be read is still an anchor.
void PartitionReader::pass_over(const FetchedMessage& message) {
  anchor_ = anchor_of(message);
  context_.verifier.note(id_, *anchor_);
  const std::scoped_lock lock(mutex_);
  if (message.offset < range_.start) before_start_ = anchor_;
}

PolledBatch PartitionReader::next_batch(std::size_t max_records) {
  const std::size_t size = std::min(std::max<std::size_t>(max_records, 1), buffer_->size() - handed_);
  PolledBatch polled;
  polled.batch = std::make_unique<BufferSlice>(*this, buffer_, handed_, size);
  handed_ += size;
  handed_offset_ = buffer_->offset(handed_ - 1) + 1;
  if (handed_ == buffer_->size()) {
    buffer_.reset();
    handed_ = 0;
  }
  return polled;
}

void PartitionReader::recover(const FetchError& error) {
  const std::string name = partition_name(id_.topic, id_.number);
  if (error.code == replaced_log) refuse_replaced_log(id_);
  if (error.code == RD_KAFKA_RESP_ERR__BAD_MSG) {
    throw Error(
        advice("{} is damaged at or after offset {}: {}; restore it from a replica, or give a later --start",
               name, position_, error.reason));
  }
  if (is_permanent(error.code)) {
    throw Error(fmt::format("cannot read {} at offset {}: {}; check the topic and your rights to it", name,
                            position_, rd_kafka_err2str(error.code)));
  }
  if (error.code == lost_position) {
    recover_from_lost_position();
  } else if (error.code == absent_anchor || error.code == broken_continuity) {
    if (error.code == absent_anchor && anchor_ && excuse_absence(context_.cluster, id_, *anchor_)) {
      anchor_.reset();
      looks_back_ = false;
    }
    fetch_again();
  } else {
    context_.cluster.client().warn(fmt::format("{}: {}; trying again", name, error.reason));
  }
}

// Without an answer from the broker, fetching starts at the same position, and so leads back here.
void PartitionReader::recover_from_lost_position() {
  const std::string name = partition_name(id_.topic, id_.number);
  if (const auto end = context_.cluster.end_before(id_, position_)) {
    throw Error(advice(
        "{} ends at offset {}, before the next to read, {}: it was truncated or made anew; give --start, "
        "and if the job has state, reset the source's step",
        name, *end, position_));
  }
  const auto beginnings = context_.cluster.beginnings({&id_, 1});
  const std::int64_t beginning = beginnings ? std::min(beginnings->front(), stop_) : position_;
  if (beginning > position_ && exact_position_) report_loss(beginning);
  stop_fetching();
  position_ = std::max(position_, beginning);
  if (anchor_ && beginnings && anchor_->offset < beginnings->front()) anchor_.reset();
  looks_back_ = false;
  start_fetching();
}

void PartitionReader::seek(std::int64_t offset) {
  move_to(offset);
  start_fetching();
}

void PartitionReader::resume(std::int64_t offset, std::string_view bookmark) {
  move_to(offset);
  position_ = save().gap.skip(offset);
  anchor_ = {offset - 1, std::string(bookmark)};
  start_fetching();
}

void PartitionReader::move_to(std::int64_t offset) {
  stop_fetching();
  processed_ = handed_offset_ = position_ = offset;
  stop_ = no_stop;
  start_time_ = min_time;
  exact_position_ = true;
  error_.reset();
  anchor_.reset();
  looks_back_ = at_end_ = false;
  buffer_.reset();
  handed_ = 0;
}

void PartitionReader::start_fetching() {
  note_last_buffered();
  const std::int64_t from =
      anchor_ ? anchor_->offset : std::max<std::int64_t>(position_ - (looks_back_ ? look_back : 0), 0);
  awaits_anchor_ = anchor_.has_value();
  continuity_.begin();
  if (const std::optional<std::int64_t> goal = direct_goal()) {
    direct_ =
        std::make_unique<DirectReader>(context_.direct, id_, from, *goal, [this] { wake(); }, position_);
  } else if (rd_kafka_consume_start_queue(topic_.get(), id_.number, from, queue_.get()) != 0) {
    throw Error(fmt::format("cannot read {}: {}; check the Kafka properties",
                            partition_name(id_.topic, id_.number), rd_kafka_err2str(rd_kafka_last_error())));
  }
  fetching_ = true;
}

void PartitionReader::stop_fetching() {
  if (std::exchange(fetching_, false) && !direct_) rd_kafka_consume_stop(topic_.get(), id_.number);
  direct_.reset();
}

/// How far to read directly, if at all.
std::optional<std::int64_t> PartitionReader::direct_goal() const {
  std::unique_lock lock(mutex_);
  const std::int64_t goal = std::min({known_.end, known_.stop, stop_});
  lock.unlock();
  const bool worthwhile = position_ >= direct_again_at_ && goal - position_ >= least_direct_backlog;
  return worthwhile && context_.direct.can_fetch(id_) ? std::optional{goal} : std::nullopt;
}

std::int64_t PartitionReader::committable() const {
  const std::int64_t processed = processed_;
  const std::scoped_lock lock(mutex_);
  return gap_.skip(processed);
}

void PartitionReader::add_to(ReadProgress& progress) const {
  const std::int64_t processed = std::max(committable(), range_.start);
  const std::scoped_lock lock(mutex_);
  const std::int64_t end = std::min(known_.end, known_.stop);
  progress.read += processed - range_.start;
  progress.total += (end == no_stop ? processed : std::max(end, processed)) - range_.start;
}

SavedPartition PartitionReader::save() const {
  const std::int64_t processed = committable();
  const std::scoped_lock lock(mutex_);
  return {.range = range_, .gap = gap_, .committable = processed};
}

std::optional<Anchor> PartitionReader::before_start() const {
  const std::scoped_lock lock(mutex_);
  return before_start_;
}

template <class Change>
void PartitionReader::update(Change change) {
  const std::scoped_lock lock(mutex_);
  const Known before = known_;
  change(known_);
  if (known_ != before && wake_) wake_();
}

void PartitionReader::confirm_end(std::int64_t end, bool last) {
  update([&](Known& known) {
    known.end = end;
    known.in_contact = true;
    if (last) known.stop = std::min(known.stop, end);
  });
}

void PartitionReader::lose_contact() {
  update([](Known& known) { known.in_contact = false; });
}

void PartitionReader::note_deleted(bool may_end) {
  update([&](Known& known) {
    known.is_deleted = true;
    known.may_end = may_end;
  });
}

bool PartitionReader::is_deleted() const {
  const std::scoped_lock lock(mutex_);
  return known_.is_deleted;
}

void PartitionReader::fail(std::exception_ptr error) {
  update([&](Known& known) { known.failure = std::move(error); });
}

PartitionReader::Known PartitionReader::listen(const std::function<void()>& wake) {
  const std::scoped_lock lock(mutex_);
  if (!wake_) wake_ = wake;
  return known_;
}

void PartitionReader::wake() {
  const std::scoped_lock lock(mutex_);
  if (wake_) wake_();
}

void PartitionReader::detach() {
  const std::scoped_lock lock(mutex_);
  wake_ = nullptr;
}

}  // namespace tidemark::sources
