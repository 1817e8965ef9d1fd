tidemark_library(sources
  src/click_model.cpp
  src/clicks.cpp
  src/files.cpp)
target_link_libraries(tidemark_sources PUBLIC tidemark::io PRIVATE fmt::fmt)
