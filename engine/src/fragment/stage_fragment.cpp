#include <fmt/core.h>

#include <algorithm>
#include <bitset>

#include "base/serialization.hpp"
#include "fragment/driver.hpp"
#include "fragment/watermark_valve.hpp"

namespace tidemark::detail {
namespace {

/// This number comes before a part's key group, which it cannot be taken for, if the part says what has
/// expired. The parts of 0.1.0 do not.
constexpr std::uint64_t expiry_follows = key_groups;

/// One copy of a stage's fragment, which makes rounds of packets. Each bundle is a step, and meets the
/// watermark that it would have met where it was sent, as far as the other senders allow.
class StageCopy final : public StageFragment {
 public:
  StageCopy(Graph& graph, FragmentSetup setup, const Clock& clock)
      : driver_(graph, std::move(setup), clock),
        stage_(dynamic_cast<Stage&>(*driver_.subgraph().head)),
        round_(driver_.round()),
        input_(round_.batches[stage_.inputs.front().batch]),
        watermarks_(round_.watermarks[stage_.inputs.front().watermark]),
        packing_(driver_.setup().packing_for(*input_.own)) {
    for (const std::size_t fragment : driver_.subgraph().fed_by)
      valve_.add_fragment(fragment, driver_.setup().copies[fragment]);
  }

  void take(std::string_view packet) override {
    PacketReader reader{packet};
    if (reader.to() != CopyAddress{driver_.setup().fragment, driver_.setup().copy} ||
        !valve_.knows(reader.from()))
      throw Error(fmt::format("step '{}' was given a packet that is meant for another", stage_.name));
    const bool is_over = is_flushing_ || valve_.has_ended(reader.from());
    valve_.listen_to(reader.from());
    begin_round();
    while (reader.next()) {
      if (is_over) refuse_more_input();
      if (!reader.has(joins_bundle)) begin_bundle(reader.times());
      add_element(reader);
    }
    if (is_over) return;
    valve_.hear(reader.times());
    valve_.end_packet(reader.read_activity());
    add_step(valve_.times());
    finish_round();
  }

  bool finish() override {
    if (stage_.flushed()) return true;
    is_flushing_ = true;
    begin_round();
    round_.flushing = &stage_;
    round_.flush_cause = is_interrupted() ? FlushCause::interruption : FlushCause::end_of_input;
    finish_round();
    return stage_.flushed();
  }

  void send() override {
    driver_.send(stage_.flushed() && !is_interrupted() ? Activity::ended : Activity::active);
  }

  // Every group has the stage's own times too, since groups of several copies may meet in a new copy.
  std::vector<std::string> save() override {
    if (is_flushing_ && !stage_.flushed())
      throw Error(fmt::format("step '{}' cannot be saved while its last windows close", stage_.name));
    const FragmentSetup& setup = driver_.setup();
    const std::size_t first = first_group_of(setup.copy, setup.copies[setup.fragment]);
    const std::size_t end = first_group_of(setup.copy + 1, setup.copies[setup.fragment]);
    const StageProgress progress = progress_.advanced_to(valve_.times().watermark, stage_.strategy.lateness);
    std::vector<Encoder> groups(key_groups);
    for (std::size_t group = first; group < end; ++group) {
      Encoder& out = groups[group] = driver_.begin_part(group == first);
      out.put_count(expiry_follows);
      encode(progress.expired_before, out);
      out.put_count(group);
      encode(valve_.times().watermark, out);
      encode(valve_.times().clock, out);
      encode(ended_inputs(), out);
    }
    stage_.keyed_state()->save_keys(
        [&](const KeyRecord& record) { record.write(groups[group_of(record.key.hash)]); });

    std::vector<std::string> parts(key_groups);
    for (std::size_t group = first; group < end; ++group) {
      Encoder out = std::move(groups[group]);
      append_checksum(out);
      parts[group] = out.bytes();
    }
    return parts;
  }

