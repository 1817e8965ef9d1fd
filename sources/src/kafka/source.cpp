#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "kafka/partition_enumerator.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/saved.hpp"
#include "tidemark/sources/kafka.hpp"

namespace tidemark {
namespace sources {

using detail::BatchSource;
using detail::BatchSplit;
using detail::BatchSplits;
using io::detail::check_connection;
using io::detail::from_saved;
using io::detail::in_users_terms;
using io::detail::real_clock;
using io::detail::Tag;
using io::detail::to_saved;

namespace {

constexpr Tag first_tag{"Kafka source"};
constexpr Tag second_tag{first_tag.kind, 2};
constexpr Tag tag{first_tag.kind, 3};
using SecondVersion = std::pair<SavedRange, SavedAnchors>;

SavedTopics decode_saved(std::string_view bytes) {
  if (bytes.starts_with(to_saved(first_tag, std::tuple{})))
    return {from_saved<SavedRange>(first_tag, bytes).value_or(SavedRange{})};
  if (bytes.starts_with(to_saved(second_tag, std::tuple{}))) {
    auto [range, anchors] = from_saved<SecondVersion>(second_tag, bytes).value_or(SecondVersion{});
    return {std::move(range), std::move(anchors)};
  }
  return from_saved<SavedTopics>(tag, bytes).value_or(SavedTopics{});
}

std::string encode_saved(const SavedTopics& saved) {
  if (!saved.matching.patterns.empty() || !saved.matching.deletions.empty()) return to_saved(tag, saved);
  return to_saved(second_tag, SecondVersion{saved.range, saved.anchors});
}

using Deletions = decltype(SavedMatching::deletions);

std::uint32_t deletions_of(const std::string& topic, const Deletions& all) {
  const auto found = all.find(topic);
  return found == all.end() ? 0 : found->second;
}

/// A partition that has become a split.
struct GivenPartition {
  PartitionReader* partition;
  std::uint32_t earlier_topics;  ///< Of the same name.
};

class PartitionSplit final : public BatchSplit {
 public:
  PartitionSplit(const GivenPartition& given, bool has_new_stop)
      : partition_(*given.partition), earlier_topics_(given.earlier_topics), has_new_stop_(has_new_stop) {}
  PartitionSplit(const PartitionSplit&) = delete;
  PartitionSplit& operator=(const PartitionSplit&) = delete;
  ~PartitionSplit() override { partition_.detach(); }

  std::string name() const override {
    const std::string plain = partition_name(partition_.id().topic, partition_.id().number);
    return earlier_topics_ == 0 ? plain : fmt::format("{} #{}", plain, earlier_topics_ + 1);
  }

  bool has_grown() const override { return has_new_stop_; }
  PolledBatch poll(const PollRequest& request) override { return partition_.poll(request); }

  // A split declines to go back to its beginning, since the messages that it let go of would only be fetched
  // again.
  bool seek(Position position) override {
    if (position == Position{}) return false;
    partition_.seek(position.offset);
    return true;
  }

  void resume(Position position, std::string_view bookmark) override {
    partition_.resume(position.offset, bookmark);
  }

 private:
  PartitionReader& partition_;
  std::uint32_t earlier_topics_;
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
  KafkaSource(KafkaConnection connection, const std::vector<std::string>& topics, KafkaReadOptions options,
              const Clock& clock)
      : clock_(clock),
        connection_(std::move(connection)),
        subscription_(topics),
        options_(std::move(options)),
        live_(!options_.stop || time_or(options_.stop, min_time) > clock.system_time()) {
    check_connection(connection_);
    check_options(topics, options_);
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
    for (const GivenPartition& given : session_->given) given.partition->add_to(offsets);
    return offsets;
  }

  void restore(std::string_view saved) override { saved_ = decode_saved(saved); }

  void expect_more() override { expects_more_ = true; }

  void leave_out(const std::any& destination) override {
    if (const auto* topic = std::any_cast<WrittenTopic>(&destination)) outputs_.push_back(*topic);
  }

  std::string save() const override {
    SavedTopics saved{.anchors = {.of_topics = session_->verifier.save()},
                      .matching = {subscription_.patterns(), deletions()}};
    if (!session_->context.live && !expects_more_) saved.range.stop_time = session_->context.stop_time;
    for (const auto& [partition, earlier_topics] : session_->given) {
      const PartitionId& id = partition->id();
      if (earlier_topics < deletions_of(id.topic, saved.matching.deletions)) continue;
      saved.range.topics[id.topic].push_back(partition->save());
      if (const auto anchor = partition->before_start())
        saved.anchors.before_starts[partition_name(id.topic, id.number)] = *anchor;
    }
    return encode_saved(saved);
  }

  BatchSplits open(const Notify& notify) override {
    if (expects_more_) saved_.range.stop_time.reset();
    notify_ = notify;
    if (keeps_range() && stop_time() != time_or(options_.stop, max_time))
      tell("the range keeps the stop that it began with; reset the source's step to change it");
    session_ = std::make_unique<Session>(*this, notify);
    return discover(nullptr);
  }

