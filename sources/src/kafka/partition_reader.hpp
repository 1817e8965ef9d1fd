#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "kafka/anchor.hpp"
#include "kafka/client/cluster.hpp"
#include "kafka/client/continuity.hpp"
#include "kafka/client/rdkafka_fetcher.hpp"
#include "kafka/direct/reader.hpp"
#include "kafka/message_buffer.hpp"
#include "kafka/saved_state.hpp"
#include "tidemark/io/detail/deadline.hpp"
#include "tidemark/sources/detail/message_source.hpp"

namespace tidemark::sources {

using detail::PolledBatch;

/// What the partitions of one source share.
struct ReaderContext {
  Cluster& cluster;
  RdkafkaFetcher& fetcher;
  DirectFetcher& direct;
  TopicVerifier& verifier;
  const Clock& clock;
  Notify notify;
  bool live = false;
  bool committed_only = true;
  bool wants_headers = true;
  bool skips_deleted = false;      ///< Messages deleted before they were read are a warning, not an error.
  Timestamp stop_time = max_time;  ///< A partition ends at the first message that is not before this.
  std::shared_ptr<MessageBufferPool> buffers = std::make_shared<MessageBufferPool>();
};

/// Reads one partition, and knows how much of it is left. A long backlog is read directly, up to the end that
/// was known. librdkafka has the rest, and every fault.
///
/// Fetching always begins at the last message that was taken, which must be as it was. It begins again,
/// before any more is taken, whenever the log may have become another.
class PartitionReader {
 public:
  /// Starts fetching. A broker has just said that the log reaches `end`. `exact_start` says that the message
  /// at the start must be there, and is not merely the oldest.
  PartitionReader(const ReaderContext& context, PartitionId id, std::int64_t end, const PartitionRange& range,
                  bool exact_start);

  /// Fetches nothing yet, since it may be told to resume further on.
  PartitionReader(const ReaderContext& context, PartitionId id, std::int64_t end, const SavedPartition& saved,
                  std::optional<Anchor> before_start);

  PartitionReader(const PartitionReader&) = delete;
  PartitionReader& operator=(const PartitionReader&) = delete;
  ~PartitionReader();

  [[nodiscard]] const PartitionId& id() const { return id_; }

  // The partition's split calls these, one at a time.

  PolledBatch poll(const PollRequest& request);
  void seek(std::int64_t offset);

  /// As `seek`, but a poll throws if the message before the offset is not the one that had this bookmark.
  void resume(std::int64_t offset, std::string_view bookmark);

  /// After this it never calls `wake`.
  void detach();

  // Any thread may call the rest.

  /// A broker has just said where the log ends. Reading stops at the first end that is `last`.
  void confirm_end(std::int64_t end, bool last);
  void lose_contact();

  /// Tells that the topic is gone. The reader hands out what it has fetched, and then has nothing to read
  /// until it `may_end`.
  void note_deleted(bool may_end);
  [[nodiscard]] bool is_deleted() const;

  /// Whether it is deleted and fetches no more, so that a partition of a new topic can take its place.
  [[nodiscard]] bool has_let_go() const { return has_let_go_; }

  /// Makes the next poll throw.
  void fail(std::exception_ptr error);

  void note_processed(std::int64_t next_offset) { processed_ = next_offset; }

  /// The offset before which all has been processed.
  [[nodiscard]] std::int64_t committable() const;
  [[nodiscard]] bool was_polled() const { return was_polled_; }

  [[nodiscard]] SavedPartition save() const;

  /// Only of a partition that had nothing to read when it started.
  [[nodiscard]] std::optional<Anchor> before_start() const;

  /// Adds its offsets: those that have been processed, and those that are known of.
  void add_to(ReadProgress& progress) const;

 private:
  /// What other threads have found out.
  struct Known {
    std::int64_t end = no_stop;
    std::int64_t stop = no_stop;
    bool in_contact = false;
    bool is_deleted = false;
    bool may_end = false;
    std::exception_ptr failure;

    friend bool operator==(const Known&, const Known&) = default;
  };

  struct FetchError {
    rd_kafka_resp_err_t code;
    std::string reason;
  };

  template <class Change>
  void update(Change change);
  [[nodiscard]] Known listen(const std::function<void()>& wake);
  void wake();

  void move_to(std::int64_t offset);
  void start_fetching();
  void stop_fetching();
  [[nodiscard]] std::optional<std::int64_t> direct_goal() const;
  void fill_buffer(std::size_t wanted);
  void fetch_again();
  void read_directly(std::size_t wanted);
  void drain();
  void take_queued(const rd_kafka_message_t& queued);
  void take_end(std::int64_t offset);
  void take(const FetchedMessage& message);
  void take_again(const FetchedMessage& message);
  void pass_over(const FetchedMessage& message);
  void note_last_buffered();
  void require_stop_in_log(const Known& known) const;
  [[nodiscard]] PolledBatch next_batch(std::size_t max_records);
  [[nodiscard]] Backlog backlog(const Known& known) const;
  [[nodiscard]] PolledBatch let_go(const Known& known);
  void report_loss(std::int64_t until) const;
  void recover(const FetchError& error);
  void recover_from_lost_position();

  const ReaderContext& context_;
  PartitionId id_;
  PartitionRange range_;
  Owned<rd_kafka_topic_t> topic_;
  Owned<rd_kafka_queue_t> queue_;

  // The split's own.
  std::int64_t position_;  // The next offset to take.
  std::int64_t stop_ = no_stop;
  Timestamp start_time_;
  bool exact_position_ = true;
  bool fetching_ = false;  // In either way.
  bool at_end_ = false;    // The queue's last word was that the log had no more.
  std::optional<FetchError> error_;
  std::optional<Anchor> anchor_;  // The last message before the position.
  bool awaits_anchor_ = false;    // It must be the next to come.
  bool looks_back_ = false;       // For an anchor, from before the start.
  Continuity continuity_;
  std::shared_ptr<MessageBuffer> buffer_;
  std::size_t handed_ = 0;  // Of the buffer's messages.
  std::size_t drained_bytes_ = 0;
  std::string headers_;         // Of the message in hand.
  std::int64_t handed_offset_;  // After the last message in a batch.
  std::unique_ptr<DirectReader> direct_;
  std::int64_t direct_again_at_ = 0;  // Once a direct reader has given up.
  std::int64_t direct_pause_ = 0;

  std::atomic<std::int64_t> processed_;
  std::atomic<bool> was_polled_ = false;
  std::atomic<bool> has_let_go_ = false;

  mutable std::mutex mutex_;  // Never held while calling librdkafka, which calls `wake` under its own locks.
  std::function<void()> wake_;
  Known known_;
  Gap gap_;  // After the last message in a batch.
  std::optional<Anchor> before_start_;
};

}  // namespace tidemark::sources