  void restore(std::string_view part) override {
    auto [counts, in] = driver_.open_part(part);
    std::uint64_t group = in.get_count();
    if (group == expiry_follows) {
      progress_.expired_before = std::max(progress_.expired_before, get_time(in));
      group = in.get_count();
    }
    claim_group(group);
    stage_.resume(progress_);
    driver_.add_earlier(counts);
    valve_.resume({get_time(in), decode<Timestamp>(in)});
    const auto ended = decode<std::vector<std::string>>(in);
    for (const std::size_t fragment : driver_.subgraph().fed_by) {
      if (std::ranges::count(ended, driver_.subgraph(fragment).head->name) > 0) valve_.end_fragment(fragment);
    }
    while (!in.at_end()) stage_.keyed_state()->restore_key(KeyRecord::read(in));
  }

  [[nodiscard]] Timestamp watermark() const override { return valve_.times().watermark; }
  [[nodiscard]] std::vector<std::uint64_t> counts() const override { return driver_.counts(); }

 private:
  /// Whether the input was cut off. Ask only when no more packets will come.
  [[nodiscard]] bool is_interrupted() const {
    const auto has_ended = [this](std::size_t fragment) { return valve_.has_ended(fragment); };
    return driver_.setup().closes_early && !std::ranges::all_of(driver_.subgraph().fed_by, has_ended);
  }

  /// A round begins with a step that has no element, in which the watermark can move up to the first.
  void begin_round() {
    round_.first_step = steps_;
    round_.clocks.assign(2, valve_.times().clock);
    watermarks_.assign(2, valve_.times().watermark);
    records_ = 0;
  }

  void begin_bundle(const SenderTimes& said) {
    if (round_.steps() >= steps_per_round) {
      finish_round();
      begin_round();
    }
    add_step(valve_.hear(said));
  }

  void add_step(const SenderTimes& times) {
    watermarks_.back() = times.watermark;
    watermarks_.push_back(times.watermark);
    round_.clocks.push_back(times.clock);
  }

  void add_element(PacketReader& reader) {
    const Moment moment{round_.steps() - 1, Phase::record};
    const std::uint32_t item = reader.has(stands_for_record) ? records_++ : no_item;
    Stamp stamp;
    packing_.unpack(reader.read(stamp), *input_.own);
    input_.push_back(stamp, moment, item, input_.size() > 0 && input_.moments.back() == moment);
  }

  void finish_round() {
    round_.tracker.add(nullptr, 0, 0, 0, records_);
    round_.tracker.finish_adding();
    steps_ += round_.steps();
    driver_.run();
  }

  [[nodiscard]] std::vector<std::string> ended_inputs() const {
    std::vector<std::string> names;
    for (const std::size_t fragment : driver_.subgraph().fed_by) {
      if (is_flushing_ || valve_.has_ended(fragment)) names.push_back(driver_.subgraph(fragment).head->name);
    }
    return names;
  }

  void claim_group(std::size_t group) {
    const FragmentSetup& setup = driver_.setup();
    const bool is_own = group < key_groups && group * setup.copies[setup.fragment] / key_groups == setup.copy;
    if (!is_own || restored_[group] || steps_ > 0)
      throw Error(
          fmt::format("copy {} of step '{}' cannot take up key group {}", setup.copy, stage_.name, group));
    restored_[group] = true;
  }

  [[noreturn]] void refuse_more_input() const {
    throw Error(
        fmt::format("step '{}' has more input, but the job had finished or been drained; give it new state "
                    "to run it again",
                    stage_.name));
  }

  FragmentDriver driver_;
  Stage& stage_;
  Round& round_;
  Batch& input_;
  std::vector<Timestamp>& watermarks_;
  Packing packing_;
  WatermarkValve valve_;
  StageProgress progress_;  ///< The progress is as it was restored. The valve keeps the watermark.
  std::bitset<key_groups> restored_;
  std::uint64_t steps_ = 0;
  std::uint32_t records_ = 0;  ///< How many elements of this round stand for a record.
  bool is_flushing_ = false;
};

}  // namespace

std::unique_ptr<StageFragment> make_stage_fragment(Graph& graph, FragmentSetup setup) {
  return std::make_unique<StageCopy>(graph, std::move(setup), real_clock());
}

}  // namespace tidemark::detail
