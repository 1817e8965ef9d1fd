#include "runtime/drop_guard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "tidemark/detail/drops.hpp"

namespace tidemark::detail {
namespace {

/// A share of the first few records says little of those to come.
constexpr std::uint64_t drops_forgiven = 10;

// With no limit, a step fails once nearly all of its recent records are bad.
constexpr std::uint64_t recent_records = 1000;
constexpr std::uint64_t fewest_recent_bad = 100;
constexpr double nearly_all = 0.95;

constexpr std::chrono::minutes between_warnings{1};

bool is_over_share(std::uint64_t dropped, std::uint64_t all, double share) {
  // 0.7% has no exact double, yet 7 of 1,000 are no more than that.
  constexpr double rounding = 1 + 1e-15;
  return static_cast<double>(dropped) > share * static_cast<double>(all) * rounding;
}

std::string so_many_records(std::uint64_t count) {
  return fmt::format("{} record{}", fmt::group_digits(count), count == 1 ? "" : "s");
}

[[noreturn]] void throw_over_limit(const std::string& who, std::uint64_t late, std::uint64_t bad,
                                   std::uint64_t all) {
  throw TooManyDrops(
      fmt::format("{} dropped {} of {} ({:.3g}%), {} late and {} bad", who, fmt::group_digits(late + bad),
                  so_many_records(all), 100 * static_cast<double>(late + bad) / static_cast<double>(all),
                  fmt::group_digits(late), fmt::group_digits(bad)),
      TooManyDrops::Rule::limit);
}

void check_step_share(const StepSummary& step, double limit) {
  if (is_over_share(step.late + step.bad, step.in, limit))
    throw_over_limit("step '" + step.name + '\'', step.late, step.bad, step.in);
}

}  // namespace

void check_drops_of_steps(const RunSummary& summary, double limit) {
  for (const StepSummary& step : summary.steps) check_step_share(step, limit);
}

void check_drops(const RunSummary& summary, double limit) {
  check_drops_of_steps(summary, limit);
  if (is_over_share(summary.late + summary.bad, summary.read, limit))
    throw_over_limit("the job", summary.late, summary.bad, summary.read);
}

DropGuard::DropGuard(const Graph& graph, std::optional<double> limit, Notify notify, const Clock& clock)
    : limit_(limit), notify_(std::move(notify)), clock_(clock), accounts_(graph.nodes().size()) {
  for (const auto& node : graph.nodes()) accounts_[node->index].counts.name = node->name;
}

void DropGuard::add_earlier(const RunSummary& summary) {
  for (Account& account : accounts_) {
    const auto earlier = std::ranges::find(summary.steps, account.counts.name, &StepSummary::name);
    if (earlier == summary.steps.end()) continue;
    account.counts.in += earlier->in;
    account.counts.late += earlier->late;
    account.counts.bad += earlier->bad;
  }
}

void DropGuard::review(const Round& round) {
  for (std::size_t node = 0; node < accounts_.size(); ++node) {
    Account& account = accounts_[node];
    const StepSummary& latest = round.counts[node];
    if (latest.late + latest.late_in_some_windows > 0) warn(account, latest, round.reports[node]);
    const std::uint64_t before = account.counts.in;
    for (const std::uint64_t position : round.reports[node].dropped_at) {
      account.counts.in = before + position + 1;
      // Only stages find elements late, and they find none bad.
      ++(latest.late > 0 ? account.counts.late : account.counts.bad);
      judge_share(account.counts);
      if (latest.late == 0) judge_recent(account);
    }
    account.counts.in = before + latest.in;
  }
}

std::uint64_t DropGuard::Warning::add(std::uint64_t count, SteadyTime now) {
  untold += count;
  if (untold == 0 || now < next) return 0;
  next = now + between_warnings;
  return std::exchange(untold, 0);
}

void DropGuard::warn(Account& account, const StepSummary& latest, const NodeReport& report) const {
  if (!notify_) return;
  const SteadyTime now = clock_.steady_time();
  const std::string& step = account.counts.name;
  if (const std::uint64_t count = report.drops.empty() ? 0 : account.of_late.add(latest.late, now);
      count > 0) {
    const Drop& drop = report.drops.front();
    const Place place = drop.origin.place();
    const std::string where = place.split.empty() ? "" : " at " + to_string(place);
    std::string which = ", such as one" + where;
    if (count == 1) which = where.empty() ? "" : ',' + where;
    notify_(fmt::format("WARNING: step '{}' dropped {} as late{}: its time is {}, and the watermark was {}",
                        step, so_many_records(count), which, to_string(drop.time),
                        to_string(drop.watermark)));
  }
  if (const std::uint64_t count = account.of_partly_late.add(latest.late_in_some_windows, now); count > 0) {
    notify_(fmt::format("WARNING: step '{}' got {} too late for some windows, and counted only in the others",
                        step, so_many_records(count)));
  }
}

void DropGuard::judge_share(const StepSummary& counts) const {
  if (limit_ && (*limit_ == 0 || counts.late + counts.bad > drops_forgiven))
    check_step_share(counts, *limit_);
}

void DropGuard::judge_recent(Account& account) const {
  const std::uint64_t number = account.counts.in;
  std::deque<std::uint64_t>& bad = account.recent_bad;
  bad.push_back(number);
  while (bad.front() + recent_records <= number) bad.pop_front();
  const std::uint64_t recent = std::min(number, recent_records);
  const double share = std::max(nearly_all, limit_.value_or(0));
  if (bad.size() < fewest_recent_bad || !is_over_share(bad.size(), recent, share)) return;
  throw TooManyDrops(fmt::format("step '{}' found {} of its last {} bad", account.counts.name,
                                 fmt::group_digits(bad.size()), so_many_records(recent)),
                     TooManyDrops::Rule::nearly_all_bad);
}

}  // namespace tidemark::detail
