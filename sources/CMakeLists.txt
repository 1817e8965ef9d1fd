tidemark_library(sources
  src/bookmark.cpp
  src/click_model.cpp
  src/clicks.cpp
  src/file_input.cpp
  src/file_split.cpp
  src/file_state.cpp
  src/files.cpp
  src/glob.cpp
  src/held_file.cpp
  src/tracker_event.cpp)
target_link_libraries(tidemark_sources PUBLIC tidemark::io PRIVATE fmt::fmt Threads::Threads)

add_subdirectory(src/cloud_storage)
add_subdirectory(src/follow)
add_subdirectory(src/kafka)
add_subdirectory(src/recording)
