#include <fmt/core.h>

#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "beam/ends.hpp"
#include "beam/packing.hpp"
#include "tidemark/detail/clock.hpp"

namespace tidemark::python::beam {
namespace {

/// The outputs of one bundle. They are one step of the run, so no checkpoint falls among them.
class BundleChunk final : public Chunk<BeamElement> {
 public:
  BundleChunk(nb::handle bundle, Place place, bool is_endless, Timestamp now)
      : place_(std::move(place)), bookmark_(bytes_from(bundle[2])), outputs_(bytes_from(bundle[0])) {
    if (!is_endless) return;
    watermark_ = time_from(bundle[1]);
    arrival_ = now;
  }

  void decode(Records<BeamElement>& records) override {
    const std::string packed = std::exchange(outputs_, {});
    Unpacker outputs{packed};
    while (const auto output = outputs.next()) {
      records.add(output->copy(), output->stamp.time, arrival_);
      records.bundle_with_previous();
    }
    if (watermark_) records.advance_watermark(*watermark_);
  }

  [[nodiscard]] bool is_empty() const { return outputs_.empty() && !watermark_; }

  [[nodiscard]] Place place(std::size_t /*item*/) const override { return place_; }
  [[nodiscard]] Position position_after(std::size_t /*item*/) const override { return {place_.number}; }
  [[nodiscard]] std::string bookmark(std::size_t /*item*/) const override { return bookmark_; }

 private:
  Place place_;
  std::string bookmark_;
  std::string outputs_;
  std::optional<Timestamp> watermark_;
  std::optional<Timestamp> arrival_;
};

struct ImpulseStage {
  std::string name;
  SharedObject object;
  bool is_endless = false;
};

class ImpulseSplit final : public Split<BeamElement> {
 public:
  ImpulseSplit(ImpulseStage stage, const tidemark::detail::Clock& clock)
      : stage_(std::move(stage)), clock_(clock) {}

  [[nodiscard]] std::string name() const override { return stage_.name; }

  void resume(Position position, std::string_view bookmark) override {
    bundles_ = position.offset;
    if (!bookmark.empty()) call_stage([&] { stage_.object->attr("resume")(bytes_to_python(bookmark)); });
  }

  Polled<BeamElement> poll(const PollRequest& request) override {
    std::unique_ptr<BundleChunk> chunk;
    std::optional<Seconds> delay;
    call_stage([&] {
      const nb::object polled = stage_.object->attr("poll")();
      if (nb::isinstance<nb::tuple>(polled)) {
        chunk = std::make_unique<BundleChunk>(polled, Place{name(), "bundle", ++bundles_}, stage_.is_endless,
                                              clock_.system_time());
      } else if (!polled.is_none()) {
        delay = Seconds{nb::cast<double>(polled)};
      }
    });
    if (!chunk && !delay) return {.ended = true};
    if (chunk && !chunk->is_empty()) return {.chunk = std::move(chunk)};
    wake_after(delay.value_or(Seconds{}), request.wake);
    return {.backlog = stage_.is_endless ? Backlog::none : Backlog::unread};
  }

 private:
  using Seconds = std::chrono::duration<double>;

  /// A user's exception fails the run as that of any other stage does.
  void call_stage(const std::function<void()>& call) const try {
    in_python(call);
  } catch (const Raised& raised) {
    std::throw_with_nested(
        StepFailed(stage_.name, fmt::format("step '{}' failed: {}", stage_.name, raised.what())));
  }

  void wake_after(Seconds delay, const std::function<void()>& wake) {
    alarm_ = std::jthread([delay, wake](const std::stop_token& stop) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any().wait_for(lock, stop, delay, [] { return false; });
      if (!stop.stop_requested()) wake();
    });
  }

  ImpulseStage stage_;
  const tidemark::detail::Clock& clock_;
  std::int64_t bundles_ = 0;
  std::jthread alarm_;
};

class ImpulseSource final : public Source<BeamElement> {
 public:
  explicit ImpulseSource(ImpulseStage stage) : stage_(std::move(stage)) {}

  [[nodiscard]] SourceTraits traits() const override {
    return {
        .event_times = true, .watermarks = stage_.is_endless, .clock = true, .endless = stage_.is_endless};
  }

  std::vector<std::unique_ptr<Split<BeamElement>>> open(const Notify& /*notify*/) override {
    std::vector<std::unique_ptr<Split<BeamElement>>> splits;
    splits.push_back(std::make_unique<ImpulseSplit>(stage_, tidemark::detail::real_clock()));
    return splits;
  }

 private:
  ImpulseStage stage_;
};

}  // namespace

std::unique_ptr<Source<BeamElement>> impulse_source(std::string name, nb::object stage, bool is_endless) {
  return std::make_unique<ImpulseSource>(ImpulseStage{std::move(name), share(std::move(stage)), is_endless});
}

}  // namespace tidemark::python::beam
