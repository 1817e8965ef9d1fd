tidemark_library(sinks
  src/file_series.cpp
  src/files.cpp
  src/held_output.cpp
  src/line_output.cpp
  src/output.cpp
  src/output_lock.cpp
  src/piecewise_output.cpp
  src/saved_output.cpp
  src/spool.cpp)
target_link_libraries(tidemark_sinks PUBLIC tidemark::io PRIVATE fmt::fmt PkgConfig::re2)

add_subdirectory(src/bigquery)
add_subdirectory(src/kafka)
add_subdirectory(src/parts)
add_subdirectory(src/table)
