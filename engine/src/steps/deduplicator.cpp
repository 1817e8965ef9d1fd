#include "tidemark/detail/cell.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "graph/graph.hpp"
#include "steps/downstream.hpp"
#include "tidemark/error.hpp"

namespace tidemark::detail {
namespace {

using Times = std::set<Timestamp>;

/// The handler of `deduplicate`. Its state is the times of the elements that passed, for as long as it would
/// judge a repeat of them.
class Deduplicator final : public HandlerWith<Times> {
 public:
  explicit Deduplicator(Duration within) : within_(within) {}

  [[nodiscard]] bool passes_elements_on() const override { return true; }
  void bind_to_graph(const Graph& graph, std::size_t stage) override {
    downstream_ = {graph, stage};
    stage_ = &dynamic_cast<const Stage&>(*graph.nodes()[stage]);
  }

  void on_element(Cell& cell, const Column& values, std::size_t row) const override {
    const Timestamp time = cell.stamp().time;
    if (is_repeat(cell, time)) return cell.refuse(Refusal::filtered);
    const bool can_judge =
        time >= cell.watermark() || !cell.has_expired(judged_until(cell, time) - cell.allowed_lateness());
    // Where it can, the step leaves the drop to the grouping, at whose late output the element is expected.
    if (!can_judge && !downstream_.drops_all_expired()) return cell.refuse(Refusal::late);
    if (can_judge && time < stage_->forgotten_before) return cell.refuse(Refusal::late);
    cell.output().copy_from(values, row);
    cell.emitted(time);
    if (!can_judge) return;
    auto& passed = cell.state_as<Times>();
    passed.insert(time);
    schedule(cell, passed);
  }

  // A timer from a checkpoint may be early, as the job's windows or lateness may have changed.
  void on_timer(Cell& cell, std::string_view /*name*/) const override {
    auto& passed = cell.state_as<Times>();
    while (!passed.empty() && kept_until(cell, *passed.begin()) < cell.watermark())
      passed.erase(passed.begin());
    passed.empty() ? cell.state().reset() : schedule(cell, passed);
  }

 private:
  [[nodiscard]] bool is_repeat(Cell& cell, Timestamp time) const {
    if (!cell.state().has_value()) return false;
    const auto& passed = cell.state_as<Times>();
    const auto nearest = passed.lower_bound(time - within_);
    return nearest != passed.end() && *nearest <= time + within_;
  }

  /// The last watermark at which an element of this time is judged. It never falls as the time rises.
  [[nodiscard]] Timestamp judged_until(const Cell& cell, Timestamp time) const {
    if (!cell.stamp().window.is_global()) return cell.expiry();
    const Timestamp counted = downstream_.counts_until(std::min(time, end_of_global_window), within_);
    return std::min(std::max(counted, time + cell.allowed_lateness()), cell.expiry());
  }

  [[nodiscard]] Timestamp kept_until(const Cell& cell, Timestamp passed) const {
    return judged_until(cell, passed + within_);
  }

  void schedule(Cell& cell, const Times& passed) const {
    const Timestamp due = kept_until(cell, *passed.begin());
    cell.set_timer(Domain::event_time, {}, {due, due, false});
  }

  Duration within_;
  Downstream downstream_;
  const Stage* stage_ = nullptr;
};

}  // namespace

std::unique_ptr<Handler> make_deduplicator(Duration within) {
  if (within < Duration{} || within > max_duration) {
    throw InvalidPipeline(fmt::format(
        "cannot deduplicate within {}; give 0s or more, and under 292,000 years", to_string(within)));
  }
  return std::make_unique<Deduplicator>(within);
}

}  // namespace tidemark::detail
