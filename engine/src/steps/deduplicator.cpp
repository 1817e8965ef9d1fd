#include "tidemark/detail/deduplicator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "tidemark/error.hpp"

namespace tidemark::detail {
namespace {

using Times = std::set<Timestamp>;

/// Its state is the times of the elements that passed, and that a record which is not late could repeat.
class Deduplicator final : public HandlerWith<Times> {
 public:
  explicit Deduplicator(Duration within) : within_(within) {}

  [[nodiscard]] bool passes_elements_on() const override { return true; }

  void on_element(Cell& cell, const Column& values, std::size_t index) const override {
    const Timestamp time = cell.stamp().time;
    auto& passed = cell.state_as<Times>();
    const auto nearest = passed.lower_bound(time - within_);
    if (nearest != passed.end() && *nearest <= time + within_) return cell.refuse(Refusal::filtered);
    passed.insert(nearest, time);
    cell.output().copy_from(values, index, 1);
    cell.emitted(time);
    schedule(cell, passed);
  }

  void on_timer(Cell& cell, std::string_view /*name*/) const override {
    auto& passed = cell.state_as<Times>();
    passed.erase(passed.begin());
    passed.empty() ? cell.state().reset() : schedule(cell, passed);
  }

 private:
  void schedule(Cell& cell, const Times& passed) const {
    const Timestamp due = std::min(*passed.begin() + within_ + cell.allowed_lateness(), cell.expiry());
    cell.set_timer(Domain::event_time, {}, {due, due, false});
  }

  Duration within_;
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
