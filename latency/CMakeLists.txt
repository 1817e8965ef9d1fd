# The instrument behind `tidemark bench`, which measures a job's latency under a steady load.
tidemark_library(latency
  src/experiment.cpp
  src/generated_clicks.cpp
  src/html.cpp
  src/isolation.cpp
  src/json.cpp
  src/paced_source.cpp
  src/results.cpp
  src/schedule.cpp
  src/sweep.cpp
  src/text.cpp
  src/timed_sink.cpp
  src/timers.cpp)
target_link_libraries(tidemark_latency PUBLIC tidemark::jobs PRIVATE tidemark::driver tidemark::report fmt::fmt)
