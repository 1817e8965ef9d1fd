cmake_minimum_required(VERSION 3.25)
project(tidemark VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "A streaming event-time engine")

option(TIDEMARK_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(TIDEMARK_INSTALL "Make the rules for installing" ${PROJECT_IS_TOP_LEVEL})
option(TIDEMARK_ASSERTIONS "Check Tidemark's own invariants as it runs" OFF)
option(TIDEMARK_PRECOMPILE "Precompile the headers of the standard library and GoogleTest" ${PROJECT_IS_TOP_LEVEL})
option(TIDEMARK_UNITY "Compile the sources of each folder as one unit" ON)
option(TIDEMARK_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(TIDEMARK_WITH_CURL "Cloud Storage, BigQuery and schema registries, through libcurl and OpenSSL" ON)
option(TIDEMARK_WITH_KAFKA "Kafka topics, through librdkafka" ON)
option(TIDEMARK_WITH_MIMALLOC "Give the program mimalloc in place of the C library's allocator" ON)
option(TIDEMARK_WITH_POSTGRESQL "PostgreSQL tables, through libpq" ON)
option(TIDEMARK_WITH_SQLITE "SQLite tables" ON)

if(TIDEMARK_BUILD_TESTS AND NOT (TIDEMARK_WITH_CURL AND TIDEMARK_WITH_KAFKA AND TIDEMARK_WITH_POSTGRESQL
                                 AND TIDEMARK_WITH_SQLITE))
  message(FATAL_ERROR "The tests need every connector. To leave one out, also give -DTIDEMARK_BUILD_TESTS=OFF.")
endif()

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Compilation.cmake)
include(cmake/Targets.cmake)

foreach(layer IN LISTS tidemark_layers)
  tidemark_find_libraries(${layer})
endforeach()
if(tidemark_missing)
  list(JOIN tidemark_missing "\n  " missing)
  message(FATAL_ERROR "These libraries are missing or too old:\n  ${missing}\n"
                      "docs/install.md says how to get them, and how to leave a connector out.")
endif()

# The sources take fmt::format from <fmt/core.h>, where fmt 12 has it only on request.
find_package(fmt QUIET)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()

tidemark_precompile(tidemark_headers)

# Each layer may use only those above it in this list.
add_subdirectory(engine)
add_subdirectory(io)
add_subdirectory(sources)
add_subdirectory(sinks)
add_subdirectory(watch)
add_subdirectory(jobs)
if(PROJECT_IS_TOP_LEVEL OR TIDEMARK_BUILD_TESTS)
  add_subdirectory(runners/flink/native)
  add_subdirectory(cli)
endif()
if(PROJECT_IS_TOP_LEVEL AND TIDEMARK_WITH_KAFKA)
  add_subdirectory(bench)
endif()

if(TIDEMARK_INSTALL)
  include(cmake/Install.cmake)
endif()

if(TIDEMARK_BUILD_TESTS)
  enable_testing()
  include(cmake/Testing.cmake)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
