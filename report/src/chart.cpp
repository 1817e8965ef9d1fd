#include "tidemark/report/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tidemark::report {
namespace {

// In the units of the SVG, which is scaled to the room that it has.
constexpr double width = 460;
constexpr double top = 24;
constexpr double footer = 42;
constexpr std::size_t colours = 8;
constexpr std::size_t most_dots_on_a_line = 30;

std::string units(double length) { return fmt::format("{:.1f}", length); }
std::string colour(std::size_t series) { return fmt::format("color:var(--series-{})", series % colours); }

Html text_at(double x, double y, std::string_view anchor, const Html& text) {
  return element("text", {{"x", units(x)}, {"y", units(y)}, {"text-anchor", anchor}}, text);
}

Html path(std::string_view kind, const std::string& moves) {
  return element("path", {{"class", kind}, {"d", moves}}, {});
}

Html figure(const std::string& title, double height, const Html& drawing, const Html& legend = {}) {
  const std::string box = fmt::format("0 0 {} {}", width, height);
  const Html svg = element("svg", {{"viewBox", box}, {"role", "img"}, {"aria-label", title}}, drawing);
  return element("figure", element("figcaption", title) + svg + legend) + "\n";
}

/// An axis at its place in a drawing.
struct Ruler {
  const Axis& axis;
  Scale scale;
  double from;
  double to;

  [[nodiscard]] double at(double value) const { return std::lerp(from, to, scale.place(value)); }

  [[nodiscard]] Html along_the_bottom(double bottom) const {
    Html drawing = text_at((from + to) / 2, bottom + footer - 5, "middle", axis.title);
    for (const double tick : scale.ticks()) {
      drawing += path("rule", fmt::format("M{:.1f} {}V{}", at(tick), top, bottom));
      drawing += text_at(at(tick), bottom + 18, "middle", axis.label(tick));
    }
    return drawing;
  }

  [[nodiscard]] Html up_the_side(double left, double right) const {
    Html drawing = text_at(0, top - 11, "start", axis.title);
    for (const double tick : scale.ticks()) {
      drawing += path("rule", fmt::format("M{} {:.1f}H{}", left, at(tick), right));
      drawing += text_at(left - 7, at(tick) + 4, "end", axis.label(tick));
    }
    return drawing;
  }
};

std::vector<double> all(const LineChart& chart, double Point::* coordinate) {
  std::vector<double> values;
  for (const Series& series : chart.series) {
    for (const Point& point : series.points) values.push_back(point.*coordinate);
  }
  return values;
}

Html trace(const Series& series, LineChart::Shape shape, const Ruler& x, const Ruler& y) {
  const bool has_dots = shape == LineChart::Shape::dots || series.points.size() <= most_dots_on_a_line;
  std::string moves;
  Html dots;
  for (const Point& point : series.points) {
    if (!x.scale.can_show(point.x) || !y.scale.can_show(point.y)) continue;
    const std::string across = units(x.at(point.x));
    const std::string down = units(y.at(point.y));
    const bool steps = shape == LineChart::Shape::steps && !moves.empty();
    moves += steps ? fmt::format("H{}V{}", across, down)
                   : fmt::format("{}{} {}", moves.empty() ? 'M' : 'L', across, down);
    if (!has_dots) continue;
    const Html hint = element("title", x.axis.label(point.x) + ": " + y.axis.label(point.y));
    dots += element("circle", {{"class", "mark"}, {"cx", across}, {"cy", down}, {"r", "3"}}, hint);
  }
  return shape == LineChart::Shape::dots ? dots : path("curve", moves) + dots;
}

}  // namespace

Html draw(const LineChart& chart) {
  constexpr double bottom = 240;
  const Ruler x{chart.x, {chart.x, all(chart, &Point::x)}, 66, width - 30};
  const Ruler y{chart.y, {chart.y, all(chart, &Point::y)}, bottom, top};
  Html drawing = x.along_the_bottom(bottom) + y.up_the_side(x.from, x.to);
  Html legend;
  for (std::size_t i = 0; i < chart.series.size(); ++i) {
    const Series& series = chart.series[i];
    drawing += element("g", {{"style", colour(i)}}, trace(series, chart.shape, x, y));
    if (!series.name.empty())
      legend += element("span", element("i", {{"style", colour(i)}}, {}) + series.name);
  }
  return figure(chart.title, bottom + footer, drawing, element("div", {{"class", "legend"}}, legend));
}

Html draw(const BarChart& chart) {
  constexpr double pitch = 36;
  const double bottom = top + pitch * static_cast<double>(chart.bars.size());
  std::vector<double> values(chart.bars.size());
  std::ranges::transform(chart.bars, values.begin(), &Bar::value);
  const Ruler x{chart.value, {chart.value, std::move(values)}, 24, width - 64};
  Html drawing = x.along_the_bottom(bottom);
  double y = top;
  for (const Bar& bar : chart.bars) {
    const double end = x.scale.can_show(bar.value) ? x.at(bar.value) : x.from;
    // The name goes above its bar, where a long one has room.
    drawing += text_at(x.from + 3, y + 13, "start", bar.name);
    drawing += element("g", {{"style", colour(0)}},
                       path("mark", fmt::format("M{0} {1}H{2:.1f}v14H{0}z", x.from, y + 18, end)));
    drawing += text_at(end + 5, y + 30, "start", chart.value.label(bar.value));
    y += pitch;
  }
  return figure(chart.title, bottom + footer, drawing);
}

}  // namespace tidemark::report
