#include "kafka/outbox.hpp"

#include <fmt/core.h>

#include <tuple>
#include <utility>

#include "tidemark/io/detail/saved.hpp"

namespace tidemark::io::detail {
namespace {

constexpr std::size_t most_bytes_behind_a_commit = std::size_t{64} << 20U;

/// What a checkpoint stores: a head, and then the messages as they are, since they may be many.
struct Pending {
  static constexpr Tag tag{"Kafka sink"};
  using Head = std::tuple<std::string, std::string, std::uint64_t>;

  std::string cluster_id;
  std::string topic;
  std::string_view messages;
};

std::string store(const Pending& pending) {
  std::string stored =
      to_saved(Pending::tag, Pending::Head{pending.cluster_id, pending.topic, pending.messages.size()});
  stored.append(pending.messages);
  return stored;
}

[[noreturn]] void refuse(const Recovery& recovery, std::string_view destination) {
  throw StateMismatch(
      recovery.step,
      fmt::format("step '{}' did not stop cleanly, and may owe output to {}. Run the job as it "
                  "was and stop it, or reset the step to give that output up",
                  recovery.step, destination));
}

Pending owed_by(const Recovery& recovery) {
  if (recovery.committed || !recovery.prepared) return {};
  const std::string_view stored = *recovery.prepared;
  const auto head = from_saved<Pending::Head>(Pending::tag, stored);
  if (!head) refuse(recovery, "another kind of sink");
  const auto& [cluster_id, topic, size] = *head;
  return {cluster_id, topic, stored.substr(stored.size() - size)};
}

}  // namespace

class Outbox::Cut final : public Transaction {
 public:
  Cut(Outbox& outbox, std::uint64_t checkpoint)
      : outbox_(outbox), checkpoint_(checkpoint), messages_(std::exchange(outbox.messages_, {})) {
    outbox_.set_cut_under_way(true);
  }
  Cut(const Cut&) = delete;
  Cut& operator=(const Cut&) = delete;
  ~Cut() override { outbox_.set_cut_under_way(false); }

  std::string prepare() override {
    return store({outbox_.committer_.cluster_id(), outbox_.topic_, messages_});
  }
  void commit() override { outbox_.committer_.commit(checkpoint_, outbox_.topic_, messages_); }

 private:
  Outbox& outbox_;
  std::uint64_t checkpoint_;
  std::string messages_;
};

bool Outbox::owes_output(const Recovery& recovery) { return !owed_by(recovery).messages.empty(); }

Outbox::Outbox(const KafkaConnection& connection, std::string topic, const Notify& notify,
               const Recovery& recovery)
    : topic_(std::move(topic)),
      committer_(connection, fmt::format("tidemark-{}-{}", recovery.job_id, recovery.step), notify) {
  const Pending owed = owed_by(recovery);
  if (!owed.messages.empty() && owed.cluster_id != committer_.cluster_id())
    refuse(recovery, fmt::format("the topic \"{}\" of another Kafka cluster", owed.topic));
  if (committer_.last_checkpoint() <= recovery.checkpoint) {
    committer_.commit(recovery.checkpoint, owed.topic, owed.messages);
    return;
  }
  if (notify) {
    notify(
        fmt::format("Kafka has the output of step '{}' up to checkpoint {}, but the state is from checkpoint "
                    "{}, so what came between will be repeated",
                    recovery.step, committer_.last_checkpoint(), recovery.checkpoint));
  }
  // Those numbers will be used again, for other output.
  committer_.rewind(recovery.checkpoint);
}

void Outbox::add(std::string_view messages) {
  if (messages_.size() >= most_bytes_behind_a_commit) {
    std::unique_lock lock(mutex_);
    cut_ended_.wait(lock, [this] { return !cut_under_way_; });
  }
  messages_.append(messages);
}

std::unique_ptr<Transaction> Outbox::cut(const Checkpoint& checkpoint) {
  return std::make_unique<Cut>(*this, checkpoint.number);
}

void Outbox::set_cut_under_way(bool under_way) {
  const std::scoped_lock lock(mutex_);
  cut_under_way_ = under_way;
  cut_ended_.notify_one();
}

}  // namespace tidemark::io::detail
