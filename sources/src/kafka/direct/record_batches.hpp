#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kafka/client/fetched_message.hpp"
#include "kafka/direct/wire.hpp"

namespace tidemark::sources {

struct AbortedTransaction {
  std::int64_t producer = 0;
  std::int64_t first_offset = 0;
};

/// Reads the messages in a range of a log, in version 2 of Kafka's format. It leaves out transactions'
/// markers, what was aborted, and a last batch that is cut short, as that of most fetches is.
///
/// The reader throws `BadInput` at damage or another version, and is of no use after that.
class RecordBatches {
 public:
  /// `log` must outlive it.
  RecordBatches(std::string_view log, std::vector<AbortedTransaction> aborted);
  RecordBatches(const RecordBatches&) = delete;
  RecordBatches& operator=(const RecordBatches&) = delete;

  /// Where the log goes on after its whole batches: 0 if there are none. `next` may yet find them damaged.
  [[nodiscard]] std::int64_t end_offset() const { return end_offset_; }

  /// The epochs of the leaders that wrote the first and the last whole batch.
  [[nodiscard]] std::int32_t first_epoch() const { return first_epoch_; }
  [[nodiscard]] std::int32_t last_epoch() const { return last_epoch_; }

  /// In bytes, of which those of later batches may be compressed.
  [[nodiscard]] std::size_t unread() const { return records_.rest().size() + log_.rest().size(); }

  /// The next message, which is valid until the next call. Null at the end.
  [[nodiscard]] const FetchedMessage* next() {
    return records_left_ > 0 || enter_next_batch() ? &take_record() : nullptr;
  }

 private:
  struct Batch {
    std::int64_t first_offset = 0;
    std::int64_t end_offset = 0;
    std::int32_t epoch = 0;
    std::uint32_t checksum = 0;
    std::string_view checked;
    std::uint16_t attributes = 0;
    std::int64_t first_time = 0;
    std::int64_t latest_time = 0;
    std::int64_t producer = 0;
    std::uint32_t count = 0;
    std::string_view records;
  };

  static std::optional<Batch> take_batch(WireReader& log);
  [[nodiscard]] bool enter_next_batch();
  void enter(const Batch& batch);
  const FetchedMessage& take_record();

  WireReader log_;
  std::int64_t end_offset_ = 0;
  std::int32_t first_epoch_ = 0;
  std::int32_t last_epoch_ = 0;

  std::vector<AbortedTransaction> aborted_ahead_;  // The next is last.
  std::set<std::int64_t> aborting_producers_;

  Batch batch_;
  std::string decompressed_;
  WireReader records_;
  std::uint32_t records_left_ = 0;
  FetchedMessage message_{.offset = -1};
};

}  // namespace tidemark::sources
