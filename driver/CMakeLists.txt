# What a process needs around a running job: its log, signals, progress and dashboard. The program and the Python
# module share it.
tidemark_library(driver
  src/drop_report.cpp
  src/interruption.cpp
  src/log.cpp
  src/monitoring.cpp
  src/progress.cpp
  src/supervisor.cpp)
target_link_libraries(tidemark_driver PUBLIC tidemark::jobs tidemark::timeline tidemark::watch
                      PRIVATE tidemark::report fmt::fmt)
