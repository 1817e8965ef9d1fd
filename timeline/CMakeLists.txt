# What became of one key, as text and as a picture: for `--trace` and `tidemark simulate`.
tidemark_library(timeline
  src/event_text.cpp
  src/page.cpp
  src/picture.cpp
  src/scene.cpp
  src/script_page.cpp
  src/script_table.cpp)
target_link_libraries(tidemark_timeline PUBLIC tidemark::jobs PRIVATE tidemark::report fmt::fmt)
