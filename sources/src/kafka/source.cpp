#include <tuple>
#include <utility>

#include "kafka/watcher.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/saved.hpp"
#include "tidemark/sources/kafka.hpp"

namespace tidemark {
namespace io::detail {
namespace {

constexpr Tag first_tag{"Kafka source"};
constexpr Tag tag{first_tag.kind, 2};
using Saved = std::pair<SavedRange, SavedWitnesses>;

Saved decode_saved(std::string_view bytes) {
  if (bytes.starts_with(to_saved(first_tag, std::tuple{})))
    return {from_saved<SavedRange>(first_tag, bytes).value_or(SavedRange{}), {}};
  return from_saved<Saved>(tag, bytes).value_or(Saved{});
}

class PartitionSplit final : public BatchSplit {
 public:
  PartitionSplit(Partition& partition, bool has_new_stop)
      : partition_(partition), has_new_stop_(has_new_stop) {}
  PartitionSplit(const PartitionSplit&) = delete;
  PartitionSplit& operator=(const PartitionSplit&) = delete;
  ~PartitionSplit() override { partition_.detach(); }

  std::string name() const override { return partition_name(partition_.id().topic, partition_.id().number); }
  bool has_grown() const override { return has_new_stop_; }
  PolledBatch poll(const PollRequest& request) override { return partition_.poll(request); }

  // It declines to go back to its beginning, since what it let go of would only be fetched again.
  bool seek(Position position) override {
    if (position == Position{}) return false;
    partition_.seek(position.offset);
    return true;
  }

  void resume(Position position, std::string_view bookmark) override {
    partition_.resume(position.offset, bookmark);
  }

 private:
  Partition& partition_;
  bool has_new_stop_;
};

Timestamp time_or(const std::optional<KafkaPosition>& position, Timestamp otherwise) {
  const Timestamp* time = position ? std::get_if<Timestamp>(&*position) : nullptr;
  return time ? *time : otherwise;
}

bool skips_deleted(const KafkaProperties& properties) {
  const auto reset = properties.find("auto.offset.reset");
  return reset != properties.end() &&
         (reset->second == "earliest" || reset->second == "smallest" || reset->second == "beginning");
}

void check_options(const std::vector<std::string>& topics, const KafkaReadOptions& options) {
  if (topics.empty()) throw InvalidPipeline("a Kafka source needs a topic; name one");
  if (options.start == KafkaPosition{KafkaOffset::committed} && options.group.empty()) {
    throw InvalidPipeline(
        in_users_terms("committed offsets belong to a group; give --group, or another --start"));
  }
  if (options.stop == KafkaPosition{KafkaOffset::earliest} ||
      options.stop == KafkaPosition{KafkaOffset::committed}) {
    throw InvalidPipeline(in_users_terms("a Kafka source cannot stop there; give --stop latest or a time"));
  }
  if (time_or(options.start, min_time) > time_or(options.stop, max_time)) {
    throw InvalidPipeline(in_users_terms("--start is after --stop; swap them"));
  }
}

class KafkaSource final : public BatchSource {
 public:
  KafkaSource(KafkaConnection connection, std::vector<std::string> topics, KafkaReadOptions options)
      : connection_(std::move(connection)),
        topics_(std::move(topics)),
        options_(std::move(options)),
        live_(!options_.stop || time_or(options_.stop, min_time) > system_time()) {
    check_connection(connection_);
    check_options(topics_, options_);
  }

  SourceTraits traits() const override {
    return {.event_times = true,
            .endless = live_,
            .watermark_delay = std::chrono::seconds{5},
            .on_bad = OnBad::skip,
            .has_stop = options_.stop.has_value(),
            .continues = options_.start == KafkaPosition{KafkaOffset::committed}};
  }

  std::optional<ReadProgress> progress() const override {
    ReadProgress offsets{.unit = "offset"};
    for (const Partition* partition : session_->given) partition->add_to(offsets);
    return offsets;
  }

  void restore(std::string_view saved) override { std::tie(saved_, witnesses_) = decode_saved(saved); }

  void expect_more() override { expects_more_ = true; }

