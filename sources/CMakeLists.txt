tidemark_library(sources
  src/changes.cpp
  src/click_model.cpp
  src/clicks.cpp
  src/file_split.cpp
  src/files.cpp
  src/odometer.cpp
  src/known_files.cpp
  src/tracker_event.cpp
  src/unnested.cpp)
target_link_libraries(tidemark_sources PUBLIC tidemark::io PRIVATE fmt::fmt Threads::Threads)

add_subdirectory(src/follow)
add_subdirectory(src/kafka)
add_subdirectory(src/recording)