  BatchSplits discover(const std::function<void()>& wake) override {
    const std::vector<PartitionReader*> found = session_->enumerator.take_new(wake);
    if (found.empty()) return {};
    const Deletions so_far = deletions();
    BatchSplits splits;
    for (PartitionReader* partition : found) {
      session_->given.push_back({partition, deletions_of(partition->id().topic, so_far)});
      splits.push_back(std::make_unique<PartitionSplit>(session_->given.back(), !keeps_range()));
    }
    return splits;
  }

  void finish() override { session_->verifier.verify_topics(); }
  void close() noexcept override {
    if (session_) note_deferred();
    session_.reset();
  }

  void acknowledge() override try {
    if (deferred_ids_.empty()) return;
    ConsumerGroup group(connection_, options_.group);
    commit_offsets(group, deferred_ids_, deferred_offsets_, clock_);
  } catch (const Error& error) {
    tell(error.what());
  }

 private:
  struct Session {
    Session(KafkaSource& source, const Notify& notify)
        : cluster(source.connection_, notify, source.clock_),
          first(cluster.partitions_of(source.first_topics(cluster))),
          fetcher(source.connection_, first.size(), source.clock_),
          direct(fetcher.client(), source.connection_.properties),
          verifier(cluster),
          context{.cluster = cluster,
                  .fetcher = fetcher,
                  .direct = direct,
                  .verifier = verifier,
                  .clock = source.clock_,
                  .notify = notify,
                  .live = source.live_ && !source.keeps_range(),
                  .committed_only = fetcher.client().property("isolation.level") == "read_committed",
                  .wants_headers = source.options_.headers,
                  .skips_deleted = skips_deleted(source.connection_.properties),
                  .stop_time = source.stop_time()},
          enumerator(context, source.subscription_, first, source.options_, source.saved_) {}

    Cluster cluster;
    std::vector<PartitionId> first;
    RdkafkaFetcher fetcher;
    DirectFetcher direct;
    TopicVerifier verifier;
    ReaderContext context;
    PartitionEnumerator enumerator;
    std::vector<GivenPartition> given;
  };

  void tell(std::string_view news) const {
    if (notify_) notify_(fmt::format("Kafka: {}", news));
  }

  std::vector<std::string> first_topics(Cluster& cluster) {
    subscription_.leave_out(outputs_, cluster, notify_);
    std::vector<std::string> topics = subscription_.resolve(cluster, saved_.range);
    for (const auto& [topic, partitions] : saved_.range.topics) {
      if (!subscription_.matches(topic) || std::ranges::count(topics, topic) > 0) continue;
      ++saved_.matching.deletions[topic];
      tell(fmt::format(
          "WARNING: the topic \"{}\" has been deleted since the last run, with whatever was unread", topic));
    }
    if (!topics.empty()) return topics;
    const std::string lack = fmt::format("no topic at {} matches {}", cluster.client().brokers(),
                                         fmt::join(subscription_.patterns(), " or "));
    if (options_.stop && !expects_more_ && (live_ || saved_.range.topics.empty()))
      throw InvalidPipeline(lack + "; check the pattern, and your rights to the topics");
    tell(lack + " yet");
    return topics;
  }

  /// In this run and before.
  Deletions deletions() const {
    Deletions all = saved_.matching.deletions;
    for (const auto& [partition, earlier_topics] : session_->given) {
      if (partition->is_deleted()) all[partition->id().topic] = earlier_topics + 1;
    }
    return all;
  }

  void note_deferred() noexcept try {
    if (!options_.defers_commits()) return;
    for (const auto& [partition, earlier_topics] : session_->given) {
      if (partition->is_deleted()) continue;
      deferred_ids_.push_back(partition->id());
      deferred_offsets_.push_back(partition->committable());
    }
  } catch (...) {
    deferred_ids_.clear();  // Offsets that stay behind lose nothing.
  }

  /// A fixed range stays as it began, unless its stop is taken away.
  bool keeps_range() const { return saved_.range.stop_time && options_.stop; }
  Timestamp stop_time() const {
    return options_.stop ? saved_.range.stop_time.value_or(time_or(options_.stop, max_time)) : max_time;
  }

  const Clock& clock_;
  KafkaConnection connection_;
  Subscription subscription_;
  std::vector<WrittenTopic> outputs_;
  KafkaReadOptions options_;
  bool live_;
  bool expects_more_ = false;  // Each run then has a stop of its own.
  SavedTopics saved_;
  Notify notify_;
  std::unique_ptr<Session> session_;
  std::vector<PartitionId> deferred_ids_;
  Offsets deferred_offsets_;
};

}  // namespace

std::unique_ptr<BatchSource> detail::kafka_batches(const KafkaConnection& connection,
                                                   const std::vector<std::string>& topics,
                                                   const KafkaReadOptions& options) {
  return std::make_unique<KafkaSource>(connection, topics, options, real_clock());
}

}  // namespace sources

std::unique_ptr<Source<Row>> row_kafka(const KafkaConnection& connection,
                                       const std::vector<std::string>& topics,
                                       const std::vector<Field>& fields, const KafkaReadOptions& options) {
  return sources::detail::message_source<Row>(
      sources::detail::kafka_batches(connection, topics, options),
      std::make_unique<MessageReader>(fields, options.format, options.payload_format),
      sources::detail::FillRow{});
}

}  // namespace tidemark
