tidemark_library(sinks
  src/files.cpp
  src/output.cpp)
target_link_libraries(tidemark_sinks PUBLIC tidemark::io PRIVATE fmt::fmt)
