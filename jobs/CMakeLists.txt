find_package(pegtl 3 CONFIG REQUIRED)

tidemark_library(jobs
  src/parse.cpp
  src/parse_trigger.cpp
  src/parse_windows.cpp
  src/refuse.cpp
  src/windowing.cpp)
target_link_libraries(tidemark_jobs PUBLIC tidemark::engine PRIVATE fmt::fmt taocpp::pegtl)
