tidemark_library(sinks
  src/files.cpp)
target_link_libraries(tidemark_sinks PUBLIC tidemark::io PRIVATE fmt::fmt)
