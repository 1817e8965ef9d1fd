#include "kafka/outbox.hpp"

#include <fmt/core.h>

#include <boost/describe/class.hpp>

#include <utility>

#include "commit/recovery.hpp"
#include "tidemark/io/detail/saved.hpp"

namespace tidemark::sinks {

using io::detail::from_saved;
using io::detail::Tag;
using io::detail::to_saved;

namespace {

/// The head of a checkpoint's record.
struct Pending {
  static constexpr Tag tag{"Kafka sink"};

  std::string cluster_id;
  std::string topic;
  std::uint64_t size = 0;  ///< Of the messages, in bytes.
};
BOOST_DESCRIBE_STRUCT(Pending, (), (cluster_id, topic, size))

Pending uncommitted_in(const Recovery& recovery) {
  if (recovery.committed || !recovery.prepared) return {};
  const auto head = from_saved<Pending>(Pending::tag, StoredOutput(recovery).head());
  if (!head) refuse_uncommitted(recovery);
  return *head;
}

}  // namespace

class Outbox::Cut final : public Transaction {
 public:
  Cut(Outbox& outbox, const Checkpoint& checkpoint)
      : outbox_(outbox), checkpoint_(checkpoint.number), messages_(outbox.messages_, checkpoint) {}

  std::string prepare() override {
    return messages_.store(
        to_saved(Pending::tag, Pending{outbox_.committer_.cluster_id(), outbox_.topic_, messages_.size()}));
  }

  void commit() override {
    outbox_.committer_.commit(checkpoint_, outbox_.topic_, messages_.read());
    messages_.discard();
  }

 private:
  Outbox& outbox_;
  std::uint64_t checkpoint_;
  PendingOutput::Taken messages_;
};

bool Outbox::has_uncommitted(const Recovery& recovery) { return uncommitted_in(recovery).size > 0; }

void Outbox::require_cluster(const Recovery& recovery, const std::string& cluster_id) {
  if (const Pending uncommitted = uncommitted_in(recovery);
      uncommitted.size > 0 && uncommitted.cluster_id != cluster_id)
    refuse_uncommitted(recovery, fmt::format("the topic \"{}\" of another Kafka cluster", uncommitted.topic));
}

Outbox::Outbox(const KafkaConnection& connection, std::string topic, const Notify& notify,
               const Recovery& recovery)
    : topic_(std::move(topic)),
      committer_(connection, fmt::format("tidemark-{}-{}", recovery.job_id, recovery.step), notify),
      messages_(recovery) {
  require_cluster(recovery, committer_.cluster_id());
  const Pending uncommitted = uncommitted_in(recovery);
  if (committer_.last_checkpoint() <= recovery.checkpoint) {
    StoredOutput stored(recovery);
    committer_.commit(recovery.checkpoint, uncommitted.topic, stored.read(uncommitted.size));
    stored.discard();
    return;
  }
  if (notify) {
    notify(
        fmt::format("Kafka has the output of step '{}' up to checkpoint {}, but the state is from checkpoint "
                    "{}, so what came between will be repeated",
                    recovery.step, committer_.last_checkpoint(), recovery.checkpoint));
  }
  // The later checkpoints' numbers will be used again, for other output.
  committer_.rewind(recovery.checkpoint);
}

std::unique_ptr<Transaction> Outbox::cut(const Checkpoint& checkpoint) {
  return std::make_unique<Cut>(*this, checkpoint);
}

}  // namespace tidemark::sinks
