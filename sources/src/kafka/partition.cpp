#include "kafka/partition.hpp"

#include <fmt/core.h>

#include <boost/crc.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "tidemark/io/detail/saved.hpp"

namespace tidemark::io::detail {
namespace {

/// librdkafka's code for something else, which no fetch gives.
constexpr rd_kafka_resp_err_t replaced_log = RD_KAFKA_RESP_ERR__INCONSISTENT;

/// Fewer offsets than this are not worth a change of client.
constexpr std::int64_t least_direct_backlog = 10'000;

/// A stored format.
std::string bookmark_of(std::optional<Timestamp> time, std::string_view payload) {
  constexpr std::size_t most_bytes = 1024;
  boost::crc_32_type checksum;
  checksum.process_bytes(payload.data(), std::min(payload.size(), most_bytes));
  return to_saved(Tag{"Kafka message"}, std::pair{time, std::uint32_t{checksum.checksum()}});
}

class BufferSlice final : public MessageBatch {
 public:
  BufferSlice(Partition& partition, std::shared_ptr<const MessageBuffer> buffer, std::size_t first,
              std::size_t size)
      : partition_(partition), buffer_(std::move(buffer)), first_(first), size_(size) {}

  std::size_t size() const override { return size_; }
  Message message(std::size_t item) const override { return buffer_->message(first_ + item); }

  std::string bookmark(std::size_t item) const override {
    const Message marked = message(item);
    return bookmark_of(marked.time, marked.payload.value_or(""));
  }

  void processed(std::size_t count) override {
    if (count > 0) partition_.note_processed(buffer_->offset(first_ + count - 1) + 1);
  }

 private:
  Partition& partition_;
  std::shared_ptr<const MessageBuffer> buffer_;
  std::size_t first_;
  std::size_t size_;
};

FetchedMessage view_of(const rd_kafka_message_t& message) {
  const auto bytes = [](const void* data, std::size_t size) {
    return data ? std::optional{std::string_view(static_cast<const char*>(data), size)} : std::nullopt;
  };
  return {.offset = message.offset,
          .time = kafka_time(rd_kafka_message_timestamp(&message, nullptr)),
          .key = bytes(message.key, message.key_len),
          .payload = bytes(message.payload, message.len)};
}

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
  return code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET || code == replaced_log || is_permanent(code);
}

}  // namespace

Partition::Partition(const Reading& reading, PartitionId id, std::int64_t end, const PartitionRange& range,
                     bool exact_start)
    : Partition(reading, std::move(id), end, SavedPartition{.range = range, .committable = range.start}) {
  exact_position_ = exact_start;
  start_fetching();
}

Partition::Partition(const Reading& reading, PartitionId id, std::int64_t end, const SavedPartition& saved)
    : reading_(reading),
      id_(std::move(id)),
      range_(saved.range),
      topic_(reading.fetcher.client().topic(id_.topic)),
      queue_(rd_kafka_queue_new(reading.fetcher.client().get())),
      position_(saved.gap.skip(range_.start)),
      start_time_(range_.start_time),
      handed_offset_(range_.start),
      processed_(saved.committable),
      known_{.end = end, .stop = range_.stop, .in_contact = true},
      gap_(saved.gap) {
  rd_kafka_queue_cb_event_enable(
      queue_.get(), [](rd_kafka_t*, void* self) { static_cast<Partition*>(self)->wake(); }, this);
}

Partition::~Partition() {
  stop_fetching();
  rd_kafka_queue_cb_event_enable(queue_.get(), nullptr, nullptr);
}

PolledBatch Partition::poll(const PollRequest& request) {
  const Known known = listen(request.wake);
  if (known.failure) std::rethrow_exception(known.failure);
  stop_ = std::min(stop_, known.stop);

  if (!fetching_ && position_ < stop_) start_fetching();
  if (!buffer_ && !error_ && position_ < stop_) fill_buffer(request.max_records);
  if (buffer_) return next_batch(request.max_records);
  if (const auto error = std::exchange(error_, std::nullopt); error && position_ < stop_) {
    recover(*error);
    wake();  // The queue may not have been drained in this poll, and wakes only as it fills.
  }
  {
    const std::scoped_lock lock(mutex_);
    gap_ = {handed_offset_, std::max(handed_offset_, std::min(position_, stop_))};
  }
  if (position_ < stop_) return {.backlog = backlog(known)};
  stop_fetching();
  return {.ended = true};
}

