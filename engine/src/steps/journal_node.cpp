#include "steps/nodes.hpp"

namespace tidemark::detail {
namespace {

class JournalNode final : public Node {
 public:
  explicit JournalNode(std::unique_ptr<Journal> journal) : journal_(std::move(journal)) {}

  std::optional<std::size_t> plan(Plan& plan, const std::vector<std::size_t>& after) override {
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

std::unique_ptr<Node> make_journal_node(std::unique_ptr<Journal> journal) {
  return std::make_unique<JournalNode>(std::move(journal));
}

}  // namespace tidemark::detail
