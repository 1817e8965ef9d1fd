#include "tidemark/watch/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tidemark/io/detail/advice.hpp"

namespace tidemark::watch {
namespace {

using namespace std::chrono_literals;
using Cause = Diagnosis::Cause;
using State = SplitStatus::State;

/// Clocks that are kept right differ by less.
constexpr Duration clock_tolerance = 1min;

struct Symptoms {
  const LiveStatus& run;
  const InputStatus& input;
  Seconds silent_for;      ///< Since the source last gave a record,
  Seconds all_silent_for;  ///< and since any did.
  Seconds patience;
};

Diagnosis stall(Cause cause, std::string explanation, std::string_view remedy) {
  return {.cause = cause,
          .stalled = true,
          .explanation = std::move(explanation),
          .remedy = io::detail::in_users_terms(remedy)};
}

Diagnosis back_pressure(const LiveStatus& run) {
  const auto stuck = std::ranges::max_element(run.steps, {}, &StepStatus::stuck_for);
  const bool is_known = stuck != run.steps.end() && stuck->stuck_for > Seconds{};
  return stall(
      Cause::back_pressure,
      fmt::format("Reading has waited {} for {}, which takes no more.", roughly(run.held_back_for),
                  is_known ? "step '" + stuck->counts.name + '\'' : "a later step"),
      "Look at what the output goes to: a full pipe, a broker or a database. Nothing is lost meanwhile.");
}

Diagnosis batch(const Symptoms& of) {
  if (of.all_silent_for < of.patience)
    return {.cause = Cause::batch,
            .explanation = "This input is a batch, so its windows close when it ends."};
  return stall(Cause::batch,
               fmt::format("This input has given nothing for {}. It is read as a batch, so its windows close "
                           "only when it ends.",
                           roughly(of.silent_for)),
               "To get results as it goes, give --follow or --watermark-delay.");
}

Diagnosis all_quiet(const Symptoms& of) {
  return stall(Cause::all_quiet,
               fmt::format("No record has come for {}, and the watermark moves only with records.",
                           roughly(of.silent_for)),
               of.input.idle_advance
                   ? "It will follow the clock once all splits are idle: see --idle-timeout."
                   : "To close the last windows of a quiet stream, give --idle-advance.");
}

Diagnosis quiet_split(const Symptoms& of, const SplitStatus& holder) {
  const bool holds_others_back = std::ranges::any_of(
      of.input.splits, [&](const SplitStatus& split) { return split.watermark > holder.watermark; });
  const bool stands_out = holder.watermark == min_time || holder.quiet_for > of.silent_for + of.patience / 2;
  if (!holds_others_back || (!stands_out && of.input.idle_timeout)) return all_quiet(of);
  const std::optional<Duration> timeout = of.input.idle_timeout;
  return stall(
      Cause::quiet_split,
      fmt::format("{} holds the watermark: it has had no {} for {}, while others have moved on.", holder.name,
                  holder.watermark == min_time ? "record" : "new record", roughly(holder.quiet_for)),
      timeout ? fmt::format("It will be passed over as idle in {}. To wait less, lower --idle-timeout, "
                            "which is {}.",
                            roughly(*timeout - holder.quiet_for), tidemark::to_string(*timeout))
              : "It is waited for however long it takes. To go on without it, give --idle-timeout 1m.");
}

Diagnosis held_by(const Symptoms& of, const SplitStatus& holder) {
  if (holder.state == State::unconfirmed) {
    return stall(
        Cause::unconfirmed_split,
        fmt::format("{} holds the watermark: its server does not answer, so it may have unread records.",
                    holder.name),
        "Check the broker and the network. --idle-timeout counts only while the server answers.");
  }
  if (holder.state == State::quiet && holder.quiet_for >= of.patience / 2) return quiet_split(of, holder);
  if (of.silent_for >= of.patience) {
    if (of.all_silent_for < of.patience) return {.explanation = "It waits for another source to catch up."};
    return stall(Cause::waiting,
                 fmt::format("{} holds the watermark: it has more to give, but has given nothing for {}.",
                             holder.name, roughly(of.silent_for)),
                 "Check whatever writes or serves it, and for a transaction that was left open.");
  }
  return stall(
      Cause::old_times,
      fmt::format("{} holds the watermark: records come, but for {} none has been new enough to move it.",
                  holder.name, roughly(of.input.unmoved_for)),
      "Check that --time names the right field; `tidemark profile` finds wrong clocks.");
}

Diagnosis future_time(const Symptoms& of) {
  const std::optional<WatermarkLeap>& leap = of.run.summary.largest_leap;
  return stall(Cause::future_time,
               fmt::format("The watermark is {} ahead of this machine's clock, so records of the present are "
                           "behind it.{}",
                           roughly(of.input.watermark - of.run.taken_at),
                           leap ? " Its largest leap was at " + tidemark::to_string(leap->place) + '.' : ""),
               "Refuse such times with --time-range, or with --arrival and --max-future.");
}

Diagnosis diagnose_input(const Symptoms& of) {
  const InputStatus& input = of.input;
  if (input.ended || of.run.phase > LiveStatus::Phase::running)
    return {.cause = Cause::ended, .explanation = "Reading has ended."};
  if (of.run.held_back_for >= of.patience) return back_pressure(of.run);
  if (input.batch) return batch(of);
  if (input.live && input.watermark > of.run.taken_at + clock_tolerance) return future_time(of);
  if (input.unmoved_for < of.patience || (!input.live && of.silent_for < of.patience)) {
    const auto idle = std::ranges::count(input.splits, State::idle, &SplitStatus::state);
    const bool has_slowest = input.holder && std::ssize(input.splits) - idle > 1;
    return {.explanation =
                (input.watermark == min_time ? "There is no watermark yet." : "The watermark is moving.") +
                (has_slowest ? ' ' + input.splits[*input.holder].name + " is furthest behind." : "")};
  }
  if (input.splits.empty())
    return stall(Cause::no_splits, "There is nothing to read yet.",
                 "Check the path or the topic of --input.");
  return input.holder ? held_by(of, input.splits[*input.holder]) : all_quiet(of);
}

}  // namespace

std::string_view to_string(Cause cause) {
  constexpr std::array names{"moving",    "ended",     "batch",       "back_pressure",
                             "no_splits", "all_quiet", "quiet_split", "unconfirmed_split",
                             "waiting",   "old_times", "future_time"};
  return names.at(static_cast<std::size_t>(cause));
}

std::string roughly(Seconds time) {
  const std::int64_t seconds = std::chrono::round<std::chrono::seconds>(std::max(time, Seconds{})).count();
  const auto two_units = [seconds](std::int64_t size, const char* unit, std::int64_t part,
                                   const char* lesser) {
    const std::int64_t rest = seconds % size / part;
    return rest == 0 || seconds >= 10 * size ? fmt::format("{} {}", seconds / size, unit)
                                             : fmt::format("{} {} {} {}", seconds / size, unit, rest, lesser);
  };
  if (seconds < 60) return fmt::format("{} s", seconds);
  if (seconds < 3600) return two_units(60, "min", 1, "s");
  return seconds < 86'400 ? two_units(3600, "h", 60, "min") : two_units(86'400, "d", 3600, "h");
}

std::vector<Diagnosis> Diagnostician::diagnose(const LiveStatus& status) {
  const auto silence = [&status](LastRecord& last, std::uint64_t count) {
    if (last.count != count || status.inputs.empty()) last = {count, status.uptime};
    return status.uptime - last.at;
  };
  const Seconds all_silent_for = silence(last_of_all_, status.summary.read);
  std::vector<Diagnosis> all;
  for (const InputStatus& input : status.inputs) {
    const auto step = std::ranges::find(status.summary.steps, input.name, &StepSummary::name);
    LastRecord& last = last_records_.try_emplace(input.name, LastRecord{0, last_of_all_.at}).first->second;
    const Seconds silent_for = silence(last, step == status.summary.steps.end() ? 0 : step->in);
    all.push_back(diagnose_input({status, input, silent_for, all_silent_for, patience_}));
    if (input.holder && !input.batch) all.back().split = input.splits[*input.holder].name;
  }
  return all;
}

}  // namespace tidemark::watch
