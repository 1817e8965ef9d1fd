tidemark_library(io
  src/value.cpp)
target_link_libraries(tidemark_io PUBLIC tidemark::engine PRIVATE fmt::fmt)
