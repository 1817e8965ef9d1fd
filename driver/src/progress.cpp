#include "tidemark/driver/progress.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "tidemark/driver/log.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/report/axis.hpp"
#include "tidemark/watch/diagnosis.hpp"

namespace tidemark::driver {
namespace {

constexpr Duration redraw_period{500};
constexpr Duration check_period{1000};

bool standard_output_may_be_shown() {
  struct stat status{};
  return isatty(STDOUT_FILENO) != 0 || (fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode));
}

constexpr std::size_t most_samples = 12;
constexpr int bar_length = 20;

/// The share that has been read of the source with most still to do, if every source can tell.
std::optional<double> share_read(const LiveStatus& status) {
  if (status.inputs.empty()) return std::nullopt;
  double least = 1;
  for (const InputStatus& input : status.inputs) {
    if (input.ended) continue;
    if (input.live || !input.progress || input.progress->total <= 0) return std::nullopt;
    least = std::min(least,
                     static_cast<double>(input.progress->read) / static_cast<double>(input.progress->total));
  }
  return least;
}

std::string lowest_watermark(const LiveStatus& status) {
  const auto rank = [](const InputStatus& input) {
    return input.batch || input.ended ? max_time : input.watermark;
  };
  const auto input = std::ranges::min_element(status.inputs, {}, rank);
  if (input == status.inputs.end() || rank(*input) == max_time) return {};
  std::string text =
      input->watermark == min_time ? ", no watermark yet" : ", watermark " + to_string(input->watermark);
  if (input->live && input->watermark != min_time && input->watermark < status.taken_at)
    text += " (" + watch::roughly(status.taken_at - input->watermark) + " ago)";
  const std::optional<std::size_t> holder = input->holder;
  if (holder && input->splits.size() > 1) text += ", held by " + input->splits[*holder].name;
  return text;
}

}  // namespace

Progress Progress::logged(Describe describe, std::optional<Duration> period) {
  return {std::move(describe), period, false};
}

Progress Progress::redrawn(Describe describe, bool writes_standard_output) {
  if (!can_redraw(writes_standard_output)) return logged(std::move(describe), std::nullopt);
  return {std::move(describe), redraw_period, true};
}

bool Progress::can_redraw(bool writes_standard_output) {
  return isatty(STDERR_FILENO) != 0 && is_log_plain() &&
         !(writes_standard_output && standard_output_may_be_shown());
}

Duration Progress::pause() const {
  const Duration longest = check_ ? check_period : std::chrono::hours{24};
  return std::min(period_.value_or(longest), longest);
}

void Progress::show(Seconds elapsed) {
  if (check_) check_();
  if (!period_ || std::chrono::ceil<Duration>(elapsed - shown_) < *period_) return;
  shown_ = elapsed;
  const std::string line = describe_();
  if (redraws_) {
    show_status(line);
  } else if (std::exchange(last_, line) != line) {
    say(line);
  }
}

std::string StatusLine::operator()() {
  const LiveStatus status = pipeline_.live_status();
  const RunSummary& counts = status.summary;
  const std::optional<double> share = share_read(status);
  if (recent_.empty()) recent_.push_back({Seconds{}, counts.read_earlier, std::nullopt});
  if (recent_.size() == most_samples || recent_.front().records < counts.read_earlier) recent_.pop_front();
  recent_.push_back({status.uptime, counts.read, share});

  const Seconds elapsed = status.uptime - recent_.front().at;
  const double rate =
      elapsed > Seconds{} ? static_cast<double>(counts.read - recent_.front().records) / elapsed.count() : 0;
  const std::string totals = fmt::format("{} at {}/s, {} late, {} bad", jobs::counted(counts.read, "record"),
                                         report::as_number(rate), fmt::group_digits(counts.all_late()),
                                         fmt::group_digits(counts.all_bad()));
  return share ? bar(*share) + totals : totals + lowest_watermark(status);
}

std::string StatusLine::bar(double share) const {
  std::string text;
  for (int i = 0; i < bar_length; ++i) text += i + 1 <= share * bar_length ? "█" : "░";
  text += fmt::format(" {:3}%  ", static_cast<int>(100 * share));
  if (share >= 1) return text + "finishing  ";
  const auto first =
      std::ranges::find_if(recent_, [](const Sample& sample) { return sample.share.has_value(); });
  const double gained = share - first->share.value_or(share);
  return gained > 0
             ? text + watch::roughly((recent_.back().at - first->at) * ((1 - share) / gained)) + " left  "
             : text;
}

}  // namespace tidemark::driver
