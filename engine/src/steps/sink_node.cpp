#include "steps/nodes.hpp"
#include "tidemark/detail/capabilities.hpp"

namespace tidemark::detail {
namespace {

/// Writes a stream in two tasks: any worker encodes a round's batch, and the batches are then written in
/// order.
class SinkNode final : public Node {
 public:
  SinkNode(SinkRole role, std::unique_ptr<Writer> writer)
      : role_(role), writer_(std::move(writer)), timed_(dynamic_cast<TimedSink*>(&writer_->sink())) {}

  std::optional<std::size_t> plan(TaskPlan& plan, const std::vector<std::size_t>& after) override {
    encoded_.resize(plan.slots);
    const std::size_t encoding =
        plan.add({Task::Kind::parallel, after, [this](Round& round) { encode(round); }});
    return plan.add(
        {.kind = Task::Kind::blocking,
         .after = {encoding},
         .run = [this](Round& round) { write(round); },
         .is_idle = [this](const Round& round) { return has_nothing(round) && !reads_watermarks(); },
         .is_prompt =
             [this](const Round& round) {
               return has_nothing(round) || (!round.snapshot && writer_->sink().writes_promptly());
             }});
  }

  [[nodiscard]] Role role() const override { return Role::sink; }
  [[nodiscard]] bool reads_watermarks() const override {
    return timed_ != nullptr && timed_->follows_watermark();
  }
  [[nodiscard]] Timestamp next_cut() const override {
    return timed_ != nullptr ? timed_->next_cut() : Timestamp::max();
  }

 private:
  [[nodiscard]] const Batch& input(const Round& round) const { return round.batches[inputs.front().batch]; }
  [[nodiscard]] bool has_nothing(const Round& round) const {
    return input(round).size() == 0 && !round.snapshot;
  }

  void encode(Round& round) try {
    const Batch& batch = input(round);
    if (batch.size() == 0) return;
    encoded_[round.slot].clear();
    writer_->encode(batch, round.first_step, encoded_[round.slot]);
    round.counts[index] = {.in = batch.size(), .accepted = batch.size()};
    if (role_ == SinkRole::log) return;
    round.tracker.mark_taken(batch, 0, batch.size());
  } catch (...) {
    throw_failed_unless_error();
  }

  void write(const Round& round) try {
    if (reads_watermarks()) timed_->see_watermarks(round.watermarks[inputs.front().watermark]);
    if (input(round).size() > 0) writer_->write(input(round), round.first_step, encoded_[round.slot]);
    if (round.snapshot)
      round.snapshot->nodes[index].transaction = writer_->sink().cut(round.snapshot->checkpoint);
  } catch (...) {
    throw_failed_unless_error();
  }

  SinkRole role_;
  std::unique_ptr<Writer> writer_;
  TimedSink* timed_;
  std::vector<std::string> encoded_;
};

/// Writes what happened to a source into its recording.
class JournalNode final : public Node {
 public:
  explicit JournalNode(std::unique_ptr<Journal> journal) : journal_(std::move(journal)) {}

  std::optional<std::size_t> plan(TaskPlan& plan, const std::vector<std::size_t>& after) override {
    return plan.add({.kind = Task::Kind::blocking,
                     .after = after,
                     .run = [this](Round& round) { write(round); },
                     .is_idle = [this](const Round& round) { return events(round).empty(); }});
  }

 private:
  [[nodiscard]] const std::vector<SourceEvent>& events(const Round& round) const {
    return round.events[inputs.front().node];
  }

  void write(const Round& round) try { journal_->write(events(round)); } catch (...) {
    throw_failed_unless_error();
  }

  std::unique_ptr<Journal> journal_;
};

}  // namespace

std::unique_ptr<Node> make_sink_node(SinkRole role, std::unique_ptr<Writer> writer) {
  return std::make_unique<SinkNode>(role, std::move(writer));
}

std::unique_ptr<Node> make_journal_node(std::unique_ptr<Journal> journal) {
  return std::make_unique<JournalNode>(std::move(journal));
}

}  // namespace tidemark::detail
