#include "tidemark/sources/clicks.hpp"

#include <algorithm>

#include "clicks/click_model.hpp"
#include "clicks/tracker_event.hpp"
#include "tidemark/io/detail/saved.hpp"

namespace tidemark::clicks {
namespace {

/// Other options would give another click in its place.
std::string bookmark_of(const Event& last) {
  return io::detail::to_saved({"click generator"}, spell_out(last));
}

template <class T>
using Spelling = T (*)(const Event&);

template <class T>
class ClickChunk final : public Chunk<T> {
 public:
  ClickChunk(std::vector<Event> events, std::int64_t before, Spelling<T> spell)
      : events_(std::move(events)), before_(before), spell_(spell) {}

  void decode(Records<T>& records) override {
    for (const Event& event : events_) records.add(spell_(event), event.time, event.arrival);
  }

  Place place(std::size_t item) const override { return {"generated clicks", "click", number(item)}; }
  Position position_after(std::size_t item) const override { return {number(item), number(item)}; }
  std::string bookmark(std::size_t item) const override { return bookmark_of(events_.at(item)); }

 private:
  std::int64_t number(std::size_t item) const { return before_ + static_cast<std::int64_t>(item) + 1; }

  std::vector<Event> events_;
  std::int64_t before_;
  Spelling<T> spell_;
};

template <class T>
class ClickSplit final : public Split<T> {
 public:
  ClickSplit(const Options& options, Spelling<T> spell) : options_(options), spell_(spell), model_(options) {}

  Polled<T> poll(const PollRequest& request) override {
    if (given_ == options_.count) return {.ended = true};
    std::vector<Event> events(std::min<std::size_t>(request.max_records, options_.count - given_));
    for (Event& event : events) event = model_.next();
    const std::int64_t before = std::exchange(given_, given_ + std::ssize(events));
    return {.chunk = std::make_unique<ClickChunk<T>>(std::move(events), before, spell_)};
  }

  bool seek(Position position) override {
    model_ = ClickModel(options_);
    for (given_ = 0; given_ < std::min(position.count, options_.count); ++given_) model_.next();
    return true;
  }

  void resume(Position position, std::string_view bookmark) override {
    seek({.count = position.count - 1});
    if (++given_ <= options_.count && bookmark_of(model_.next()) == bookmark) return;
    throw Error(
        "the generated clicks are not those of the last checkpoint; give the generator the options that it "
        "had, or use new state");
  }

 private:
  Options options_;
  Spelling<T> spell_;
  ClickModel model_;
  std::int64_t given_ = 0;
};

template <class T>
class ClickSource final : public Source<T> {
 public:
  ClickSource(const Options& options, Spelling<T> spell) : options_(options), spell_(spell) {}

  SourceTraits traits() const override { return {.event_times = true}; }

  std::vector<std::unique_ptr<Split<T>>> open(const Notify& /*notify*/) override {
    std::vector<std::unique_ptr<Split<T>>> splits;
    splits.push_back(std::make_unique<ClickSplit<T>>(options_, spell_));
    return splits;
  }

 private:
  Options options_;
  Spelling<T> spell_;
};

bool is_sound(const Delay& delay) {
  constexpr std::chrono::years longest{100};
  if (const auto* range = std::get_if<UniformDelay>(&delay)) {
    return range->least >= Duration{} && range->least <= range->most && range->most <= longest;
  }
  const Duration mean = std::get<ExponentialDelay>(delay).mean;
  return mean > Duration{} && mean <= longest;
}

void require(bool holds, const char* rule) {
  if (!holds) throw InvalidPipeline(rule);
}

template <bool WithArrival>
Row tracked(const Event& event) {
  Row row;
  row.push_back(tracker_event(event, WithArrival));
  return row;
}

template <class T>
std::unique_ptr<Source<T>> click_source(const Options& options, Spelling<T> spell) {
  require(options.count >= 0, "the count of clicks must be zero or more");
  require(options.users >= 1 && options.users <= max_users,
          "the number of users must be from 1 to a billion");
  require(options.rate >= 1e-3 && options.rate <= 1e8,
          "the rate must be from 0.001 to 100000000 clicks a second");
  require(options.late_share >= 0 && options.late_share <= 1, "the share of late clicks must be from 0 to 1");
  require(
      is_sound(options.late_by),
      "late clicks need a mean delay above zero, or a range with the shorter delay first, within 100 years");
  return std::make_unique<ClickSource<T>>(options, spell);
}

}  // namespace

std::unique_ptr<Source<Click>> generate(const Options& options) { return click_source(options, spell_out); }

std::unique_ptr<Source<Row>> generate_tracked(const Options& options, bool with_arrival) {
  return click_source(options, with_arrival ? tracked<true> : tracked<false>);
}

}  // namespace tidemark::clicks
