# Measures how far out of order an input is, and recommends a watermark delay: for `tidemark profile`.
tidemark_library(profile
  src/advice.cpp
  src/disorder.cpp
  src/profiler.cpp
  src/report.cpp)
target_link_libraries(tidemark_profile PUBLIC tidemark::engine PRIVATE tidemark::jobs tidemark::report fmt::fmt)
