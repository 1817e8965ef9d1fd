find_package(CLI11 2.1 CONFIG REQUIRED)

# librdkafka allocates each message on one thread and we free it on another, for which glibc takes a lock.
add_library(tidemark_allocator INTERFACE)
if(TIDEMARK_WITH_MIMALLOC)
  find_library(MIMALLOC_LIBRARY mimalloc REQUIRED)
  target_link_libraries(tidemark_allocator INTERFACE ${MIMALLOC_LIBRARY})
endif()

add_subdirectory(report)

add_executable(tidemark
  bench.cpp
  check.cpp
  completion.cpp
  console.cpp
  drop_report.cpp
  error_relay.cpp
  flink.cpp
  generate.cpp
  graph.cpp
  interruption.cpp
  job_arguments.cpp
  launcher.cpp
  log.cpp
  main.cpp
  manual.cpp
  profile.cpp
  profile/advice.cpp
  profile/disorder.cpp
  profile/profiler.cpp
  profile/report.cpp
  progress.cpp
  run.cpp
  simulate.cpp
  state.cpp
  status_line.cpp
  story/page.cpp
  story/picture.cpp
  story/scene.cpp
  story/scripts.cpp
  story/words.cpp
  supervisor.cpp
  timeline.cpp
  watchers.cpp)
target_link_libraries(tidemark PRIVATE tidemark_allocator tidemark::flink tidemark::watch tidemark_report CLI11::CLI11
                                       fmt::fmt)
target_include_directories(tidemark PRIVATE .)
tidemark_compile_quickly(tidemark tidemark_headers)
target_compile_definitions(tidemark PRIVATE TIDEMARK_VERSION="${PROJECT_VERSION}")

add_subdirectory(bench)