  std::string save() const override {
    SavedRange range;
    if (!session_->reading.live && !expects_more_) range.stop_time = session_->reading.stop_time;
    SavedWitnesses witnesses{.of_topics = session_->auditor.save()};
    for (const Partition* partition : session_->given) {
      const PartitionId& id = partition->id();
      range.topics[id.topic].push_back(partition->save());
      if (const auto witness = partition->before_start())
        witnesses.before_starts[partition_name(id.topic, id.number)] = *witness;
    }
    return to_saved(tag, Saved{range, witnesses});
  }

  BatchSplits open(const Notify& notify) override {
    if (expects_more_) saved_.stop_time.reset();
    if (keeps_range() && stop_time() != time_or(options_.stop, max_time) && notify)
      notify("Kafka: the range keeps the stop that it began with; reset the source's step to change it");
    notify_ = notify;
    session_ = std::make_unique<Session>(*this, notify);
    return discover(nullptr);
  }

  BatchSplits discover(const std::function<void()>& wake) override {
    BatchSplits splits;
    for (Partition* partition : session_->watcher.take_new(wake)) {
      splits.push_back(std::make_unique<PartitionSplit>(*partition, !keeps_range()));
      session_->given.push_back(partition);
    }
    return splits;
  }

  void finish() override { session_->auditor.audit(); }
  void close() noexcept override {
    if (session_) note_deferred();
    session_.reset();
  }

  void acknowledge() override try {
    if (deferred_ids_.empty()) return;
    Group group(connection_, options_.group);
    commit_offsets(group, deferred_ids_, deferred_offsets_);
  } catch (const Error& error) {
    if (notify_) notify_(std::string("Kafka: ") + error.what());
  }

 private:
  struct Session {
    Session(const KafkaSource& source, const Notify& notify)
        : cluster(source.connection_, source.topics_, notify),
          fetcher(source.connection_, cluster.first_partitions().size()),
          direct(fetcher.client(), source.connection_.properties),
          auditor(cluster),
          reading{.cluster = cluster,
                  .fetcher = fetcher,
                  .direct = direct,
                  .auditor = auditor,
                  .notify = notify,
                  .live = source.live_ && !source.keeps_range(),
                  .committed_only = fetcher.client().property("isolation.level") == "read_committed",
                  .wants_headers = source.options_.headers,
                  .skips_deleted = skips_deleted(source.connection_.properties),
                  .stop_time = source.stop_time()},
          watcher(reading, source.options_, source.saved_, source.witnesses_) {}

    Cluster cluster;
    Fetcher fetcher;
    DirectFetcher direct;
    Auditor auditor;
    Reading reading;
    Watcher watcher;
    std::vector<const Partition*> given;  // Those that have become splits.
  };

  void note_deferred() noexcept try {
    if (!options_.defers_commits()) return;
    for (const Partition* partition : session_->given) {
      deferred_ids_.push_back(partition->id());
      deferred_offsets_.push_back(partition->committable());
    }
  } catch (...) {
    deferred_ids_.clear();  // Offsets that stay behind lose nothing.
  }

  /// A fixed range stays as it began, unless its stop is taken away.
  bool keeps_range() const { return saved_.stop_time && options_.stop; }
  Timestamp stop_time() const {
    return options_.stop ? saved_.stop_time.value_or(time_or(options_.stop, max_time)) : max_time;
  }

  KafkaConnection connection_;
  std::vector<std::string> topics_;
  KafkaReadOptions options_;
  bool live_;
  bool expects_more_ = false;  // Each run then has a stop of its own.
  SavedRange saved_;
  SavedWitnesses witnesses_;
  Notify notify_;
  std::unique_ptr<Session> session_;
  std::vector<PartitionId> deferred_ids_;
  Offsets deferred_offsets_;
};

}  // namespace

std::unique_ptr<BatchSource> kafka_batches(const KafkaConnection& connection,
                                           const std::vector<std::string>& topics,
                                           const KafkaReadOptions& options) {
  return std::make_unique<KafkaSource>(connection, topics, options);
}

}  // namespace io::detail

std::unique_ptr<Source<Row>> row_kafka(const KafkaConnection& connection,
                                       const std::vector<std::string>& topics,
                                       const std::vector<Field>& fields, const KafkaReadOptions& options) {
  return io::detail::message_source<Row>(
      io::detail::kafka_batches(connection, topics, options),
      std::make_unique<MessageReader>(fields, options.format, options.payload_format), io::detail::FillRow{});
}

}  // namespace tidemark
