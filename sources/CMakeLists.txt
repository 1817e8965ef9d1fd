tidemark_library(sources
  src/files.cpp)
target_link_libraries(tidemark_sources PUBLIC tidemark::io PRIVATE fmt::fmt)