Backlog Partition::backlog(const Known& known) const {
  if (!reading_.live || direct_ || witness_ || position_ < known.end) return Backlog::unread;
  if (!at_end_) {
    // Each fetch tells the end too, sooner than it is confirmed, but counts open transactions.
    std::int64_t low = 0;
    std::int64_t high = 0;
    rd_kafka_get_watermark_offsets(reading_.fetcher.client().get(), id_.topic.c_str(), id_.number, &low,
                                   &high);
    if (position_ < high) return Backlog::unread;
  }
  return known.in_contact ? Backlog::none : Backlog::unknown;
}

void Partition::fill_buffer(std::size_t wanted) {
  if (direct_) read_directly(wanted);
  if (direct_ || buffer_ || error_ || position_ >= stop_) return;
  drain();
  if (!error_ && direct_goal()) leave_librdkafka();
}

void Partition::leave_librdkafka() {
  stop_fetching();
  drain();  // What librdkafka left in the queue would count against its next fetch.
  start_fetching();
}

void Partition::read_directly(std::size_t wanted) {
  while (const FetchedMessage* message = direct_->next()) {
    take(*message);
    if (error_ || position_ >= stop_) return;
    if (buffer_ && (buffer_->size() >= wanted || buffer_->byte_size() >= reading_.direct.share())) return;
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
void Partition::drain() {
  const auto take_one = [](rd_kafka_message_t* message, void* self) noexcept {
    static_cast<Partition*>(self)->take_queued(*message);
  };
  drained_bytes_ = 0;
  const int count = rd_kafka_consume_callback_queue(queue_.get(), 0, take_one, this);
  reading_.fetcher.drained(count, drained_bytes_);
}

void Partition::take_queued(const rd_kafka_message_t& queued) {
  drained_bytes_ += queued.len + queued.key_len;
  if (position_ >= stop_ || (error_ && stops_fetching(error_->code))) return;
  if (queued.err == RD_KAFKA_RESP_ERR_NO_ERROR) {
    take(view_of(queued));
  } else if (queued.err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    error_ = {queued.err, rd_kafka_message_errstr(&queued)};
  } else if (!passes_witness(queued.offset, std::nullopt)) {
    error_ = {replaced_log, ""};
  } else {
    // The last offsets may be transactions' markers, which are never delivered.
    position_ = std::max(position_, queued.offset);
    exact_position_ = at_end_ = true;
  }
}

void Partition::take(const FetchedMessage& message) {
  if (witness_ && !passes_witness(message.offset, bookmark_of(message.time, message.payload.value_or("")))) {
    error_ = {replaced_log, ""};
    return;
  }
  if (message.offset < position_) return;

  if (message.time >= reading_.stop_time) stop_ = std::min(stop_, message.offset);
  position_ = std::min(message.offset + 1, stop_);
  exact_position_ = true;
  at_end_ = false;
  if (message.offset >= stop_ || message.time.value_or(min_time) < start_time_) return;
  start_time_ = min_time;
  if (!buffer_) {
    buffer_ = reading_.buffers->take();
    buffer_->begin(id_, reading_.live ? std::optional{system_time()} : std::nullopt);
  }
  buffer_->add(message);
}

/// Is given the first that a fetch finds: a message, or the log's end, which has no bookmark.
bool Partition::passes_witness(std::int64_t offset, const std::optional<std::string>& bookmark) {
  const std::optional<Witness> witness = std::exchange(witness_, std::nullopt);
  // If it is further on, compaction has taken the witness.
  return !witness || offset > witness->offset || bookmark == witness->bookmark;
}

PolledBatch Partition::next_batch(std::size_t max_records) {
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

void Partition::recover(const FetchError& error) {
  const std::string name = partition_name(id_.topic, id_.number);
  if (error.code == replaced_log) {
    throw Error(
        fmt::format("{} no longer has the message that was read last: it was truncated or made anew; "
                    "reset the source's step to read it afresh",
                    name));
  }
  if (error.code == RD_KAFKA_RESP_ERR__BAD_MSG) {
    throw Error(fmt::format(
        "{} is damaged at or after offset {}: {}; restore it from a replica, or give a later --start", name,
        position_, error.reason));
  }
  if (is_permanent(error.code)) {
    throw Error(fmt::format("cannot read {} at offset {}: {}; check the topic and your rights to it", name,
                            position_, rd_kafka_err2str(error.code)));
  }
  if (error.code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
    recover_from_lost_position();
  } else {
    reading_.cluster.client().warn(fmt::format("{}: {}; trying again", name, error.reason));
  }
}

// Without an answer from the broker it fetches from the same position, and so comes back here.
void Partition::recover_from_lost_position() {
  const std::string name = partition_name(id_.topic, id_.number);
  const auto ends = reading_.cluster.ends({&id_, 1});
  if (ends && ends->front() < position_) {
    throw Error(fmt::format(
        "{} ends at offset {}, before the next to read, {}: it was truncated or made anew; give --start, "
        "and if the job has state, reset the source's step",
        name, ends->front(), position_));
  }
  const auto beginnings = reading_.cluster.beginnings({&id_, 1});
  const std::int64_t beginning = beginnings ? std::min(beginnings->front(), stop_) : position_;
  if (beginning > position_ && exact_position_) {
    const std::string loss = fmt::format("offsets {} to {} of {} were deleted before they were read",
                                         position_, beginning - 1, name);
    if (!reading_.skips_deleted) {
      throw Error(loss +
                  "; keep the topic's messages longer, or accept such losses with the Kafka property "
                  "auto.offset.reset=earliest");
    }
    if (reading_.notify) reading_.notify(loss + ", and are skipped");
  }
  stop_fetching();
  position_ = std::max(position_, beginning);
  if (witness_ && witness_->offset < beginning) witness_.reset();
  start_fetching();
}

void Partition::seek(std::int64_t offset) {
  move_to(offset);
  start_fetching();
}

void Partition::resume(std::int64_t offset, std::string_view bookmark) {
  move_to(offset);
  position_ = save().gap.skip(offset);
  witness_ = {offset - 1, std::string(bookmark)};
  start_fetching();
}

void Partition::move_to(std::int64_t offset) {
  stop_fetching();
  processed_ = handed_offset_ = position_ = offset;
  stop_ = no_stop;
  start_time_ = min_time;
  exact_position_ = true;
  error_.reset();
  witness_.reset();
  buffer_.reset();
  handed_ = 0;
}

void Partition::start_fetching() {
  const std::int64_t from = witness_ ? witness_->offset : position_;
  if (const std::optional<std::int64_t> goal = direct_goal()) {
    direct_ = std::make_unique<DirectReader>(reading_.direct, id_, from, *goal, [this] { wake(); });
  } else if (rd_kafka_consume_start_queue(topic_.get(), id_.number, from, queue_.get()) != 0) {
    throw Error(fmt::format("cannot read {}: {}; check the Kafka properties",
                            partition_name(id_.topic, id_.number), rd_kafka_err2str(rd_kafka_last_error())));
  }
  fetching_ = true;
}

void Partition::stop_fetching() {
  if (std::exchange(fetching_, false) && !direct_) rd_kafka_consume_stop(topic_.get(), id_.number);
  direct_.reset();
}

/// How far to read directly, if at all.
std::optional<std::int64_t> Partition::direct_goal() const {
  std::unique_lock lock(mutex_);
  const std::int64_t goal = std::min({known_.end, known_.stop, stop_});
  lock.unlock();
  const bool worthwhile = position_ >= direct_again_at_ && goal - position_ >= least_direct_backlog;
  return worthwhile && reading_.direct.can_fetch(id_) ? std::optional{goal} : std::nullopt;
}

std::int64_t Partition::committable() const {
  const std::int64_t processed = processed_;
  const std::scoped_lock lock(mutex_);
  return gap_.skip(processed);
}

void Partition::add_to(ReadProgress& progress) const {
  const std::int64_t processed = std::max(committable(), range_.start);
  const std::scoped_lock lock(mutex_);
  const std::int64_t end = std::min(known_.end, known_.stop);
  progress.read += processed - range_.start;
  progress.total += (end == no_stop ? processed : std::max(end, processed)) - range_.start;
}

SavedPartition Partition::save() const {
  const std::int64_t processed = committable();
  const std::scoped_lock lock(mutex_);
  return {.range = range_, .gap = gap_, .committable = processed};
}

template <class Change>
void Partition::update(Change change) {
  const std::scoped_lock lock(mutex_);
  const Known before = known_;
  change(known_);
  if (known_ != before && wake_) wake_();
}

void Partition::confirm_end(std::int64_t end, bool last) {
  update([&](Known& known) {
    known.end = end;
    known.in_contact = true;
    if (last) known.stop = std::min(known.stop, end);
  });
}

void Partition::lose_contact() {
  update([](Known& known) { known.in_contact = false; });
}

void Partition::fail(std::exception_ptr error) {
  update([&](Known& known) { known.failure = std::move(error); });
}

Partition::Known Partition::listen(const std::function<void()>& wake) {
  const std::scoped_lock lock(mutex_);
  if (!wake_) wake_ = wake;
  return known_;
}

void Partition::wake() {
  const std::scoped_lock lock(mutex_);
  if (wake_) wake_();
}

void Partition::detach() {
  const std::scoped_lock lock(mutex_);
  wake_ = nullptr;
}

}  // namespace tidemark::io::detail
