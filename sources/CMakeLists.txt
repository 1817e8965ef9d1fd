tidemark_library(sources src/changes.cpp src/unnested.cpp)
target_link_libraries(tidemark_sources PUBLIC tidemark::io PRIVATE fmt::fmt Threads::Threads)

add_subdirectory(src/clicks)
add_subdirectory(src/files)
add_subdirectory(src/follow)
add_subdirectory(src/kafka)
add_subdirectory(src/recording)
