#include "picture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

namespace tidemark::timeline {
namespace {

using namespace std::chrono_literals;
using report::element;
using report::Html;

constexpr double top = 30;
constexpr double bottom = 500;
constexpr double footer = 46;
constexpr double room_for_the_end = 34;
constexpr double bar_pitch = 9;
constexpr double most_lift = 4 * bar_pitch;
constexpr std::size_t most_value_bytes = 24;

std::string pixels(double length) { return fmt::format("{:.1f}", length); }

Html text_at(double x, double y, std::string_view kind, const Html& text) {
  return element("text", {{"class", kind}, {"x", pixels(x)}, {"y", pixels(y)}}, text);
}

Html path(std::string_view kind, const std::string& moves, const Html& hint = {}) {
  return element("path", {{"class", kind}, {"d", moves}}, hint);
}

Duration round_step(Duration least, TimeStyle style) {
  constexpr auto of_clocks = std::to_array<Duration>(
      {1s, 2s, 5s, 10s, 15s, 30s, 1min, 2min, 5min, 10min, 15min, 30min, 1h, 2h, 3h, 6h, 12h, 24h});
  const bool has_dates = style == TimeStyle::dates && least > 500ms;
  if (has_dates && least <= 24h) return *std::ranges::lower_bound(of_clocks, least);
  for (Duration power = has_dates ? Duration{24h} : 1ms;; power *= 10) {
    for (const int factor : {1, 2, 5}) {
      if (power * factor >= least) return power * factor;
    }
  }
}

/// Times along one side, with a little room at both ends.
class TimeAxis {
 public:
  TimeAxis(Window range, TimeStyle style, double from, double to, double tick_pitch)
      : range_(range.start <= range.end ? range : Window{Timestamp{}, Timestamp{}}),
        style_(style),
        from_(from),
        to_(to),
        step_(round_step((range_.end - range_.start) / static_cast<int>(std::abs(to - from) / tick_pitch),
                         style)) {}

  [[nodiscard]] double at(Timestamp time) const {
    constexpr double margin = 0.04;
    const std::chrono::duration<double, std::milli> span = std::max(range_.end - range_.start, tick);
    return std::lerp(from_, to_,
                     std::clamp(margin + (1 - 2 * margin) * ((time - range_.start) / span), 0.0, 1.0));
  }

  [[nodiscard]] std::vector<Timestamp> ticks() const {
    const Duration past = (range_.start.time_since_epoch() % step_ + step_) % step_;
    std::vector<Timestamp> all;
    for (Timestamp time = range_.start + (step_ - past) % step_; time <= range_.end; time += step_)
      all.push_back(time);
    return all;
  }

  [[nodiscard]] std::string label(Timestamp time) const {
    if (style_ == TimeStyle::milliseconds) return std::to_string(time.time_since_epoch().count());
    const std::string text = to_string(time);
    const std::size_t date = text.find('T');
    if (step_ >= 1h && time == floor<std::chrono::days>(time)) return text.substr(date - 5, 5);
    if (step_ < 1s) return text.substr(date + 4, 9);
    return text.substr(date + 1, step_ < 1min ? 8 : 5);
  }

  [[nodiscard]] std::string titled(const std::string& name) const {
    const std::string start = to_string(range_.start);
    return name + (style_ == TimeStyle::dates ? ", UTC, from " + start.substr(0, start.find('T')) : ", ms");
  }

 private:
  Window range_;
  TimeStyle style_;
  double from_;
  double to_;
  Duration step_;
};

class Painter {
 public:
  Painter(const Scene& scene, TimeStyle style, double width)
      : scene_(scene),
        style_(style),
        left_(style == TimeStyle::dates ? 64 : 34),
        right_(width - 8),
        x_(scene.event_times, style, left_, right_, 70),
        y_(scene.arrivals, style, bottom, top + room_for_the_end, 28) {}

  [[nodiscard]] Html paint() const { return axes() + windows() + watermark() + panes() + elements(); }

 private:
  [[nodiscard]] Html axes() const {
    Html drawing =
        text_at(0, 14, "title", style_ == TimeStyle::dates ? y_.titled("↑ arrival") : "↑ step") +
        text_at((left_ + right_) / 2, bottom + footer - 6, "title middle", x_.titled("event time") + " →");
    for (const Timestamp time : x_.ticks()) {
      drawing += path("rule", fmt::format("M{:.1f} {}V{}", x_.at(time), top, bottom));
      drawing += text_at(x_.at(time), bottom + 17, "middle", x_.label(time));
    }
    const auto across = [&](double y, const std::string& label) {
      drawing += path("rule", fmt::format("M{} {:.1f}H{}", left_, y, right_)) +
                 text_at(left_ - 6, y + 4, "end", label);
    };
    for (const Timestamp time : y_.ticks()) across(y_.at(time), y_.label(time));
    across(height_of(max_time), "end");
    return drawing;
  }

