find_package(CLI11 2.1 CONFIG REQUIRED)

# librdkafka allocates each message on one thread and we free it on another, for which glibc takes a lock.
add_library(tidemark_allocator INTERFACE)
if(TIDEMARK_WITH_MIMALLOC)
  find_library(MIMALLOC_LIBRARY mimalloc REQUIRED)
  target_link_libraries(tidemark_allocator INTERFACE ${MIMALLOC_LIBRARY})
endif()

add_executable(tidemark
  bench.cpp
  check.cpp
  common/job_arguments.cpp
  completion.cpp
  generate.cpp
  graph.cpp
  main.cpp
  manual.cpp
  profile.cpp
  run.cpp
  simulate.cpp
  state.cpp)
target_link_libraries(tidemark PRIVATE tidemark_allocator tidemark::driver tidemark::flink_launcher
                                       tidemark::latency tidemark::profile tidemark::report CLI11::CLI11 fmt::fmt)
target_include_directories(tidemark PRIVATE .)
tidemark_compile_quickly(tidemark tidemark_headers)
target_compile_definitions(tidemark PRIVATE TIDEMARK_VERSION="${PROJECT_VERSION}")
