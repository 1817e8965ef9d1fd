// Reads the backlog of a Kafka partition without librdkafka, whose allocation for each message would take
// much of a backfill's time.
//
// The reader sends `Fetch` to the partition's leader, and the thread that polls it walks the response's
// record batches in place. It asks for the next range before it has finished this one, so at most one request
// is under way. It has no retries and no errors of its own. At any trouble it gives up, and `PartitionReader`
// hands the same offset to librdkafka.
//
//   fetcher          knows the leaders, and which settings rule this client out
//   connections      has a socket to each broker, on one thread
//   fetch_protocol   encodes the request and decodes the response
//   record_batches   decodes the messages, and leaves out aborted transactions

#include "kafka/direct/reader.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace tidemark::sources {

/// Where the connections' thread leaves a response. It may outlive the reader.
struct DirectReader::Mailbox {
  void deliver(std::optional<ResponseBytes> delivered) {
    const std::scoped_lock lock(mutex);
    failed = !delivered;
    response = std::move(delivered);
    if (wake) wake();
  }

  std::optional<ResponseBytes> collect() {
    const std::scoped_lock lock(mutex);
    expect(!failed, "the connection has failed");
    return std::exchange(response, std::nullopt);
  }

  std::mutex mutex;
  std::function<void()> wake;
  std::optional<ResponseBytes> response;
  bool failed = false;
};

DirectReader::DirectReader(DirectFetcher& fetcher, PartitionId partition, std::int64_t from,
                           std::int64_t until, std::function<void()> wake, std::int64_t new_from)
    : fetcher_(fetcher),
      partition_(std::move(partition)),
      new_from_(std::max(from, new_from)),
      until_(until),
      position_(from),
      mailbox_(std::make_shared<Mailbox>()) {
  mailbox_->wake = std::move(wake);
  ask_for(from);
}

DirectReader::~DirectReader() {
  const std::scoped_lock lock(mailbox_->mutex);
  mailbox_->wake = nullptr;
}

const FetchedMessage* DirectReader::next() try {
  while (state_ == State::reading && (batches_ || open_response())) {
    while (const FetchedMessage* message = batches_->next()) {
      if (message->offset < position_) continue;
      position_ = message->offset + 1;
      if (must_ask_ && batches_->unread() <= fetcher_.share()) ask_for(batches_->end_offset());
      return message;
    }
    close_response();
  }
  return nullptr;
} catch (const BadInput&) {
  state_ = State::given_up;
  return nullptr;
}

void DirectReader::ask_for(std::int64_t offset) {
  must_ask_ = false;
  request_ = fetcher_.fetch(partition_, offset, std::bind_front(&Mailbox::deliver, mailbox_));
}

bool DirectReader::open_response() {
  std::optional<ResponseBytes> collected = mailbox_->collect();
  if (!collected) return false;
  response_ = std::move(*collected);
  FetchResponse response = decode_response(request_, {response_.data(), response_.size()});
  batches_ = std::make_unique<RecordBatches>(response.log, std::move(response.aborted));
  expect(batches_->end_offset() > position_, "the log has no more");
  if (std::exchange(epoch_, batches_->last_epoch()) != batches_->first_epoch() && has_advanced()) {
    state_ = State::in_doubt;
    return false;
  }
  must_ask_ = batches_->end_offset() < until_;
  return true;
}

void DirectReader::close_response() {
  position_ = batches_->end_offset();
  batches_.reset();
  response_ = ResponseBytes();
  if (must_ask_) ask_for(position_);
  if (position_ >= until_) state_ = State::finished;
}

}  // namespace tidemark::sources
