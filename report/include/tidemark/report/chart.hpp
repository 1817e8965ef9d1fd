#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tidemark/report/axis.hpp"
#include "tidemark/report/html.hpp"

namespace tidemark::report {

struct Point {
  double x = 0;
  double y = 0;
};

struct Series {
  std::string name;  ///< For the legend. It may be empty.
  std::vector<Point> points;
};

struct LineChart {
  enum class Shape : std::uint8_t {
    lines,
    steps,  ///< Each value holds until the next.
    dots
  };

  std::string title;
  Axis x;
  Axis y;
  std::vector<Series> series;
  Shape shape = Shape::lines;
};

struct Bar {
  std::string name;
  double value = 0;
};

/// Bars lie on their side, from the top down, each with its value beside it.
struct BarChart {
  std::string title;
  Axis value;
  std::vector<Bar> bars;
};

/// A figure with inline SVG, for a `page`.
[[nodiscard]] Html draw(const LineChart& chart);
[[nodiscard]] Html draw(const BarChart& chart);

}  // namespace tidemark::report
