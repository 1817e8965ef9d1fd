#include "tidemark/profile/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "advice.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/report/chart.hpp"
#include "tidemark/report/text.hpp"

namespace tidemark::profile {
namespace {

using report::as_percent;
using report::element;
using report::Html;
using TableRows = std::vector<std::vector<std::string>>;

constexpr std::array<std::pair<const char*, double>, 4> quantiles{
    {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p999", 0.999}}};
constexpr std::size_t most_rows = 16;

double seconds(Duration duration) { return std::chrono::duration<double>{duration}.count(); }
std::string shown(Duration duration) { return report::as_duration(seconds(duration)); }
std::string shown(std::uint64_t count) { return fmt::to_string(fmt::group_digits(count)); }

double share(std::uint64_t part, std::uint64_t whole) {
  return part == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

double share_behind(const Needs& needs, Duration delay) {
  return share(needs.behind(delay), needs.records());
}

/// The advice leaves the outliers out: no delay is a cure for a wrong clock.
Advice advice_for(const Profile& profile, const Question& question) {
  return advise(profile.needs_without_outliers, question.completeness);
}

/// The delays to report on: zero, and the round ones from the last that makes no difference to the first that
/// is enough for all.
std::vector<Duration> candidates(const Profile& profile) {
  const Needs& needs = profile.needs_without_outliers;
  std::vector<Duration> delays{Duration{}};
  while (needs.behind(delays.back()) > 0) delays.push_back(rounded_up(delays.back() + tick));
  while (delays.size() > 2 && needs.behind(delays[2]) == needs.behind({})) delays.erase(delays.begin() + 1);
  return delays;
}

std::string headline(const Profile& profile) {
  const Disorder& all = profile.all;
  std::string text =
      jobs::counted(all.records, "record") + " in " + jobs::counted(profile.splits.size(), "split");
  if (all.records > 0) text += ", from " + to_string(profile.earliest) + " to " + to_string(profile.latest);
  if (profile.outlier_count > 0) text += " but for " + jobs::counted(profile.outlier_count, "clock outlier");
  text += all.out_of_order == 0
              ? ". None is out of order."
              : fmt::format(". Out of order: {} ({}), by up to {}.", shown(all.out_of_order),
                            as_percent(share(all.out_of_order, all.records)), shown(all.most));
  if (profile.bad > 0) text += " Left out: " + jobs::counted(profile.bad, "bad record") + '.';
  return text;
}

/// The days that the sound records span, if that shuts out the outliers.
std::string time_range(const Profile& profile) {
  const Timestamp from = floor<std::chrono::days>(profile.earliest);
  const Timestamp to = ceil<std::chrono::days>(profile.latest + tick);
  const auto gets_in = [&](const Outlier& outlier) { return outlier.time >= from && outlier.time < to; };
  return std::ranges::any_of(profile.outliers, gets_in) ? "FROM..TO" : to_string(from) + ".." + to_string(to);
}

std::string reason_for_delay(const Advice& advice, const Question& question) {
  const std::string gain =
      as_percent(advice.completeness) + " of the records come before the watermark passes them";
  const std::string wanted = as_percent(question.completeness.value_or(usual_completeness));
  if (!advice.delay_for_tail) return fmt::format("{}; {} was asked for.", gain, wanted);
  return fmt::format("{}. The rest are a long tail: --completeness {} would make every result wait {}.", gain,
                     wanted, to_string(*advice.delay_for_tail));
}

/// Pairs of settings and what they do.
TableRows recommendations(const Profile& profile, const Question& question) {
  if (profile.all.records == 0) return {};
  const Advice advice = advice_for(profile, question);
  const auto setting = [&](std::string_view name, const std::string& value) {
    return question.source ? fmt::format("{}: {}", name, value) : fmt::format("--{} {}", name, value);
  };
  TableRows rows;
  if (profile.outlier_count > 0) {
    rows.push_back(
        {setting("time-range", time_range(profile)) + (question.source ? ", " : " ") +
             setting("on-bad", "skip"),
         "Keeps the outliers out of the results. Without it, one that is ahead is counted in a window of its "
         "time, and one that is behind is late."});
  }
  rows.push_back({setting("watermark-delay", to_string(advice.delay)), reason_for_delay(advice, question)});
  for (auto& row : rows) row.front() += question.source ? "  # in the source " + *question.source : "";
  if (advice.lateness > Duration{}) {
    rows.push_back({setting("lateness", to_string(advice.lateness)) +
                        (question.source ? "  # in each step with windows" : ""),
                    fmt::format("Keeps all the rest too, as late panes. It needs a {}, such as accumulating.",
                                question.source ? "`mode`" : "--mode")});
  }
  return rows;
}

TableRows split_rows(const Profile& profile) {
  TableRows rows{{"Split", "Records", "Out of order", "Median", "90%", "99%", "99.9%", "Most"}};
  const auto add = [&rows](const std::string& name, const Disorder& disorder) {
    auto& row = rows.emplace_back(std::vector{name, shown(disorder.records), shown(disorder.out_of_order)});
    for (const auto& [key, fraction] : quantiles) row.push_back(shown(disorder.quantile(fraction)));
    row.push_back(shown(disorder.most));
  };
  std::multimap<Duration, std::string, std::greater<>> worst_first;
  for (const auto& [name, disorder] : profile.splits) worst_first.emplace(disorder.most, name);
  for (const auto& [most, name] : worst_first) {
    if (rows.size() <= most_rows) add(name, profile.splits.at(name));
  }
  if (profile.splits.size() > 1) add("all " + shown(profile.splits.size()), profile.all);
  return rows;
}

TableRows delay_rows(const Profile& profile) {
  const Needs& needs = profile.needs_without_outliers;
  TableRows rows{{"Delay", "Behind the watermark", "Share"}};
  if (profile.outlier_count > 0) rows.front().emplace_back("If outliers stay");
  for (const Duration delay : candidates(profile)) {
    rows.push_back({to_string(delay), shown(needs.behind(delay)), as_percent(share_behind(needs, delay))});
    if (profile.outlier_count > 0) rows.back().push_back(as_percent(share_behind(profile.needs, delay)));
  }
  return rows;
}

std::string outlier_heading(const Profile& profile) {
  return jobs::counted(profile.outlier_count, "clock outlier") +
         (profile.outlier_count > most_rows ? fmt::format(", of which the first {}", most_rows) : "");
}

TableRows outlier_rows(const Profile& profile) {
  TableRows rows{{"Place", "Time", "Off by"}};
  for (const auto& [place, time, ahead_by] : profile.outliers) {
    if (rows.size() > most_rows) break;
    rows.push_back({to_string(place), to_string(time),
                    shown(std::chrono::abs(ahead_by)) + (ahead_by > Duration{} ? " ahead" : " behind")});
  }
  return rows;
}

TableRows with_bars(TableRows rows, const Profile& profile) {
  constexpr double longest = 32;
  const Needs& needs = profile.needs_without_outliers;
  auto row = rows.begin();
  for (const Duration delay : candidates(profile)) {
    std::string& bar = (++row)->emplace_back();
    const double length = std::ceil(longest * share(needs.behind(delay), needs.behind({})));
    for (int i = 0; i < static_cast<int>(length); ++i) bar += "█";
  }
  return rows;
}

Html delay_chart(const Profile& profile, const Advice& advice) {
  if (profile.needs_without_outliers.behind({}) == 0) return {};
  report::BarChart chart{.title = "Records behind the watermark, by delay", .value = {.label = as_percent}};
  for (const Duration delay : candidates(profile)) {
    chart.bars.push_back({to_string(delay) + (delay == advice.delay ? " (recommended)" : ""),
                          share_behind(profile.needs_without_outliers, delay)});
  }
  return report::draw(chart);
}

Value number(std::uint64_t count) { return Value::integer(static_cast<std::int64_t>(count)); }
Value number(Duration duration) { return Value::integer(duration.count()); }

std::vector<Member> members_of(const Disorder& disorder) {
  std::vector<Member> behind;
  behind.reserve(quantiles.size() + 1);
  for (const auto& [key, fraction] : quantiles) behind.push_back({key, number(disorder.quantile(fraction))});
  behind.push_back({"max", number(disorder.most)});
  return {{"records", number(disorder.records)},
          {"out_of_order", number(disorder.out_of_order)},
          {"behind_ms", Value::object(std::move(behind))}};
}

}  // namespace

std::string to_text(const Profile& profile, const Question& question) {
  std::string text = headline(profile) + '\n';
  if (profile.all.records == 0) return text;
  text += "\nHow far records are behind the highest time before them in their split:\n" +
          report::aligned(split_rows(profile), 1, 8);
  if (profile.outlier_count > 0)
    text += '\n' + outlier_heading(profile) + ":\n" + report::aligned(outlier_rows(profile), 2, 3);
  const TableRows delays = delay_rows(profile);
  text += "\nWhat each watermark delay would leave behind:\n" +
          report::aligned(with_bars(delays, profile), 0, delays.front().size());
  text += "\nRecommended:\n";
  for (const auto& row : recommendations(profile, question))
    text += "  " + row[0] + "\n      " + row[1] + '\n';
  return text;
}

std::string to_json(const Profile& profile, const Question& question) {
  std::vector<Value> splits;
  for (const auto& [name, disorder] : profile.splits) {
    std::vector<Member> members = members_of(disorder);
    members.insert(members.begin(), {"name", Value::text(name)});
    splits.push_back(Value::object(std::move(members)));
  }
  std::vector<Value> outliers;
  outliers.reserve(profile.outliers.size());
  for (const auto& [place, time, ahead_by] : profile.outliers) {
    outliers.push_back(Value::object({{"place", Value::text(to_string(place))},
                                      {"time", Value::time(time)},
                                      {"ahead_ms", number(ahead_by)}}));
  }
  std::vector<Value> delays;
  for (const Duration delay : candidates(profile)) {
    delays.push_back(
        Value::object({{"delay_ms", number(delay)},
                       {"behind", number(profile.needs.behind(delay))},
                       {"share", Value::real(share_behind(profile.needs, delay))},
                       {"behind_without_outliers", number(profile.needs_without_outliers.behind(delay))}}));
  }
  const Advice advice = advice_for(profile, question);
  const bool any = profile.all.records > 0;
  const Value recommendation =
      Value::object({{"watermark_delay", Value::text(to_string(advice.delay))},
                     {"lateness", Value::text(to_string(advice.lateness))},
                     {"completeness", Value::real(advice.completeness)},
                     {"long_tail", Value::boolean(advice.delay_for_tail.has_value())}});
  std::vector<Member> members = members_of(profile.all);
  members.insert(members.end(), {{"bad", number(profile.bad)},
                                 {"earliest", any ? Value::time(profile.earliest) : Value{}},
                                 {"latest", any ? Value::time(profile.latest) : Value{}},
                                 {"splits", Value::list(std::move(splits))},
                                 {"outlier_count", number(profile.outlier_count)},
                                 {"outliers", Value::list(std::move(outliers))},
                                 {"delays", Value::list(std::move(delays))},
                                 {"recommendation", any ? recommendation : Value{}}});
  return to_string(Value::object(std::move(members))) + '\n';
}

std::string to_html(const Profile& profile, const Question& question) {
  constexpr std::string_view title = "Lateness profile";
  Html body = element("p", headline(profile));
  if (profile.all.records == 0) return report::page(title, body);
  Html advice;
  for (const auto& row : recommendations(profile, question))
    advice += element("dt", row[0]) + element("dd", row[1]);
  body += element("dl", advice);
  if (profile.outlier_count > 0)
    body += element("h2", outlier_heading(profile)) + report::table(outlier_rows(profile), 2);
  body +=
      element("h2", "What each watermark delay would leave behind") +
      element("p", "A record that is behind the watermark is dropped only if its window has expired too.") +
      report::gallery(delay_chart(profile, advice_for(profile, question)) +
                      report::table(delay_rows(profile)));
  body += element("h2", "How far records are behind the highest time before them in their split") +
          report::table(split_rows(profile));
  return report::page(title, body, Html::trusted(R"(
dl { padding: .2rem 1rem .8rem; border-left: 4px solid var(--series-0);
  background: color-mix(in srgb, var(--series-0) 8%, var(--paper)); }
@media (max-width: 40rem) { table { font-size: 13px; } th, td { padding: .25rem .3rem; }
  td:first-child { min-width: 6rem; overflow-wrap: anywhere; } }
dt { margin-top: .6rem; font: 600 1.05rem ui-monospace, monospace; } dd { margin: 0; color: var(--faint); }
)"));
}

}  // namespace tidemark::profile