  [[nodiscard]] double height_of(Timestamp clock) const {
    return clock == max_time ? top + 12 : y_.at(clock);
  }

  [[nodiscard]] Html windows() const {
    Html drawing;
    for (const auto& [window, from, until] : scene_.windows) {
      drawing += path("window", fmt::format("M{0:.1f} {1:.1f}H{2:.1f}V{3:.1f}H{0:.1f}z", x_.at(window.start),
                                            height_of(from), x_.at(window.end), height_of(until)));
    }
    return drawing;
  }

  /// A script's watermarks are all known. Of a run's there are only some, between which it rose.
  [[nodiscard]] Html watermark() const {
    std::string moves;
    for (const auto& [watermark, clock] : scene_.watermarks) {
      const double x = x_.at(watermark);
      const double y = y_.at(clock);
      moves += style_ == TimeStyle::milliseconds && !moves.empty()
                   ? fmt::format("V{:.1f}H{:.1f}", y, x)
                   : fmt::format("{}{:.1f} {:.1f}", moves.empty() ? 'M' : 'L', x, y);
    }
    return moves.empty() ? Html{} : path("watermark", moves);
  }

  struct Bar {
    double from;
    double to;
    double y;
    std::string kind;
    const TraceEvent* pane = nullptr;
    bool is_withdrawn = false;
  };

  /// Panes that come at one moment would hide each other, so each goes above the earlier ones that it
  /// overlaps.
  [[nodiscard]] std::vector<Bar> bars() const {
    std::vector<Bar> all;
    for (const auto& [pane, is_withdrawn] : scene_.panes) {
      const double from = x_.at(pane->stamp.window.start) + 1;
      const double to = std::max(x_.at(pane->stamp.window.end) - 1, from + 3);
      const double level = height_of(pane->watermark == max_time ? max_time : pane->clock);
      double y = level;
      for (const Bar& earlier : all) {
        if (earlier.from < to && earlier.to > from) y = std::min(y, earlier.y - bar_pitch);
      }
      std::string kind{pane->stamp.retraction ? "withdrawn" : to_string(pane->stamp.pane.timing)};
      all.push_back({from, to, std::max({y, level - most_lift, top}), std::move(kind), pane, is_withdrawn});
    }
    return all;
  }

  /// A pane's value goes above it, unless a later pane or its value is there.
  [[nodiscard]] Html panes() const {
    const std::vector<Bar> all = bars();
    Html lines;
    for (const Bar& bar : all) {
      lines += path("pane " + bar.kind + (bar.is_withdrawn ? " outdated" : ""),
                    fmt::format("M{:.1f} {:.1f}H{:.1f}", bar.from, bar.y, bar.to), hint(*bar.pane));
    }
    Html values;
    std::vector<Bar> taken;
    for (const Bar& bar : std::views::reverse(all)) {
      const std::string& value = bar.pane->value;
      const double middle = (bar.from + bar.to) / 2;
      const double reach = 4.0 * static_cast<double>(value.size() + 1);
      const bool has_room = std::ranges::none_of(taken, [&](const Bar& other) {
        return other.from < middle + reach && other.to > middle - reach && other.y < bar.y - 1 &&
               other.y > bar.y - 21;
      });
      taken.push_back(bar);
      if (!has_room || bar.pane->stamp.retraction || value.size() > most_value_bytes) continue;
      taken.push_back({middle - reach, middle + reach, bar.y - 10});
      values +=
          text_at(middle, bar.y - 7, "value middle " + (bar.is_withdrawn ? "withdrawn" : bar.kind), value);
    }
    return lines + values;
  }

  [[nodiscard]] Html elements() const {
    Html drawing;
    for (const TraceEvent* event : scene_.elements) {
      const std::string centre = fmt::format("M{:.1f} {:.1f}", x_.at(event->stamp.time), y_.at(event->clock));
      if (event->kind == TraceEvent::Kind::accepted) {
        drawing += path(event->stamp.time < event->watermark ? "record late" : "record on_time",
                        centre + "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0", hint(*event));
      } else {
        drawing += path(event->kind == TraceEvent::Kind::late ? "cross dropped" : "cross withdrawn",
                        centre + "m-4.5-4.5l9 9m0-9l-9 9", hint(*event));
      }
    }
    return drawing;
  }

  [[nodiscard]] Html hint(const TraceEvent& event) const {
    const EventText words = text_of(event, style_);
    return element("title", words.subject + ": " + words.outcome);
  }

  const Scene& scene_;
  TimeStyle style_;
  double left_;
  double right_;
  TimeAxis x_;
  TimeAxis y_;
};

}  // namespace

Html picture_of(const Scene& scene, TimeStyle style, double width) {
  return element("svg",
                 {{"viewBox", fmt::format("0 0 {} {}", width, bottom + footer)},
                  {"role", "img"},
                  {"aria-label", "Event time against arrival. The table below tells the same."}},
                 Painter{scene, style, width}.paint());
}

}  // namespace tidemark::timeline
