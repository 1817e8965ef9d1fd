# Runs the real program in a directory of its own. Any test may link it.
add_library(test_program STATIC broker.cpp program.cpp)
tidemark_test_code(test_program)
target_compile_definitions(test_program PRIVATE TIDEMARK_PROGRAM="$<TARGET_FILE:tidemark>")
add_dependencies(test_program tidemark)

tidemark_test(cli
  SOURCES archives_test.cpp incremental_test.cpp unnest_test.cpp bench_floor_test.cpp bench_lateness_test.cpp
          bench_test.cpp committed_start_test.cpp drops_test.cpp failure_test.cpp generate_test.cpp kafka_test.cpp
          limits_test.cpp live_test.cpp manual_test.cpp other_runs_test.cpp real_files_test.cpp rotation_test.cpp
          run_test.cpp signal_test.cpp simulate_test.cpp state_test.cpp wrong_clocks_test.cpp yearless_test.cpp
  LIBRARIES test_database PkgConfig::rdkafka PkgConfig::zip)
target_include_directories(cli_test PRIVATE ${PROJECT_SOURCE_DIR}/latency/src)
