#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "kafka/direct/fetcher.hpp"
#include "kafka/direct/record_batches.hpp"

namespace tidemark::sources {

/// Reads a range of one partition, and asks for more when no more than its share is left. It never waits and
/// never tries again: at any trouble it gives up, and librdkafka can meet that trouble at the same offset.
class DirectReader {
 public:
  enum class State : std::uint8_t {
    reading,
    finished,
    given_up,
    in_doubt  ///< The leader's epoch changed between two responses, so they may be of different logs.
  };

  /// The log must reach `until`, and the last fetch may bring messages beyond it. `wake` is called on any
  /// thread when there is news, but not once the reader is gone. What is before `new_from` is being read
  /// again, to settle a doubt, and raises none.
  DirectReader(DirectFetcher& fetcher, PartitionId partition, std::int64_t from, std::int64_t until,
               std::function<void()> wake, std::int64_t new_from = 0);
  DirectReader(const DirectReader&) = delete;
  DirectReader& operator=(const DirectReader&) = delete;
  ~DirectReader();

  /// The next message, which is valid until the next call. Null if there is none for now, or the reader is no
  /// longer `reading`.
  [[nodiscard]] const FetchedMessage* next();

  [[nodiscard]] State state() const { return state_; }

  /// Each message before this offset has been given.
  [[nodiscard]] std::int64_t position() const { return position_; }

  /// Whether it has read anything new.
  [[nodiscard]] bool has_advanced() const { return position_ > new_from_; }

 private:
  struct Mailbox;

  void ask_for(std::int64_t offset);
  [[nodiscard]] bool open_response();
  void close_response();

  DirectFetcher& fetcher_;
  PartitionId partition_;
  std::int64_t new_from_;
  std::int64_t until_;
  std::int64_t position_;
  std::int32_t epoch_ = 0;  // Of the last batch of the last response.
  State state_ = State::reading;

  bool must_ask_ = false;  // For what follows `batches_`.
  FetchRequest request_;
  std::shared_ptr<Mailbox> mailbox_;
  ResponseBytes response_;
  std::unique_ptr<RecordBatches> batches_;  // In `response_`.
};

}  // namespace tidemark::sources
