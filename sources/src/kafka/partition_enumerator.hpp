#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "kafka/client/consumer_group.hpp"
#include "kafka/partition_reader.hpp"
#include "kafka/subscription.hpp"
#include "tidemark/sources/kafka.hpp"

namespace tidemark::sources {

/// Owns a source's partitions, and on a thread of its own keeps asking the brokers what a fetch does not
/// tell: where each log ends, who leads it, and which partitions and topics have come or gone. It also has
/// the topics verified, and commits offsets.
class PartitionEnumerator {
 public:
  /// Starts reading the `first` partitions: those of a saved topic as they were saved, those of a topic that
  /// has appeared since from their beginning, and others as the options say. Throws `Error` if it cannot find
  /// where, or a saved topic is another.
  PartitionEnumerator(const ReaderContext& context, const Subscription& subscription,
                      const std::vector<PartitionId>& first, const KafkaReadOptions& options,
                      const SavedTopics& saved);
  PartitionEnumerator(const PartitionEnumerator&) = delete;
  PartitionEnumerator& operator=(const PartitionEnumerator&) = delete;

  /// Commits for the last time.
  ~PartitionEnumerator();

  /// The partitions that no earlier call gave. `wake`, if any, is called when there are more.
  [[nodiscard]] std::vector<PartitionReader*> take_new(const std::function<void()>& wake);

 private:
  void start(const std::vector<PartitionId>& ids, const KafkaReadOptions& options);
  void restore(const std::vector<PartitionId>& ids, const std::vector<SavedPartition>& saved, bool was_fixed,
               const SavedAnchors& anchors);
  void add(const std::vector<PartitionId>& ids, const Offsets& starts, const Offsets& ends,
           bool exact_starts);
  void introduce(const std::string& topic);
  void admit(PartitionReader& partition);
  [[nodiscard]] std::int64_t stop_at(std::int64_t end) const { return context_.live ? no_stop : end; }

  void run();
  [[nodiscard]] bool pause();
  void confirm_ends();
  void discover();
  void discover_matches();
  void review(const std::string& topic, const TopicLookup& found);
  void adopt(const std::string& topic);
  void retire(const std::string& topic);
  void end_retired();
  void verify_topics();
  bool extend(const std::string& topic, std::int32_t from, std::int32_t to);
  [[nodiscard]] std::vector<std::string> topic_names() const;
  [[nodiscard]] std::vector<PartitionReader*> present_partitions() const;
  [[nodiscard]] rd_kafka_resp_err_t commit();
  void commit_or_warn();
  void commit_last();

  struct TopicState {
    std::int32_t partitions = 0;
    Timestamp start_time = min_time;
    std::map<std::int32_t, BrokerAddress> leaders;
    std::optional<SteadyTime> missing_since;
  };

  const ReaderContext& context_;
  const Subscription& subscription_;
  std::unique_ptr<ConsumerGroup> group_;  // Null unless offsets are committed while reading.

  // The background thread's own, once it has started.
  std::map<std::string, TopicState> topics_;
  std::deque<PartitionReader> partitions_;
  std::vector<PartitionReader*> current_;
  std::vector<PartitionReader*> retired_;  // Of deleted topics.
  SteadyTime next_listing_;
  Offsets committed_;
  std::uint64_t verified_breaks_ = 0;
  bool in_contact_ = true;

  std::mutex mutex_;
  std::condition_variable closing_changed_;
  bool closing_ = false;
  std::vector<PartitionReader*> new_;
  std::function<void()> wake_;

  std::thread thread_;
};

/// Tries for some seconds, and then throws `Error`.
void commit_offsets(ConsumerGroup& group, const std::vector<PartitionId>& ids, const Offsets& offsets,
                    const Clock& clock);

}  // namespace tidemark::sources
