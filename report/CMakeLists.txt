# Tables for a terminal, and self-contained pages with charts.
tidemark_library(report
  src/axis.cpp
  src/chart.cpp
  src/html.cpp
  src/text.cpp)
target_link_libraries(tidemark_report PRIVATE Boost::headers fmt::fmt)
