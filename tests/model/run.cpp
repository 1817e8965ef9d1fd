#include "model/run.hpp"

#include <algorithm>
#include <deque>
#include <iterator>
#include <optional>

namespace tidemark::model {
namespace {

class Chain {
 public:
  explicit Chain(const std::vector<Stage>& stages) : stages_(stages), outcomes_(stages.size()) {
    for (const Stage& stage : stages) groupings_.emplace_back(stage.strategy);
  }

  void take(const Step& step) {
    clock_ = std::max(clock_, step.clock);
    for (Grouping& grouping : groupings_) grouping.set_clock(clock_);
    phase({}, std::nullopt);
    phase({step.bundle}, std::nullopt);
    phase({}, step.watermark);
    ++step_;
  }

  std::vector<Outcome> outcomes() {
    for (std::size_t i = 0; i < stages_.size(); ++i) {
      outcomes_[i].dropped = groupings_[i].dropped();
      outcomes_[i].summary = groupings_[i].summary();
    }
    return outcomes_;
  }

 private:
  /// Stage by stage: first the input, then the timers that are due.
  void phase(std::vector<Bundle> input, std::optional<Timestamp> watermark) {
    for (std::size_t i = 0; i < stages_.size(); ++i) {
      Grouping& grouping = groupings_[i];
      std::vector<Bundle> output;
      const auto emit = [&](std::vector<Bundle> panes) {
        std::ranges::move(panes, std::back_inserter(output));
      };
      for (Bundle& bundle : input) {
        std::ranges::transform(bundle, bundle.begin(), stages_[i].prepare);
        emit(grouping.add(bundle));
      }
      if (watermark) grouping.set_watermark(i == 0 ? *watermark : groupings_[i - 1].output_watermark());
      // In every phase, because a merge can hand a window a deadline that has already passed.
      emit(grouping.fire_timers());

      for (const Bundle& bundle : output) {
        for (const Element& pane : bundle) outcomes_[i].panes.push_back({step_, pane});
      }
      input = std::move(output);
    }
  }

  const std::vector<Stage>& stages_;
  std::deque<Grouping> groupings_;
  std::vector<Outcome> outcomes_;
  Timestamp clock_ = min_time;
  std::uint64_t step_ = 0;
};

}  // namespace

std::vector<Outcome> run(const std::vector<Step>& steps, const std::vector<Stage>& stages) {
  Chain chain(stages);
  for (const Step& step : steps) chain.take(step);
  chain.take({.watermark = max_time});
  return chain.outcomes();
}

}  // namespace tidemark::model
