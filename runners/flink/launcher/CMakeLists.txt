# The program's side of a run on Flink: its options, and the Java process that submits the job.
tidemark_library(flink_launcher
  src/error_relay.cpp
  src/launcher.cpp
  src/runner.cpp)
target_link_libraries(tidemark_flink_launcher PUBLIC tidemark::flink PRIVATE tidemark::driver fmt::fmt)
