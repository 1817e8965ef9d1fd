#include "tidemark/timeline/event_text.hpp"

#include <fmt/core.h>

#include <array>

namespace tidemark::timeline {
namespace {

using Cause = TraceEvent::Cause;
using Kind = TraceEvent::Kind;

constexpr std::size_t most_windows_listed = 3;

class EventDescriber {
 public:
  EventDescriber(const TraceEvent& event, TimeStyle style) : event_(event), style_(style) {}

  [[nodiscard]] EventText describe() const {
    if (!is_element(event_)) return {subject_of_output(), "", full_time(event_.watermark), emitted()};
    return {event_.place.split.empty() ? "a result of an earlier step" : to_string(event_.place),
            full_time(event_.stamp.time), time(event_.watermark), fate()};
  }

 private:
  [[nodiscard]] std::string full_time(Timestamp when) const {
    if (when == min_time) return "none";
    if (when >= end_of_global_window) return "the end";
    if (style_ == TimeStyle::milliseconds) return std::to_string(when.time_since_epoch().count());
    std::string text = to_string(when);
    return text.ends_with(".000Z") ? text.erase(text.size() - 5, 4) : text;
  }

  /// A time, without its date if that has been given: as the element's, or else as the watermark's.
  [[nodiscard]] std::string time(Timestamp when) const {
    using std::chrono::days;
    const std::string text = full_time(when);
    const bool same_day =
        floor<days>(when) == floor<days>(is_element(event_) ? event_.stamp.time : event_.watermark);
    return same_day && text.ends_with('Z') ? text.substr(text.find('T') + 1) : text;
  }

  [[nodiscard]] std::string window(const Window& span) const {
    return span.is_global() ? "the global window" : fmt::format("[{}, {})", time(span.start), time(span.end));
  }

  [[nodiscard]] std::string windows(const std::vector<Window>& all) const {
    if (all.size() > most_windows_listed)
      return fmt::format("{} windows, {} to {}", all.size(), window(all.front()), window(all.back()));
    std::string text;
    for (const Window& one : all) text += (text.empty() ? "" : " and ") + window(one);
    return text;
  }

  [[nodiscard]] std::string fate() const {
    if (event_.kind == Kind::filtered) return "filtered, as a repeat or for being in no window";
    if (event_.kind == Kind::late) return "DROPPED as late" + why_late();
    std::string text =
        event_.windows.front().is_global() ? "accepted" : "went into " + windows(event_.windows);
    if (event_.merged.size() == 1)
      text = "lengthened " + windows(event_.merged) + " to " + windows(event_.windows);
    if (event_.merged.size() > 1)
      text = "merged " + windows(event_.merged) + " into " + windows(event_.windows);
    if (!event_.expired.empty()) return text + ", but was too late for " + windows(event_.expired);
    return event_.watermark > event_.windows.front().last() ? text + ", within the allowed lateness" : text;
  }

  [[nodiscard]] std::string why_late() const {
    if (event_.expired.empty() || event_.watermark == max_time)
      return ": the step had finished with that time";
    const Window& last = event_.expired.back();
    return fmt::format(": {} expired when the watermark reached {}; a lateness of {} would have kept it",
                       window(last), time(last.end + event_.allowed_lateness),
                       to_string(enough(event_.watermark - last.last())));
  }

  static Duration enough(Duration least) {
    if (least > std::chrono::minutes{2}) return std::chrono::ceil<std::chrono::minutes>(least);
    return least < std::chrono::seconds{1} ? least : std::chrono::ceil<std::chrono::seconds>(least);
  }

  [[nodiscard]] std::string subject_of_output() const {
    if (event_.kind == Kind::output) return "output";
    constexpr std::array timings{"early", "on-time", "late"};
    const Pane& pane = event_.stamp.pane;
    return fmt::format("{}{} pane {}", event_.stamp.retraction ? "retracted " : "",
                       timings.at(static_cast<std::size_t>(pane.timing)), pane.index);
  }

  [[nodiscard]] std::string emitted() const {
    const std::string what = window(event_.stamp.window) + (event_.value.empty() ? "" : " = " + event_.value);
    if (event_.stamp.retraction) return what + " is withdrawn";
    if (event_.cause == Cause::end_of_input) return what + ", as the input ended";
    if (event_.cause == Cause::expiry) return what + ", as the window expired";
    constexpr std::array occasions{"on a record", "as the watermark passed", "as its time came"};
    return fmt::format("{}; {}{}", what,
                       event_.trigger.empty() ? "emitted " : "trigger " + event_.trigger + " fired ",
                       occasions.at(static_cast<std::size_t>(event_.cause)));
  }

  const TraceEvent& event_;
  TimeStyle style_;
};

}  // namespace

EventText text_of(const TraceEvent& event, TimeStyle style) {
  return EventDescriber{event, style}.describe();
}

std::string line_of(const TraceEvent& event) {
  const auto [subject, time, watermark, outcome] = text_of(event, TimeStyle::dates);
  return fmt::format("trace {}: {} ({}watermark {}): {}", event.step, subject,
                     time.empty() ? "" : "time " + time + ", ", watermark, outcome);
}

}  // namespace tidemark::timeline
